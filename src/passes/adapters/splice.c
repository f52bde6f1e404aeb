#include "passes/adapters/splice.h"

#include "base/convert.h"
#include "base/map.h"
#include "base/random.h"
#include "ops/core/schema.h"

#include <math.h>
#include <string.h>

enum { FIRST_OPSET_THAT_BROADCASTS = 7 };

static int opset_of(const pl_splicer *at) {
    pl_model *model = at->graph->model;
    if (!pl_model_opset(model, "")) pl_model_set_opset(at->env, model, "", PL_WRITTEN_OPSET);
    return pl_model_opset(model, "");
}

pl_edge *pl_splice(const pl_splicer *at, const char *op, pl_edges in, pl_attrs attrs) {
    pl_env *env = at->env;
    int opset = opset_of(at);
    pl_node *node =
        pl_failed(env) ? NULL : pl_node_create(env, at->graph, at->before, "", op, opset);
    if (!node) return NULL;
    const char *name =
        pl_arena_printf(env, &at->graph->model->arena, "%s/%s_%d", at->stem, op, node->id);
    if (!name) return NULL;
    node->name = name;
    for (int i = in.count - 1; i >= 0; i--)
        pl_node_set_input(env, node, i, in.items[i]);
    for (int i = 0; i < attrs.count; i++)
        pl_node_set_attr(env, node, attrs.items[i]);
    pl_edge *output = pl_node_add_output(env, node, name);
    return pl_failed(env) ? NULL : output;
}

pl_edge *pl_splice_arithmetic(const pl_splicer *at, const char *op, pl_edge *x, pl_edge *y) {
    pl_attr broadcast = pl_int_attr("broadcast", 1);
    return pl_splice(at, op, PL_EDGES(x, y),
                     (pl_attrs){&broadcast, opset_of(at) < FIRST_OPSET_THAT_BROADCASTS});
}

pl_edge *pl_splice_transpose(const pl_splicer *at, pl_edge *matrix) {
    return pl_splice(at, "Transpose", PL_EDGES(matrix),
                     PL_ATTRS(pl_ints_attr("perm", (int64_t[]){1, 0}, 2)));
}

pl_edge *pl_splice_cast(const pl_splicer *at, pl_edge *x, plait_dtype from, plait_dtype to) {
    return from == to ? x : pl_splice(at, "Cast", PL_EDGES(x), PL_ATTRS(pl_int_attr("to", to)));
}

pl_edge *pl_splice_tensor(const pl_splicer *at, const char *ending, const pl_tensor *tensor) {
    pl_model *model = at->graph->model;
    if (pl_failed(at->env)) return NULL;
    const char *name = pl_arena_printf(at->env, &model->arena, "%s%s", at->stem, ending);
    return name ? pl_graph_add_initializer(at->env, model->graph, name, tensor) : NULL;
}

plait_status pl_draw_weights(pl_env *env, plait_dtype dtype, pl_ints dims, int64_t inputs,
                             uint64_t seed, const char *name, pl_tensor *out_tensor) {
    PL_TRY(pl_tensor_create(env, dtype, (int)dims.count, dims.items, out_tensor));
    pl_random random = {pl_hash(seed, name, strlen(name))};
    double bound = 1 / sqrt((double)pl_max(inputs, 1));
    for (int64_t i = 0, count = pl_tensor_count(out_tensor); i < count; i++) {
        double element = bound * (2 * pl_random_uniform(&random) - 1);
        pl_convert((char *)out_tensor->data + (size_t)i * pl_dtype_size(dtype), dtype, &element,
                   PLAIT_FLOAT64, 1);
    }
    return PLAIT_OK;
}
