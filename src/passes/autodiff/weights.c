/* A constant is judged by three kinds of evidence, strongest first: which input of which operator
 * it ends up in, its name, and its elements. */
#include "passes/autodiff/weights.h"

#include "ir/edit.h"
#include "passes/match.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* Uses */

static int index_of(const pl_use *use) {
    return (int)(use - use->node->inputs);
}

bool pl_use_is_setting(const pl_use *use) {
    return pl_inputs_have(pl_op_of(use->node)->settings, index_of(use));
}

enum {
    AS_WEIGHT = 1 << 0,
    AS_SETTING = 1 << 1,
    INTO_SINE = 1 << 2, /* Directly, or after products. */
    INTO_COSINE = 1 << 3,
    AS_EPSILON = 1 << 4, /* Added to something ahead of a root, a logarithm or a division. */
    MOST_USES_SEEN = 256,
};

static unsigned direct_role(const pl_use *use) {
    const pl_node *node = use->node;
    if (pl_inputs_have(pl_op_of(node)->weights, index_of(use))) return AS_WEIGHT;
    if (pl_use_is_setting(use)) return AS_SETTING;
    if (pl_node_is(node, "Sin")) return INTO_SINE;
    if (pl_node_is(node, "Cos")) return INTO_COSINE;
    if (pl_node_is(node, "Add") || pl_node_is(node, "Max"))
        for (const pl_use *next = node->outputs[0]->uses; next; next = next->next)
            if (pl_inputs_have(pl_op_of(next->node)->singular, index_of(next))) return AS_EPSILON;
    return 0;
}

/* The ways in which a value is used, after any rearranging. `budget` bounds the search. */
static unsigned find_roles(const pl_edge *edge, int *budget) {
    unsigned found = 0;
    for (const pl_use *use = edge->uses; use && --*budget > 0; use = use->next) {
        const pl_node *node = use->node;
        found |= direct_role(use);
        if (pl_node_is(node, "Mul") || pl_node_is(node, "MatMul"))
            found |= find_roles(node->outputs[0], budget) & (INTO_SINE | INTO_COSINE);
        if (!pl_passes_elements_on(use) || pl_use_is_setting(use)) continue;
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i]) found |= find_roles(node->outputs[i], budget);
    }
    return found;
}

/* Names */

/* Whether the name ends in one of `words`, after a separator or nothing. */
static bool ends_in_word(const char *name, const char *const *words) {
    size_t length = strlen(name);
    for (; *words; words++) {
        size_t size = strlen(*words);
        if (size <= length && strcmp(name + length - size, *words) == 0 &&
            (size == length || !isalnum((unsigned char)name[length - size - 1])))
            return true;
    }
    return false;
}

static bool is_named_as_buffer(const char *name) {
    static const char *const words[] = {"mean",    "var",      "variance",    "std", "mask", "eps",
                                        "epsilon", "inv_freq", "masked_bias", "pe",  NULL};
    return ends_in_word(name, words);
}

static bool is_named_as_weight(const char *name) {
    static const char *const words[] = {"weight", "bias", "logit_scale", NULL};
    return ends_in_word(name, words);
}

/* PyTorch's newer exporter calls the constants that it makes up, or folds, val_N. */
static bool is_named_by_exporter(const char *name) {
    return strncmp(name, "val_", 4) == 0 && isdigit((unsigned char)name[4]);
}

/* Elements */

/* How many different elements there are, counting no further than 3, and the first of them. */
static int find_distinct(const pl_tensor *tensor, double *out_elements) {
    int count = 0;
    for (int64_t i = 0, total = pl_tensor_count(tensor); i < total && count < 3; i++) {
        double element = pl_tensor_float(tensor, i);
        if ((count < 1 || element != out_elements[0]) && (count < 2 || element != out_elements[1]))
            out_elements[count++] = element;
    }
    return count;
}

/* Zeros mixed with ones or with a very negative number, or else nothing but the latter. */
static bool looks_like_mask(const pl_tensor *tensor) {
    const double blocked = -100;
    double elements[3];
    int count = find_distinct(tensor, elements);
    if (count == 1) return elements[0] <= blocked || isinf(elements[0]);
    if (count != 2 || (elements[0] != 0 && elements[1] != 0)) return false;
    double other = elements[0] + elements[1];
    return other <= blocked || (other == 1 && tensor->rank >= 2);
}

static bool is_all_zeros_or_ones(const pl_tensor *tensor) {
    double elements[3];
    return find_distinct(tensor, elements) == 1 && (elements[0] == 0 || elements[0] == 1);
}

bool pl_is_uniform(const pl_tensor *tensor) {
    double elements[3];
    return find_distinct(tensor, elements) == 1;
}

/* Exporters fill in ones and zeros for a normalisation that has no weights of its own. */
static bool is_filler(const pl_edge *edge) {
    return is_named_by_exporter(edge->name) &&
           pl_op_of(edge->uses->node)->flags & PL_OP_NORMALISES &&
           is_all_zeros_or_ones(edge->initializer);
}

bool pl_is_weight(const pl_edge *edge) {
    const pl_tensor *tensor = edge->initializer;
    if (!tensor || !edge->uses || !*edge->name || !pl_dtype_is_float(tensor->dtype) ||
        pl_dtype_bits(tensor->dtype) < 16 || pl_tensor_count(tensor) == 0)
        return false;
    int budget = MOST_USES_SEEN;
    unsigned used = find_roles(edge, &budget);
    if (used & INTO_SINE && used & INTO_COSINE) return is_named_as_weight(edge->name);
    if (used & AS_WEIGHT) return !is_filler(edge);
    if (used & AS_SETTING || is_named_as_buffer(edge->name) || looks_like_mask(tensor))
        return false;
    if (pl_tensor_count(tensor) > 1 || is_named_as_weight(edge->name)) return true;
    return tensor->rank > 0 && !(used & AS_EPSILON) && !is_named_by_exporter(edge->name);
}

/* Initializers */

static void name_each(pl_env *env, pl_edge *const *edges, int count, pl_map *names) {
    for (int i = 0; i < count; i++)
        if (edges[i]->initializer && *edges[i]->name)
            pl_map_put(env, names, edges[i]->name, edges[i]);
}

plait_status pl_name_initializers(pl_env *env, const pl_model *model, pl_map *names) {
    name_each(env, model->graph->inputs, model->graph->input_count, names);
    name_each(env, model->graph->initializers, model->graph->initializer_count, names);
    return pl_status(env);
}

/* Analysis adds initializers of its own, which are not among the `stored` ones. */
static void add_weights(pl_env *env, pl_edges edges, const pl_map *stored, pl_edge_set *weights) {
    for (int i = 0; i < edges.count; i++)
        if (pl_map_get(stored, edges.items[i]->name) && pl_is_weight(edges.items[i]))
            pl_edge_set_add(env, weights, edges.items[i]);
}

plait_status pl_find_weights(pl_env *env, const pl_model *typed, pl_edge_set *weights) {
    const pl_graph *graph = typed->graph;
    pl_map stored = {0};
    pl_name_initializers(env, typed->source, &stored);
    add_weights(env, (pl_edges){graph->inputs, graph->input_count}, &stored, weights);
    add_weights(env, (pl_edges){graph->initializers, graph->initializer_count}, &stored, weights);
    pl_map_free(&stored);
    return pl_status(env);
}

plait_status pl_free_initializer(pl_env *env, pl_model *model, const char *name) {
    const pl_graph *graph = model->graph;
    for (int i = 0; i < graph->initializer_count; i++) {
        pl_edge *edge = graph->initializers[i];
        if (strcmp(edge->name, name) != 0) continue;
        pl_type type;
        pl_type_of_tensor(edge->initializer, &type);
        edge->declared = pl_declare(env, &model->arena, &type);
        return edge->declared ? pl_graph_promote_initializer(env, edge) : pl_status(env);
    }
    return PLAIT_OK;
}
