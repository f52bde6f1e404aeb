#include "passes/adapters/layers.h"

#include "base/os.h"
#include "passes/adapters/sites.h"
#include "passes/autodiff/provenance.h"

#include <string.h>

/* This leaves room in a label for a number and an ending. */
enum { LONGEST_NAME = 160 };

/* Names */

/* Back through what keeps a matrix whole, such as Transpose and DequantizeLinear. An Identity with
 * a parameter's name stands for that parameter, which was stored as another that it equals. */
static pl_edge *source_of(pl_edge *weights) {
    for (const pl_node *node; (node = weights->producer) && pl_input(node, 0);) {
        bool is_alias = pl_node_is(node, "Identity") && strncmp(node->name, "Identity_", 9) == 0 &&
                        !pl_is_anonymous(weights);
        bool takes_part =
            pl_op_of(node)->moves && (node->input_count > 1 || node->output_count > 1);
        if (is_alias || takes_part) break;
        weights = pl_input(node, 0);
    }
    return weights;
}

static pl_label without_ending(const char *name, const char *ending) {
    size_t size = strlen(name) - (pl_name_ends_in(name, ending) ? strlen(ending) : 0);
    size_t start = size > LONGEST_NAME ? size - LONGEST_NAME : 0;
    pl_label label = {""};
    for (size_t i = start; i < size; i++)
        label.text[i - start] = name[i] >= ' ' && name[i] <= '~' ? name[i] : '_';
    return size > 0 ? label : (pl_label){"layer"};
}

pl_label pl_layer_name(const pl_node *node) {
    pl_edge *root = pl_formula_root(pl_input(node, 1)), *source = source_of(pl_input(node, 1));
    const pl_edge *named = pl_node_is(source->producer, "Identity") ? source : root;
    if (pl_name_ends_in(named->name, PL_HEAD_WEIGHT))
        return without_ending(named->name, PL_HEAD_WEIGHT);
    pl_provenance p = pl_provenance_of(named, &node->inputs[1]);
    const pl_tensor *stored = pl_stored_tensor(root);
    bool has_own_name =
        !pl_is_anonymous(named) && !root->producer && pl_dtype_is_float(stored->dtype);
    bool is_told = *p.placeholder.text || (*p.parameter.text && !has_own_name);
    return without_ending(is_told ? p.parameter.text : named->name, ".weight");
}

/* Matching */

static bool fits_last_parts(const char *name, const char *glob) {
    for (const char *part = name; part; part = strchr(part, '.')) {
        part += *part == '.';
        if (pl_os_glob_matches(glob, part)) return true;
    }
    return false;
}

static bool call_matches(const pl_product_match *m, const char *glob) {
    pl_edge *weights = pl_input(m->node, 1), *root = pl_formula_root(weights);
    const pl_edge *source = source_of(weights);
    pl_provenance p = pl_provenance_of(root, &m->node->inputs[1]);
    /* The name of weights that the exporter merged is that of another layer's. */
    bool is_own = !source->producer || !pl_node_is(source->producer, "Identity");
    const char *names[] = {m->node->name, weights->name, source->name, is_own ? root->name : "",
                           p.parameter.text};
    for (int i = 0; i < PL_COUNT(names); i++)
        if (*names[i] && (strcmp(glob, names[i]) == 0 || pl_os_glob_matches(glob, names[i])))
            return true;
    return false;
}

bool pl_layer_matches(const pl_layer *layer, const char *glob) {
    for (const pl_layer_call *call = layer->calls; call; call = call->next)
        if (call_matches(&call->product, glob)) return true;
    return strcmp(glob, layer->name) == 0 || fits_last_parts(layer->name, glob);
}

/* Grouping */

typedef struct finder {
    pl_env *env;
    pl_layers *layers;
    pl_layer **end;
    pl_map by_key;
    pl_map repeats; /* From a name to the count of layers that have wanted it. */
} finder;

static const char *key_of(finder *f, const pl_product_match *m, pl_layer_shape shape,
                          const char *name) {
    return pl_arena_printf(f->env, &f->layers->arena, "%d %lld %d %s",
                           source_of(pl_input(m->node, 1))->id, (long long)shape.inputs,
                           (int)shape.dtype, name);
}

static const char *unique_name(finder *f, const char *wanted) {
    pl_arena *arena = &f->layers->arena;
    const char *name = pl_arena_string(f->env, arena, wanted);
    int *count = name ? pl_map_get(&f->repeats, name) : NULL;
    if (name && !count && (count = pl_arena_alloc(f->env, arena, 1, sizeof *count)))
        pl_map_put(f->env, &f->repeats, name, count);
    while (count && name && pl_map_get(&f->layers->by_name, name))
        name = pl_arena_printf(f->env, arena, "%s.%d", wanted, ++*count);
    return pl_failed(f->env) ? NULL : name;
}

static pl_layer *layer_for(finder *f, const pl_product_match *m, pl_layer_shape shape) {
    pl_label name = pl_layer_name(m->node);
    const char *key = key_of(f, m, shape, name.text);
    const char *first_call = key_of(f, m, shape, pl_first_call(name).text);
    if (!key || !first_call) return NULL;
    pl_layer *layer = pl_map_get(&f->by_key, key);
    if (!layer && m->node->name[0] == '/') layer = pl_map_get(&f->by_key, first_call);
    if (layer) return layer;
    layer = pl_arena_alloc(f->env, &f->layers->arena, 1, sizeof *layer);
    if (!layer || !(layer->name = unique_name(f, name.text))) return NULL;
    layer->shape = shape;
    *f->end = layer;
    f->end = &layer->next;
    pl_map_put(f->env, &f->by_key, key, layer);
    pl_map_put(f->env, &f->layers->by_name, layer->name, layer);
    return layer;
}

static plait_status find_in(void *user, pl_graph *graph) {
    finder *f = user;
    pl_product_match m;
    pl_layer_shape shape;
    for (pl_node *node = graph->first; node && pl_poll(f->env) == PLAIT_OK; node = node->next) {
        if (!pl_match_product(node, &m) ||
            pl_name_ends_in(pl_formula_root(pl_input(m.node, 1))->name, PL_HEAD_WEIGHT) ||
            !pl_measure_product(f->env, &m, &shape))
            continue;
        pl_layer *layer = layer_for(f, &m, shape);
        pl_layer_call *call = pl_arena_alloc(f->env, &f->layers->arena, 1, sizeof *call);
        if (!layer || !call) break;
        *call = (pl_layer_call){m, layer->calls};
        layer->calls = call;
    }
    return pl_status(f->env);
}

plait_status pl_find_layers(pl_env *env, pl_model *model, pl_layers *layers) {
    finder f = {env, layers, &layers->first};
    pl_visit_graphs(model->graph, find_in, &f);
    pl_map_free(&f.by_key);
    pl_map_free(&f.repeats);
    return pl_status(env);
}

void pl_layers_free(pl_layers *layers) {
    pl_map_free(&layers->by_name);
    pl_arena_free(&layers->arena);
    *layers = (pl_layers){0};
}
