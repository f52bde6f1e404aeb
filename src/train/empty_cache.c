#include "train/empty_cache.h"

#include "passes/adapters/splice.h"

#include <string.h>

enum { FIRST_OPSET_WITH_RANGE = 11 };

static bool is_tensor(const pl_edge *input, int least_rank) {
    const pl_declared *type = input->declared;
    return type && type->kind == PL_TYPE_TENSOR && pl_dtype_in(type->dtype, PL_NUMBERS) &&
           type->rank >= least_rank && type->rank <= PLAIT_MAX_RANK;
}

static bool is_fed(const pl_edge *input, const pl_value *example) {
    return pl_dict_find(example, pl_text_key(input->name)) != NULL;
}

/* Where a cache has its batch, which GPT-2's puts after the pair of keys and values. */
static int batch_axis(const pl_declared *type) {
    return type->rank == 5 && type->dims[0].size == 2;
}

/* A cache is named as one, and its length is its only free size but for the batch. */
static bool is_cache(const pl_edge *input) {
    if (!is_tensor(input, 3) || !pl_dtype_is_float(input->declared->dtype) ||
        !(strstr(input->name, "past") || strstr(input->name, "cache")))
        return false;
    int free_sizes = 0;
    for (int axis = 0; axis < input->declared->rank; axis++)
        free_sizes += axis != batch_axis(input->declared) && input->declared->dims[axis].size < 0;
    return free_sizes == 1;
}

static pl_edge *store(const pl_splicer *at, plait_dtype dtype, pl_ints dims, const void *elements) {
    pl_tensor tensor;
    if (pl_failed(at->env) ||
        pl_tensor_describe(at->env, dtype, (int)dims.count, dims.items, &tensor))
        return NULL;
    tensor.data = (void *)elements;
    return pl_graph_add_initializer(at->env, at->graph, "", &tensor);
}

static pl_edge *store_int(const pl_splicer *at, int64_t number) {
    return store(at, PLAIT_INT64, (pl_ints){0}, &number);
}

static pl_edge *size_at(const pl_splicer *at, pl_edge *shape, pl_edge *axis) {
    return pl_splice(at, "Gather", PL_EDGES(shape, axis), PL_NO_ATTRS);
}

/* `shape` is that of the tokens. */
static pl_edge *make_cache(const pl_splicer *at, const pl_declared *type, pl_edge *shape) {
    int batch = batch_axis(type);
    int64_t zero = 0, dims[PLAIT_MAX_RANK], ones[PLAIT_MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++) {
        dims[axis] = type->dims[axis].size >= 0 ? type->dims[axis].size : axis == batch;
        ones[axis] = 1;
    }
    pl_edge *empty = store(at, type->dtype, (pl_ints){dims, type->rank}, &zero);
    pl_edge *samples = size_at(at, shape, store(at, PLAIT_INT64, PL_INTS(1), &zero));
    pl_edge *rest = store(at, PLAIT_INT64, PL_INTS(type->rank - batch - 1), ones);
    pl_edge *target =
        pl_splice(at, "Concat", PL_EDGES(samples, rest), PL_ATTRS(pl_int_attr("axis", 0)));
    return pl_splice(at, "Expand", PL_EDGES(empty, target), PL_NO_ATTRS);
}

static pl_edge *make_positions(const pl_splicer *at, const pl_declared *type, pl_edge *shape) {
    pl_edge *zero = store_int(at, 0), *one = store_int(at, 1);
    pl_edge *row =
        pl_splice(at, "Range", PL_EDGES(zero, size_at(at, shape, one), one), PL_NO_ATTRS);
    pl_edge *rows = size_at(at, shape, store(at, PLAIT_INT64, PL_INTS(2), (int64_t[]){0, 1}));
    pl_edge *positions = pl_splice(at, "Expand", PL_EDGES(row, rows), PL_NO_ATTRS);
    return pl_splice_cast(at, positions, PLAIT_INT64, type->dtype);
}

/* What stands for an input that is not fed; NULL if it is none of a decoder's, or on failure. */
static pl_edge *make_input(const pl_splicer *at, const pl_edge *input, pl_edge *shape) {
    const pl_declared *type = input->declared;
    if (is_cache(input)) return make_cache(at, type, shape);
    if (strcmp(input->name, "position_ids") == 0 && is_tensor(input, 2) && type->rank == 2)
        return make_positions(at, type, shape);
    if (strcmp(input->name, "use_cache_branch") == 0 && type && type->dtype == PLAIT_BOOL)
        return store(at, PLAIT_BOOL, (pl_ints){(int64_t[]){1}, type->rank != 0}, &(bool){false});
    return NULL;
}

/* Only an input with a default can be taken off the list, so it is given one, which nothing reads.
 */
static plait_status retire(pl_env *env, pl_edge *input, pl_edge *replacement) {
    pl_edge_replace(input, replacement);
    input->initializer =
        pl_model_keep_tensor(env, input->graph->model, &(pl_tensor){PLAIT_INT64, 0, &(int64_t){0}});
    if (!input->initializer) return pl_status(env);
    input->declared = NULL;
    input->name = "";
    return pl_graph_demote_input(env, input);
}

/* The input of [batch, length, ...] that the cache grows by; NULL if no cache is missing. */
static pl_edge *find_tokens(const pl_graph *graph, const pl_value *example) {
    pl_edge *tokens = NULL;
    bool lacks_cache = false;
    for (int i = 0; i < graph->input_count; i++) {
        pl_edge *input = graph->inputs[i];
        if (!is_fed(input, example))
            lacks_cache |= !input->initializer && is_cache(input);
        else if (is_tensor(input, 2) && (!tokens || strstr(input->name, "input_ids")))
            tokens = input;
    }
    return lacks_cache ? tokens : NULL;
}

plait_status pl_start_with_empty_cache(pl_env *env, pl_model *model, const pl_value *example) {
    pl_graph *graph = model->graph;
    pl_edge *tokens = find_tokens(graph, example);
    if (!tokens || pl_model_opset(model, "") < FIRST_OPSET_WITH_RANGE) return PLAIT_OK;
    pl_splicer at = {env, graph, graph->first, "empty cache"};
    pl_edge *shape = pl_splice(&at, "Shape", PL_EDGES(tokens), PL_NO_ATTRS);
    for (int i = graph->input_count - 1; i >= 0 && !pl_failed(env); i--) {
        pl_edge *input = graph->inputs[i];
        pl_edge *made =
            input->initializer || is_fed(input, example) ? NULL : make_input(&at, input, shape);
        if (made) retire(env, input, made);
    }
    return pl_status(env);
}
