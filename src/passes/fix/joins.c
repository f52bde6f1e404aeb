/* Batches that are joined along their own axis and parted again, as two pictures are to go through
 * one network. The joined axis holds several batches one after another, so its place has an outer
 * size, and a cut between them moves with the batch. */
#include "ops/core/axes.h"
#include "passes/fix/fixer.h"

static const pl_attr NO_ATTR = {0};

/* How many positions of the axis one batch takes, or 0 if that is no number. */
static int64_t batch_length(const pl_fixer *f, pl_batch_place place) {
    return place.inner.n * f->frozen.n;
}

static void mark_outputs(pl_fixer *f, pl_node *node, pl_batch_place place) {
    bool guessed = pl_fix_find(f, pl_input(node, 0)).guessed;
    for (int i = 0; i < node->output_count; i++)
        pl_fix_mark(f, node->outputs[i], place, guessed);
}

/* A join that is an output as it stands is left to be refused: its rows are no longer samples. */
static bool follow_concat(pl_fixer *f, pl_node *node, pl_batch_place place) {
    const pl_use *use = node->outputs[0]->uses;
    if (use && !use->next && use->node == f->model->graph->results) return false;
    for (int i = 0; i < node->input_count; i++) {
        pl_batch_state now = pl_fix_find(f, pl_input(node, i));
        if (!now.batched || now.place.axis != place.axis ||
            !pl_dim_same(now.place.inner, place.inner))
            return false;
    }
    mark_outputs(f, node, place);
    return true;
}

/* Sets an input to `numbers` + `batches` * the real batch size. */
static void set_scaled(pl_fixer *f, pl_node *node, int input, const int64_t *numbers,
                       const int64_t *batches, int count) {
    pl_edge *scaled =
        pl_fix_emit(f, "Mul", PL_EDGES(pl_fix_ints(f, 1, batches, count), f->size), NO_ATTR);
    if (numbers)
        scaled =
            pl_fix_emit(f, "Add", PL_EDGES(scaled, pl_fix_ints(f, 1, numbers, count)), NO_ATTR);
    if (!pl_failed(f->env)) pl_node_set_input(f->env, node, input, scaled);
}

static bool follow_split(pl_fixer *f, pl_node *node, pl_batch_place place) {
    int64_t sizes[PLAIT_MAX_RANK];
    bool is_even = true;
    if (node->output_count < 2 || node->output_count > PLAIT_MAX_RANK) return false;
    for (int i = 0; i < node->output_count; i++) {
        int64_t size = node->outputs[i] ? node->outputs[i]->type.dims[place.axis].n : 0;
        if (size == 0 || size % batch_length(f, place)) return false;
        sizes[i] = size / f->frozen.n;
        is_even &= sizes[i] == sizes[0];
    }
    if (pl_input(node, 1))
        set_scaled(f, node, 1, NULL, sizes, node->output_count);
    else if (is_even)
        pl_node_remove_attr(node, "split");
    else
        return false;
    mark_outputs(f, node, place);
    return true;
}

static bool follow_slice(pl_fixer *f, pl_node *node, pl_batch_place place) {
    enum { STARTS = 1, ENDS, AXES, STEPS };
    int64_t bounds[2][PLAIT_MAX_RANK], batches[2][PLAIT_MAX_RANK] = {{0}}, steps[PLAIT_MAX_RANK];
    int64_t size = pl_input(node, 0)->type.dims[place.axis].n;
    int entry = pl_find_listed_axis(node, AXES, place.axis);
    int count = pl_read_int_list(node, "starts", STARTS, bounds[0]);
    int step_count = pl_read_int_list(node, "steps", STEPS, steps);
    if (entry < 0 || entry >= count || pl_read_int_list(node, "ends", ENDS, bounds[1]) != count ||
        !pl_input(node, STARTS) || pl_input(node, STARTS)->type.dtype != PLAIT_INT64 ||
        (step_count != 0 && (step_count != count || steps[entry] != 1)) ||
        size <= batch_length(f, place))
        return false;
    for (int i = 0; i < 2; i++) {
        int64_t at = pl_clamp(bounds[i][entry], -size, size);
        if (at % batch_length(f, place)) return false;
        batches[i][entry] = at / f->frozen.n;
        bounds[i][entry] = 0;
    }
    for (int i = 0; i < 2; i++)
        set_scaled(f, node, STARTS + i, bounds[i], batches[i], count);
    mark_outputs(f, node, place);
    return true;
}

bool pl_fix_joins(pl_fixer *f, pl_node *node) {
    pl_batch_state now = pl_fix_find(f, pl_input(node, 0));
    if (!now.batched || batch_length(f, now.place) <= 0) return false;
    if (pl_node_is(node, "Slice")) return follow_slice(f, node, now.place);
    if (pl_attr_axis(node, pl_node_is(node, "Concat")) != now.place.axis) return false;
    if (pl_node_is(node, "Concat")) return follow_concat(f, node, now.place);
    return pl_node_is(node, "Split") && follow_split(f, node, now.place);
}
