/* Running the passes of a derivative in batches, and putting their results together. */
#include "tools/derivative.h"

#include "base/memory.h"

#include <inttypes.h>

/* A batch of passes shares one forward pass and fills the kernels' tiles, but its values must still
 * fit in memory. Their size is guessed from that of the inputs and results. */
enum { MOST_PASSES_AT_ONCE = 256, ELEMENTS_AT_ONCE = 1 << 21 };

typedef struct job {
    pl_env *env;
    const pl_derivative *d;
    int input_count, output_count;
    const pl_value *const *given;
    int64_t pass_count;
    pl_value *all;          /* For an input that varies: its value in each pass, stacked. */
    pl_value *part;         /* Views of those, for one batch. */
    const pl_value **feeds; /* Of one batch. */
    pl_value *results;      /* Of one batch. */
    pl_value *wholes;       /* For a derivative: its value in each pass, stacked. */
    plait_output *modes;
} job;

static void release_values(pl_value *values, int count) {
    for (int i = 0; values && i < count; i++)
        pl_value_release(&values[i]);
}

/* Runs passes [first, first + count), for either the seeds' shapes or the derivatives. */
static plait_status run_batch(job *j, int64_t first, int64_t count, bool for_shapes) {
    for (int i = 0; i < j->input_count; i++) {
        j->feeds[i] = j->d->varies[i] ? &j->part[i] : j->given[i];
        if (!j->d->varies[i]) continue;
        const pl_tensor *all = &j->all[i].tensor;
        j->part[i] = pl_value_of(j->d->is_vectorised ? pl_tensor_slice(all, 0, first, count)
                                                     : pl_tensor_select(all, 0, first));
    }
    for (int i = 0; i < j->output_count; i++)
        j->modes[i].mode =
            (i < j->d->unit_count) == for_shapes ? PLAIT_OUTPUT_NEW : PLAIT_OUTPUT_SKIP;
    release_values(j->results, j->output_count);
    return pl_session_serve(j->env, j->d->session,
                            &(pl_request){j->feeds, j->results, .outputs = j->modes});
}

/* What varies */

static const char *input_name(const job *j, int index) {
    return j->d->model->graph->inputs[index]->name;
}

/* Each sample is a batch of 1. */
static plait_status list_samples(job *j) {
    int first = -1;
    for (int i = 0; i < j->input_count; i++) {
        if (!j->d->varies[i]) continue;
        const pl_value *x = j->given[i];
        if (!x || x->kind != PLAIT_TENSOR || x->tensor.rank < 1 ||
            x->tensor.rank == PLAIT_MAX_RANK || x->tensor.dims[0] == 0)
            return pl_fail(j->env, PLAIT_INVALID_DATA,
                           "input '%s' must be given, with samples along its first axis",
                           input_name(j, i));
        if (first < 0) j->pass_count = j->given[first = i]->tensor.dims[0];
        if (x->tensor.dims[0] != j->pass_count)
            return pl_fail(j->env, PLAIT_INVALID_DATA,
                           "input '%s' has %" PRId64 " samples, but '%s' has %" PRId64,
                           input_name(j, i), x->tensor.dims[0], input_name(j, first),
                           j->pass_count);
        j->all[i] = pl_value_of(pl_tensor_unsqueeze(pl_tensor_share(&x->tensor), 1));
    }
    return first < 0 ? pl_fail(j->env, PLAIT_INVALID_DATA, "the model has no input with samples")
                     : PLAIT_OK;
}

/* Counts through the elements of the unit seeds, of which the last varies fastest. */
static plait_status list_units(job *j, const int64_t *sizes) {
    int64_t count = pl_max(j->pass_count, 1), repeats = 1;
    for (int unit = j->d->unit_count - 1; unit >= 0; unit--) {
        pl_value *all = &j->all[j->input_count - j->d->unit_count + unit];
        pl_value_release(all);
        all->kind = PLAIT_TENSOR;
        PL_TRY(pl_tensor_create(j->env, PLAIT_INT64, 1, &count, &all->tensor));
        int64_t size = pl_max(sizes[unit], 1);
        for (int64_t pass = 0; pass < count; pass++)
            ((int64_t *)all->tensor.data)[pass] = pass / repeats % size;
        repeats *= size;
    }
    return PLAIT_OK;
}

static plait_status append_size(pl_env *env, pl_tensor *shape, int64_t size) {
    if (shape->rank == PLAIT_MAX_RANK)
        return pl_fail(env, PLAIT_UNSUPPORTED, "the derivative would have more than %d axes",
                       PLAIT_MAX_RANK);
    shape->dims[shape->rank++] = size;
    return PLAIT_OK;
}

/* Asks the model for the seeds' shapes, which it joins in `out_passes`, and lists their elements.
 */
static plait_status find_units(job *j, pl_tensor *out_passes) {
    int64_t sizes[2] = {1, 1};
    j->pass_count = 1;
    PL_TRY(list_units(j, sizes));
    if (j->d->unit_count > 0) PL_TRY(run_batch(j, 0, 1, true));
    for (int unit = 0; unit < j->d->unit_count; unit++) {
        const pl_tensor *shape = &j->results[unit].tensor;
        for (int64_t axis = 0; axis < pl_tensor_count(shape); axis++)
            PL_TRY(append_size(j->env, out_passes, pl_tensor_int(shape, axis)));
        pl_tensor joined;
        PL_TRY(
            pl_tensor_describe(j->env, PLAIT_INT64, out_passes->rank, out_passes->dims, &joined));
        sizes[unit] =
            pl_product(joined.dims, joined.rank - (int)pl_tensor_count(shape), joined.rank);
        j->pass_count *= sizes[unit];
    }
    return list_units(j, sizes);
}

/* Gathering */

/* Copies what a batch gave into output `index`'s stack, which it makes on the first. */
static plait_status gather(job *j, int index, int64_t first) {
    const char *name = j->d->model->graph->ports[index].name;
    const pl_value *result = &j->results[index];
    if (result->kind != PLAIT_TENSOR || result->tensor.rank == PLAIT_MAX_RANK)
        return pl_fail(j->env, PLAIT_UNSUPPORTED, "no stack can be made of '%s'", name);
    pl_tensor batch = j->d->is_vectorised ? result->tensor : pl_tensor_unsqueeze(result->tensor, 0);
    pl_tensor *whole = &j->wholes[index].tensor;
    if (first == 0) {
        pl_tensor shape = batch;
        shape.dims[0] = j->pass_count;
        j->wholes[index].kind = PLAIT_TENSOR;
        PL_TRY(pl_tensor_create(j->env, shape.dtype, shape.rank, shape.dims, whole));
    }
    if (j->pass_count == 0) return PLAIT_OK;
    pl_tensor place = pl_tensor_slice(whole, 0, first, batch.dims[0]);
    if (!pl_tensor_same_shape(&place, &batch))
        return pl_fail(j->env, PLAIT_INVALID_DATA, "the shape of '%s' differs between samples",
                       name);
    pl_tensor_copy(&place, &batch);
    return PLAIT_OK;
}

/* The first pass runs alone, and shows how large the results are. */
static int64_t passes_at_once(const job *j) {
    if (!j->d->is_vectorised) return 1;
    int64_t elements = 1;
    for (int i = 0; i < j->input_count; i++)
        if (j->feeds[i] && j->feeds[i]->kind == PLAIT_TENSOR)
            elements += pl_tensor_count(&j->feeds[i]->tensor);
    for (int i = j->d->unit_count; i < j->output_count; i++)
        elements += pl_tensor_count(&j->results[i].tensor);
    return pl_clamp(ELEMENTS_AT_ONCE / elements, 1, MOST_PASSES_AT_ONCE);
}

static plait_status run_passes(job *j) {
    int64_t total = pl_max(j->pass_count, 1);
    /* The rows of one Jacobian must all see the same random numbers. */
    int64_t count = j->d->draws && j->d->is_vectorised ? total : 1;
    for (int64_t first = 0, most = 0; first < total; count = pl_min(most, total - first)) {
        PL_TRY(run_batch(j, first, count, false));
        for (int i = j->d->unit_count; i < j->output_count; i++)
            PL_TRY(gather(j, i, first));
        if (first == 0) most = passes_at_once(j);
        first += count;
    }
    return PLAIT_OK;
}

/* Gives a stack of rows, or in forward mode of columns, the shape of `of` and then of `wrt`. */
static plait_status shape_jacobian(job *j, const pl_tensor *passes, pl_value *stack) {
    pl_tensor *rows = &stack->tensor, shape = {0};
    if (j->d->forward) {
        int order[PLAIT_MAX_RANK];
        for (int axis = 0; axis < rows->rank; axis++)
            order[axis] = (axis + 1) % rows->rank;
        pl_tensor moved = pl_tensor_permute(rows, order), columns;
        PL_TRY(pl_tensor_clone(j->env, NULL, &moved, &columns));
        pl_tensor_release(rows);
        *rows = columns;
    }
    int pass_axis = j->d->forward ? rows->rank - 1 : 0;
    for (int axis = 0; axis < rows->rank; axis++) {
        if (axis != pass_axis) PL_TRY(append_size(j->env, &shape, rows->dims[axis]));
        for (int i = 0; axis == pass_axis && i < passes->rank; i++)
            PL_TRY(append_size(j->env, &shape, passes->dims[i]));
    }
    pl_tensor shaped;
    PL_TRY(pl_tensor_describe(j->env, rows->dtype, shape.rank, shape.dims, &shaped));
    shaped.data = rows->data;
    shaped.buffer = rows->buffer;
    *rows = shaped;
    return PLAIT_OK;
}

static plait_status compute(job *j) {
    if (j->d->kind == PLAIT_GRADIENTS)
        return pl_session_run(j->env, j->d->session, j->given, NULL, j->wholes);
    if (j->d->kind == PLAIT_PER_SAMPLE_GRADIENTS) {
        PL_TRY(list_samples(j));
        return run_passes(j);
    }
    pl_tensor passes = {0};
    PL_TRY(find_units(j, &passes));
    PL_TRY(run_passes(j));
    return shape_jacobian(j, &passes, &j->wholes[j->d->unit_count]);
}

plait_status pl_derivative_compute(pl_env *env, const pl_derivative *derivative,
                                   const pl_value *const *inputs, pl_value *out_derivatives) {
    const pl_graph *graph = derivative->model->graph;
    job j = {env, derivative, graph->input_count, pl_graph_output_count(graph), inputs};
    pl_arena arena = {0};
    j.all = pl_arena_alloc(env, &arena, (size_t)j.input_count, sizeof(pl_value));
    j.part = pl_arena_alloc(env, &arena, (size_t)j.input_count, sizeof(pl_value));
    j.feeds = pl_arena_alloc(env, &arena, (size_t)j.input_count, sizeof(pl_value *));
    j.results = pl_arena_alloc(env, &arena, (size_t)j.output_count, sizeof(pl_value));
    j.wholes = pl_arena_alloc(env, &arena, (size_t)j.output_count, sizeof(pl_value));
    j.modes = pl_arena_alloc(env, &arena, (size_t)j.output_count, sizeof(plait_output));
    *out_derivatives = (pl_value){.kind = PLAIT_DICT};
    if (!pl_failed(env)) compute(&j);
    for (int i = derivative->unit_count; i < j.output_count && !pl_failed(env); i++)
        pl_dict_append(env, out_derivatives, pl_text_key(graph->ports[i].name), &j.wholes[i]);
    release_values(j.all, j.input_count);
    release_values(j.results, j.output_count);
    release_values(j.wholes, j.output_count);
    pl_arena_free(&arena);
    return pl_status(env);
}
