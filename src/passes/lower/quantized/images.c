/* Keeping quantised images channels-last, and giving their convolutions what follows them. */
#include "base/memory.h"
#include "ops/nn/window.h"
#include "passes/clean.h"
#include "passes/lower.h"
#include "passes/lower/layout.h"
#include "passes/lower/quantized/parts.h"

/* The node that makes `edge` for one user alone, if that is the fused operator `name`. */
static const pl_node *made_alone_by(const pl_edge *edge, const char *name) {
    return pl_sole_user(edge) && pl_is_fused(edge->producer, name) &&
                   edge->producer->graph == pl_sole_user(edge)->graph
               ? edge->producer
               : NULL;
}

/* Lists the inputs of the Int8Conv that makes `edge`, if it can yet be given input `stage`. */
static const pl_node *open_conv(const pl_edge *edge, int stage,
                                pl_edge *out_inputs[PL_INT8_INPUTS]) {
    const pl_node *conv = made_alone_by(edge, "Int8Conv");
    for (int i = 0; conv && i < PL_INT8_INPUTS; i++)
        if ((out_inputs[i] = pl_input(conv, i)) && i >= stage) return NULL;
    return conv;
}

static void fuse_sum(pl_env *env, pl_node *node) {
    if (!pl_is_fused(node, "QuantizedAdd") ||
        !pl_same_shape(env, pl_input(node, 0), pl_input(node, 1)))
        return;
    for (int side = 0; side < 2; side++) {
        pl_edge *in[PL_INT8_INPUTS];
        const pl_node *conv = open_conv(pl_input(node, side), PL_INT8_ADDEND, in);
        if (!conv) continue;
        in[PL_INT8_ADDEND] = pl_input(node, !side);
        pl_quantization forms[] = {pl_stated_form(node, side), pl_stated_form(node, !side),
                                   pl_stated_form(node, 2)};
        pl_builder b = pl_builder_before(env, node);
        pl_fuse_replace(env, node->outputs[0],
                        pl_emit_with_forms(&b, PL_FUSED_DOMAIN ":Int8Conv",
                                           (pl_edges){in, PL_INT8_INPUTS}, pl_attrs_of(conv), forms,
                                           PL_COUNT(forms)));
        return;
    }
}

static void fuse_table(pl_env *env, pl_node *node) {
    if (!pl_is_fused(node, "Lookup")) return;
    pl_builder b = pl_builder_before(env, node);
    pl_edge *in[PL_INT8_INPUTS], *x = pl_input(node, 0), *table = pl_input(node, 1);
    const pl_node *earlier;
    for (; (earlier = made_alone_by(x, "Lookup")); x = pl_input(earlier, 0))
        table = pl_emit2(&b, PL_FUSED_DOMAIN ":Lookup", pl_input(earlier, 1), table);
    const pl_node *conv = open_conv(x, PL_INT8_TABLE, in);
    in[PL_INT8_TABLE] = table;
    if (conv)
        pl_fuse_replace(env, node->outputs[0],
                        pl_emit(&b, PL_FUSED_DOMAIN ":Int8Conv", (pl_edges){in, PL_INT8_INPUTS},
                                pl_attrs_of(conv)));
    else if (x != pl_input(node, 0))
        pl_fuse_replace(env, node->outputs[0], pl_emit2(&b, PL_FUSED_DOMAIN ":Lookup", x, table));
}

static bool joins_last_axis_of_bytes(const pl_node *node) {
    const pl_type *y = &node->outputs[0]->type;
    return pl_node_is(node, "Concat") && pl_is_byte_image(node->outputs[0]) &&
           pl_axis(pl_attr_int(node, "axis", 0), y->rank) == y->rank - 1;
}

static void fuse_concat(pl_env *env, pl_node *node) {
    if (!joins_last_axis_of_bytes(node)) return;
    pl_edges in = {pl_alloc(env, 2 * (size_t)node->input_count, sizeof(pl_edge *))};
    if (!in.items) return;
    for (int i = 0; i < node->input_count; i++) {
        const pl_node *lookup = made_alone_by(pl_input(node, i), "Lookup");
        in.items[in.count++] = lookup ? pl_input(lookup, 0) : pl_input(node, i);
        in.items[in.count++] = lookup ? pl_input(lookup, 1) : NULL;
    }
    pl_builder b = pl_builder_before(env, node);
    pl_fuse_replace(env, node->outputs[0],
                    pl_emit(&b, PL_FUSED_DOMAIN ":QuantizedConcat", in, PL_NO_ATTRS));
    pl_free(in.items);
}

static plait_status find_bytes(void *user, pl_graph *graph) {
    for (const pl_node *node = graph->first; node; node = node->next)
        *(bool *)user |= pl_is_fused(node, "Int8Conv") || pl_is_fused(node, "QuantizedPool") ||
                         pl_is_fused(node, "Lookup");
    return PLAIT_OK;
}

plait_status pl_lower_quantized_images(pl_env *env, pl_model *model) {
    bool has_bytes = false;
    pl_visit_graphs(model->graph, find_bytes, &has_bytes);
    if (!has_bytes) return PLAIT_OK;
    PL_TRY(pl_sink_transposes(env, model, model->node_count));
    PL_TRY(pl_remove_dead(env, model));
    PL_TRY(pl_fuse_each(env, model, fuse_sum));
    PL_TRY(pl_fuse_each(env, model, fuse_table));
    PL_TRY(pl_fuse_each(env, model, fuse_concat));
    return pl_clean(env, model, 0); /* It folds tables of tables, and transposed constants. */
}
