/* A new last layer. The way back from an output to the old one is followed through whatever has one
 * input of data and no weights, such as a Softmax, a pool or a Reshape. Those nodes stay, but for
 * the old layer's own bias and rounding. Analysis then shows whether they take the new width. */
#include "passes/adapters.h"

#include "passes/adapters/layers.h"
#include "passes/adapters/sites.h"
#include "passes/adapters/splice.h"
#include "passes/analyse.h"
#include "passes/verify.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_TAIL = 32 };

typedef struct head {
    pl_product_match product; /* For a convolution, only the node, `x` and `y`. */
    const pl_tensor *filter;  /* Of a convolution; else NULL. */
    pl_layer_shape shape;
    int tail_count;
    pl_node *tail[LONGEST_TAIL]; /* From the output back to the layer. */
} head;

/* Finding it */

/* The one input whose elements `node` passes on or transforms; NULL if it has not exactly one. */
static pl_edge *data_input(pl_node *node) {
    const pl_op *op = pl_op_of(node);
    pl_lora_site site;
    if (pl_match_lora(node, &site)) return pl_input(node, 0);
    if (op->weights || op->flags & PL_OP_READS_SHAPE || pl_node_subgraph(node, 0)) return NULL;
    bool takes_sizes = op->moves || op->flags & (PL_OP_RESHAPES | PL_OP_REDUCES | PL_OP_LOCAL);
    pl_inputs data =
        takes_sizes && !(op->flags & PL_OP_ELEMENTWISE) ? op->moves | PL_INPUT(0) : ~op->settings;
    pl_edge *found = NULL;
    for (int i = 0; i < node->input_count; i++) {
        pl_edge *input = pl_input(node, i);
        if (!input || !pl_inputs_have(data, i) || pl_is_stored_formula(input)) continue;
        if (found) return NULL;
        found = input;
    }
    return found;
}

static bool match_convolution(pl_node *node, head *h) {
    if (!pl_node_is(node, "Conv") || pl_attr_int(node, "group", 1) != 1 ||
        !pl_is_stored_formula(pl_input(node, 1)))
        return false;
    const pl_tensor *filter = pl_stored_tensor(pl_formula_root(pl_input(node, 1)));
    if (!filter || filter->rank < 3) return false;
    const pl_node *decoder = pl_input(node, 1)->producer;
    const pl_tensor *typed =
        pl_node_is(decoder, "DequantizeLinear") ? pl_stored_tensor(pl_input(decoder, 1)) : filter;
    if (!typed) return false;
    plait_dtype dtype =
        pl_node_is(decoder, "Cast") ? (plait_dtype)pl_attr_int(decoder, "to", 0) : typed->dtype;
    h->product = (pl_product_match){node, pl_input(node, 0), pl_output(node, 0)};
    h->filter = filter;
    h->shape = (pl_layer_shape){pl_product(filter->dims, 1, filter->rank), filter->dims[0], dtype};
    return (unsigned)dtype < PL_DTYPE_COUNT && pl_dtype_is_float(dtype);
}

static bool find_head(pl_env *env, const pl_edge *edge, head *h) {
    for (*h = (head){0}; edge && edge->producer && h->tail_count < LONGEST_TAIL;) {
        pl_node *node = edge->producer;
        if (pl_match_product(node, &h->product))
            return !h->product.attends && pl_measure_product(env, &h->product, &h->shape);
        if (match_convolution(node, h)) return true;
        h->tail[h->tail_count++] = node;
        edge = data_input(node);
    }
    return false;
}

/* Its tail */

static void bypass(pl_node *node, pl_edge *input) {
    input->name = node->outputs[0]->name;
    pl_edge_replace(node->outputs[0], input);
    pl_node_remove(node);
}

static bool is_old_bias(const pl_node *node, const pl_edge *data, int64_t classes) {
    pl_edge *other = pl_input(node, pl_input(node, 0) == data);
    if (!pl_node_is(node, "Add") || !pl_is_stored_formula(other)) return false;
    const pl_tensor *bias = pl_stored_tensor(pl_formula_root(other));
    return bias && bias->rank > 0 && pl_tensor_count(bias) == classes;
}

/* Stored sizes, with the last that was the number of classes changed; NULL if there is none. */
static pl_edge *resized(const pl_splicer *at, const pl_edge *sizes, int64_t from, int64_t to) {
    const pl_tensor *old = pl_stored_tensor(sizes);
    if (!old || old->dtype != PLAIT_INT64 || old->rank != 1 || old->dims[0] > PLAIT_MAX_RANK)
        return NULL;
    int64_t items[PLAIT_MAX_RANK], *found = NULL;
    for (int64_t i = 0; i < old->dims[0]; i++)
        if ((items[i] = pl_tensor_int(old, i)) == from) found = &items[i];
    if (!found) return NULL;
    *found = to;
    pl_label ending = {""};
    pl_label_printf(&ending, ".sizes_%d", at->graph->model->edge_count);
    return pl_splice_tensor(
        at, ending.text,
        &(pl_tensor){PLAIT_INT64, 1, items, .dims = {old->dims[0]}, .strides = {1}});
}

/* The target is stored whole, or is joined from sizes that are measured and stored. */
static void resize_target(const pl_splicer *at, pl_node *reshape, int64_t from, int64_t to) {
    const pl_edge *target = pl_input(reshape, 1);
    pl_edge *sizes = resized(at, target, from, to);
    if (sizes) pl_node_set_input(at->env, reshape, 1, sizes);
    if (sizes || !target || !pl_node_is(target->producer, "Concat") || !pl_sole_user(target))
        return;
    for (int i = target->producer->input_count - 1; i >= 0 && !sizes; i--)
        if ((sizes = resized(at, pl_input(target->producer, i), from, to)))
            pl_node_set_input(at->env, target->producer, i, sizes);
}

/* The old layer's range of results says nothing of the new one's, so it is not quantised again. */
static void clear_tail(const pl_splicer *at, const head *h, int64_t classes) {
    for (int i = h->tail_count - 1; i >= 0; i--) {
        pl_node *node = h->tail[i];
        pl_edge *data = node->graph ? data_input(node) : NULL;
        pl_lora_site site;
        if (!data || !pl_output(node, 0)) continue;
        if (pl_node_is(node, "DequantizeLinear") && pl_node_is(data->producer, "QuantizeLinear"))
            bypass(node, pl_input(data->producer, 0));
        else if (pl_match_lora(node, &site) || is_old_bias(node, data, h->shape.outputs))
            bypass(node, data);
        else if (pl_node_is(node, "Reshape"))
            resize_target(at, node, h->shape.outputs, classes);
    }
}

/* The new layer */

static pl_edge *draw(const pl_splicer *at, const head *h, const char *ending, pl_ints dims,
                     uint64_t seed) {
    pl_tensor tensor = {0};
    if (!pl_failed(at->env))
        pl_draw_weights(at->env, h->shape.dtype, dims, h->shape.inputs, seed, ending, &tensor);
    pl_edge *edge = pl_splice_tensor(at, ending, &tensor);
    pl_tensor_release(&tensor);
    return edge;
}

static plait_status put_layer(const pl_splicer *at, const head *h, int64_t classes, uint64_t seed) {
    const pl_product_match *m = &h->product;
    int64_t dims[PLAIT_MAX_RANK] = {h->shape.inputs, classes};
    if (h->filter) memcpy(dims, h->filter->dims, sizeof dims);
    if (h->filter) dims[0] = classes;
    pl_edge *weight =
        draw(at, h, PL_HEAD_WEIGHT, (pl_ints){dims, h->filter ? h->filter->rank : 2}, seed);
    pl_edge *bias = draw(at, h, PL_HEAD_BIAS, PL_INTS(classes), seed);
    PL_TRY(pl_status(at->env));
    if (h->filter) {
        pl_node_set_input(at->env, m->node, 1, weight);
        return pl_node_set_input(at->env, m->node, 2, bias);
    }
    pl_edge *x = pl_attr_int(m->node, "transA", 0) ? pl_splice_transpose(at, m->x) : m->x;
    pl_edge *y = pl_splice(at, "MatMul", PL_EDGES(x, weight), PL_NO_ATTRS);
    if ((y = pl_splice_arithmetic(at, "Add", y, bias))) pl_edge_swap_producers(m->y, y);
    return pl_status(at->env);
}

/* Declarations */

static void forget_shapes(pl_node *from) {
    for (pl_node *node = from; node; node = node->next)
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i]) node->outputs[i]->declared = NULL;
}

static plait_status redeclare(pl_env *env, pl_graph *graph, int output, const pl_type *type) {
    pl_edge port = {.graph = graph, .declared = graph->ports[output].declared};
    if (!port.declared || !pl_type_is_ranked(type) || port.declared->rank != type->rank)
        return PLAIT_OK;
    for (int axis = 0; axis < type->rank; axis++)
        if (port.declared->dims[axis].size >= 0 && pl_dim_is_concrete(type->dims[axis]))
            PL_TRY(pl_declare_size(env, &port, axis, type->dims[axis].n, NULL));
    graph->ports[output].declared = port.declared;
    return PLAIT_OK;
}

static plait_status check_and_declare(pl_env *env, pl_model *model) {
    pl_model *typed;
    PL_TRY(pl_analyse(env, model, &(pl_analysis_options){.defaults_are_constant = true}, &typed));
    pl_require_no_fault(env, typed);
    for (int i = 0; i < pl_graph_output_count(model->graph) && !pl_failed(env); i++)
        redeclare(env, model->graph, i, &pl_graph_output(typed->graph, i)->type);
    pl_model_release(typed);
    return pl_status(env);
}

/* Weights that were inputs with defaults would otherwise stay, as inputs that nothing reads. */
static plait_status drop_dead(pl_env *env, pl_graph *graph) {
    pl_graph_remove_dead(graph);
    for (int i = graph->input_count - 1; i >= 0; i--)
        if (graph->inputs[i]->initializer && !graph->inputs[i]->uses)
            PL_TRY(pl_graph_demote_input(env, graph->inputs[i]));
    pl_graph_prune_initializers(graph);
    return PLAIT_OK;
}

plait_status pl_replace_head(pl_env *env, pl_model *model, int64_t classes, uint64_t seed) {
    PL_TRY(pl_inline_functions(env, model));
    pl_graph *graph = model->graph;
    head h;
    bool found = false;
    for (int i = 0; !found && i < pl_graph_output_count(graph); i++)
        found = find_head(env, pl_graph_output(graph, i), &h);
    if (!found)
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "the model has no head to replace: none of its outputs comes straight from "
                       "a linear layer or a convolution");
    pl_label name = pl_layer_name(h.product.node);
    pl_splicer at = {env, graph, h.product.y->producer, name.text};
    forget_shapes(at.before);
    PL_TRY(put_layer(&at, &h, classes, seed));
    clear_tail(&at, &h, classes);
    if (!pl_failed(env) && !drop_dead(env, graph)) check_and_declare(env, model);
    return pl_error_prefix(env, "giving '%s' %" PRId64 " classes", name.text, classes);
}
