/* Following the batch from node to node.
 *
 * At a frozen size of 1, the result of a Reshape can hold the batch in several places. The choice
 * looks ahead to the nodes that use the result, and is marked as a guess. If a later node needs
 * another place, a Transpose moves the batch there, so a wrong guess makes the model slower but not
 * wrong. A place that is not a guess is never changed: a node that works along that axis does mix
 * samples, and the repair is refused. */
#include "ops/core/axes.h"
#include "passes/fix/fixer.h"

#include <string.h>

/* The most uses that are examined to judge one place. */
enum { LOOKAHEAD = 48 };

static bool is_batched(const pl_fixer *f, const pl_edge *edge) {
    return pl_fix_find(f, edge).batched;
}

static bool has_own_axis(const pl_fixer *f, const pl_edge *edge, pl_batch_place place) {
    return pl_dim_same(edge->type.dims[place.axis], f->frozen);
}

pl_batch_place pl_fix_front_of(pl_fixer *f, const pl_type *type, int axis) {
    return (pl_batch_place){axis, pl_dim_floor_div(&f->algebra, type->dims[axis], f->frozen)};
}

int pl_fix_find_axis(const pl_fixer *f, const pl_type *type, int count) {
    for (int axis = 0; axis < count; axis++)
        if (pl_dim_same(type->dims[axis], f->frozen)) return axis;
    return -1;
}

/* How the batch passes through a node. `track` names the input and output axes that correspond, as
 * in ops/core/axes.h. All of them have `size`, and hold the batch with the same `inner` size. */
typedef struct route {
    int track;
    pl_dim size, inner;
} route;

static route route_from(const pl_node *node, int input, pl_batch_place place) {
    return (route){pl_input_track(node, input, place.axis),
                   pl_input(node, input)->type.dims[place.axis], place.inner};
}

/* Whether every batched input is on the route, or may be moved to it, and every output is too. */
static bool is_passable(const pl_fixer *f, const pl_node *node, route way, bool may_move) {
    for (int i = 0; i < node->input_count && way.track >= 0; i++) {
        const pl_edge *input = pl_input(node, i);
        pl_batch_state now = pl_fix_find(f, input);
        if (!now.batched) continue;
        int axis = pl_input_axis_on(node, i, way.track);
        if (axis < 0 || !pl_dim_same(input->type.dims[axis], way.size)) return false;
        if (axis == now.place.axis && pl_dim_same(way.inner, now.place.inner)) continue;
        if (!may_move || !now.guessed ||
            (has_own_axis(f, input, now.place) && !pl_dim_same(way.size, f->frozen)))
            return false;
    }
    for (int i = 0; i < node->output_count && way.track >= 0; i++) {
        int axis = pl_output_axis_on(node, i, way.track);
        if (node->outputs[i] && (node->outputs[i]->uses || i == 0) &&
            (axis < 0 || !pl_dim_same(node->outputs[i]->type.dims[axis], way.size)))
            return false;
    }
    return way.track >= 0;
}

/* Reshapes */

static bool only_reshapes(const pl_node *node) {
    return pl_op_of(node)->flags & PL_OP_RESHAPES;
}

/* Whether the result holds sizes of the input, as opposed to merely having its shape. */
static bool gives_sizes(const pl_node *node) {
    const pl_op *op = pl_op_of(node);
    return op->flags & PL_OP_READS_SHAPE && op->contents;
}

/* Whether the nodes from here to the next Reshapes can take the batch at `place`. */
static bool suits_users(const pl_fixer *f, const pl_edge *edge, pl_batch_place place, int *budget) {
    for (const pl_use *use = edge->uses; use && --*budget > 0; use = use->next) {
        const pl_node *node = use->node;
        int input = (int)(use - node->inputs);
        if (node == node->graph->results || only_reshapes(node) || gives_sizes(node) ||
            pl_node_subgraph(node, 0) ||
            (input == 0 && place.axis == 0 && pl_fix_is_indexed(node, 0)))
            continue;
        route way = route_from(node, input, place);
        if (!is_passable(f, node, way, false)) return false;
        for (int i = 0; i < node->output_count; i++) {
            int axis = pl_output_axis_on(node, i, way.track);
            if (axis >= 0 &&
                !suits_users(f, node->outputs[i], (pl_batch_place){axis, way.inner}, budget))
                return false;
        }
    }
    return true;
}

/* Replaces the node being followed, and gives its output's name to the new value. */
static void replace_node(pl_fixer *f, pl_edge *replacement) {
    if (pl_failed(f->env)) return;
    pl_node *old = f->at;
    replacement->producer->name = old->name;
    replacement->type = old->outputs[0]->type;
    pl_edge_replace(old->outputs[0], replacement);
    pl_node_remove(old);
}

/* Whether the node squeezes a leading batch of 1 out of an output. Many models end in squeeze(),
 * which at any other size would keep the batch, so the repair keeps it too. */
static bool drops_batch_at_the_end(const pl_fixer *f, const pl_node *node) {
    const pl_edge *y = node->outputs[0];
    bool squeezes_all =
        pl_node_is(node, "Squeeze") && !pl_input(node, 1) && !pl_attr_find(node, "axes");
    return (squeezes_all || y->type.rank == 0) && y->type.rank < PLAIT_MAX_RANK && y->uses &&
           !y->uses->next && y->uses->node == f->model->graph->results && f->frozen.n == 1 &&
           pl_fix_find(f, pl_input(node, 0)).place.axis == 0;
}

static void keep_batch_in_front(pl_fixer *f, pl_node *node) {
    const pl_type *squeezed = &node->outputs[0]->type;
    pl_type type = pl_type_tensor(squeezed->dtype, 1, &f->frozen);
    for (int axis = 0; axis < squeezed->rank; axis++)
        type.dims[type.rank++] = squeezed->dims[axis];
    pl_edge *kept = pl_fix_reshape(f, pl_input(node, 0), &type, (pl_batch_place){0, pl_dim_of(1)});
    replace_node(f, pl_fix_mark(f, kept, (pl_batch_place){-1, pl_dim_of(1)}, false));
}

/* Whether the node, unchanged, takes the batch from axis `from` to axis `to` at any size. */
static bool keeps_working(const pl_node *node, int from, int to) {
    if (pl_node_is(node, "Flatten")) {
        int64_t cut = pl_attr_int(node, "axis", 1);
        return to == (from >= (cut < 0 ? cut + pl_input(node, 0)->type.rank : cut));
    }
    if (!pl_node_is(node, "Reshape")) return false;
    const pl_tensor *target = pl_constant(pl_input(node, 1));
    bool is_literal = target && (!pl_input(node, 1)->producer ||
                                 pl_node_is(pl_input(node, 1)->producer, "Constant"));
    return is_literal && pl_tensor_int(target, to) == -1 &&
           (from >= pl_tensor_count(target) || pl_tensor_int(target, from) != 0);
}

static void follow_reshape(pl_fixer *f, pl_node *node) {
    pl_edge *x = pl_input(node, 0), *y = node->outputs[0];
    pl_batch_state now = pl_fix_find(f, x);
    pl_batch_place places[PLAIT_MAX_RANK];
    int count = pl_find_places(&f->algebra, &y->type, f->frozen,
                               pl_place_stride(&f->algebra, &x->type, now.place), places);
    if (count == 0 && f->frozen.n == 1 && y->type.rank > 0) {
        /* No axis of the result can hold the batch at this stride, so it is moved to the front
         * first. */
        x = pl_fix_put(f, x, pl_fix_front_of(f, &x->type, 0));
        places[count++] = pl_fix_front_of(f, &y->type, 0);
    }
    if (count == 0) {
        pl_fix_refuse(f, "mixes samples: it cuts across them to make %s",
                      pl_type_label(&y->type).text);
        return;
    }
    /* If the batch can have an axis to itself, only such places are considered. The first that
     * suits the users is taken or, if none does, the likeliest. */
    while (has_own_axis(f, y, places[0]) && !has_own_axis(f, y, places[count - 1]))
        count--;
    int best = 0;
    while (best < count && !suits_users(f, y, places[best], &(int){LOOKAHEAD}))
        best++;
    pl_batch_place place = places[best % count];
    bool guessed = f->frozen.n == 1 && (count > 1 || !has_own_axis(f, y, place));
    if (x == pl_input(node, 0) && keeps_working(node, now.place.axis, place.axis))
        pl_fix_mark(f, y, place, guessed);
    else
        replace_node(f, pl_fix_mark(f, pl_fix_reshape(f, x, &y->type, place), place, guessed));
}

/* Squeeze and Unsqueeze name their axes, so they leave no doubt, unless they remove the batch's. */
static bool follow_named_axes(pl_fixer *f, pl_node *node) {
    bool adds = pl_node_is(node, "Unsqueeze");
    int64_t axes[PLAIT_MAX_RANK];
    int count = pl_read_int_list(node, "axes", 1, axes);
    if ((!adds && !pl_node_is(node, "Squeeze")) || count <= 0) return false;
    int rank = (adds ? node->outputs[0] : pl_input(node, 0))->type.rank;
    uint32_t named = 0;
    for (int i = 0; i < count; i++)
        named |= 1u << (axes[i] + rank) % rank;
    pl_batch_state now = pl_fix_find(f, pl_input(node, 0));
    int *axis = &now.place.axis;
    if (!adds && named >> *axis & 1) return false;
    if (!adds) *axis -= __builtin_popcount(named & ((1u << *axis) - 1));
    for (int i = 0; adds && i <= *axis; i++)
        *axis += named >> i & 1;
    pl_fix_mark(f, node->outputs[0], now.place, now.guessed);
    return true;
}

/* Replaces a Shape or Size of a batched value by its result at the frozen size. The nodes that need
 * the real batch size, such as Reshape, are given it when they are followed. */
static void freeze_shape(pl_fixer *f, pl_node *node) {
    const pl_type *result = &node->outputs[0]->type;
    pl_dim sizes[PLAIT_MAX_RANK];
    int count = (int)pl_type_count(result);
    if (count < 0 || (!result->data && (!result->contents || result->rank == 0))) {
        pl_fix_refuse(f, "reads a size that cannot be followed");
        return;
    }
    for (int i = 0; i < count; i++)
        sizes[i] =
            result->data ? pl_dim_of(pl_tensor_int(result->data, i)) : result->contents[i].value;
    replace_node(f, result->rank == 0 ? pl_fix_ints(f, 0, &sizes[0].n, 1)
                                      : pl_fix_sizes(f, sizes, count, -1, false));
}

/* Other nodes */

/* Tries the places that the inputs have the batch in and then, at a frozen size of 1, the front of
 * each axis of the first batched input. */
static bool find_route(pl_fixer *f, const pl_node *node, route *out_way) {
    int first = -1;
    for (int i = 0; i < node->input_count; i++) {
        if (!is_batched(f, pl_input(node, i))) continue;
        if (first < 0) first = i;
        *out_way = route_from(node, i, pl_fix_find(f, pl_input(node, i)).place);
        if (is_passable(f, node, *out_way, true)) return true;
    }
    const pl_type *type = &pl_input(node, first)->type;
    for (int axis = 0; f->frozen.n == 1 && axis < type->rank; axis++) {
        *out_way = route_from(node, first, pl_fix_front_of(f, type, axis));
        if (is_passable(f, node, *out_way, true)) return true;
    }
    return false;
}

static void explain_blockage(pl_fixer *f, const pl_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        int axis = pl_fix_find(f, input).place.axis;
        int track = is_batched(f, input) ? pl_input_track(node, i, axis) : 0;
        if (track < 0)
            pl_fix_refuse(f, "%s axis %d of '%s' (%s), which holds the samples",
                          track == PL_AXIS_MIXED ? "mixes samples: it works along"
                                                 : "does not keep",
                          axis, input->name, pl_type_label(&input->type).text);
    }
    pl_fix_refuse(f, "does not keep the samples apart on one axis of its inputs and outputs");
}

/* Returns an input as the route needs it: with the batch moved or repeated, or left to
 * broadcast. */
static pl_edge *fit_input(pl_fixer *f, pl_node *node, int index, route way) {
    pl_edge *input = pl_input(node, index);
    int axis = pl_input_axis_on(node, index, way.track);
    if (axis < 0) return input;
    if (!is_batched(f, input) && pl_input_broadcasts(node, index)) {
        if (pl_dim_is(input->type.dims[axis], 1)) return input;
        if (pl_dim_same(way.size, f->frozen)) return pl_fix_first(f, input, axis);
    }
    if (!pl_dim_same(input->type.dims[axis], way.size))
        return pl_fix_refuse(f, "pairs the samples with axis %d of '%s', which has another size",
                             axis, input->name);
    return pl_fix_put(f, input, (pl_batch_place){axis, way.inner});
}

/* A Slice that takes the whole of the batch's axis must do so at any size, so its end becomes
 * INT64_MAX. */
static void lengthen_slice(pl_fixer *f, pl_node *node, int axis) {
    enum { ENDS = 2, AXES = 3 };
    int64_t ends[PLAIT_MAX_RANK], axes[PLAIT_MAX_RANK];
    int count = pl_read_int_list(node, "ends", ENDS, ends),
        named = pl_read_int_list(node, "axes", AXES, axes);
    int rank = pl_input(node, 0)->type.rank;
    const pl_edge *given = pl_input(node, ENDS);
    if ((named != 0 && named != count) || (given && given->type.dtype != PLAIT_INT64)) return;
    for (int i = 0; i < count; i++) {
        if (((named ? axes[i] : i) + rank) % rank != axis || ends[i] == INT64_MAX) continue;
        ends[i] = INT64_MAX;
        if (given)
            pl_node_set_input(f->env, node, ENDS, pl_fix_ints(f, 1, ends, count));
        else
            pl_node_set_attr(f->env, node, pl_ints_attr("ends", ends, count));
    }
}

/* Rewrites the inputs in which a node is told the batch's size. */
static void free_parameters(pl_fixer *f, pl_node *node, int axis) {
    enum { RESIZE_SIZES = 3 };
    pl_type y = node->outputs[0]->type;
    if (pl_node_is(node, "Slice")) {
        lengthen_slice(f, node, axis);
    } else if (pl_node_is(node, "Expand")) {
        const pl_type *x = &pl_input(node, 0)->type;
        for (int back = 1; back <= x->rank; back++)
            if (pl_dim_same(x->dims[x->rank - back], y.dims[y.rank - back]))
                y.dims[y.rank - back] = pl_dim_of(1);
        pl_node_set_input(f->env, node, 1, pl_fix_sizes(f, y.dims, y.rank, -1, false));
    } else if (pl_node_is(node, "Resize") && pl_input(node, RESIZE_SIZES) &&
               !pl_attr_find(node, "axes")) {
        pl_node_set_input(f->env, node, RESIZE_SIZES, pl_fix_sizes(f, y.dims, y.rank, axis, false));
    } else if (pl_node_is(node, "AffineGrid")) {
        pl_dim sizes[PLAIT_MAX_RANK] = {y.dims[0], pl_dim_of(1)};
        memcpy(sizes + 2, y.dims + 1, (size_t)(y.rank - 2) * sizeof *sizes);
        pl_node_set_input(f->env, node, 1, pl_fix_sizes(f, sizes, y.rank, 0, false));
    }
}

static void follow_tracks(pl_fixer *f, pl_node *node) {
    route way;
    /* A cut between batches leaves them where they are, which is better than moving them. */
    if (!pl_node_is(node, "Concat") && pl_fix_joins(f, node)) return;
    if (!find_route(f, node, &way)) {
        if (!pl_fix_joins(f, node)) explain_blockage(f, node);
        return;
    }
    bool guessed = true;
    for (int i = 0; i < node->input_count && !pl_failed(f->env); i++) {
        pl_batch_state now = pl_fix_find(f, pl_input(node, i));
        guessed &= !now.batched || now.guessed;
        pl_edge *fitted = fit_input(f, node, i, way);
        if (!pl_failed(f->env)) pl_node_set_input(f->env, node, i, fitted);
    }
    for (int i = 0; i < node->output_count && !pl_failed(f->env); i++) {
        int axis = pl_output_axis_on(node, i, way.track);
        if (axis >= 0) pl_fix_mark(f, node->outputs[i], (pl_batch_place){axis, way.inner}, guessed);
        if (axis >= 0 && i == 0) free_parameters(f, node, axis);
    }
}

static bool is_followable(pl_fixer *f, const pl_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        if (is_batched(f, input) && pl_fix_find(f, input).place.axis >= input->type.rank)
            pl_fix_refuse(f, "takes '%s', whose shape is not known", input->name);
    }
    if (!pl_output(node, 0) && node->output_count == 1) return false;
    if (pl_output(node, 0) && !pl_type_is_ranked(&node->outputs[0]->type))
        pl_fix_refuse(f, "has a result whose shape is not known");
    return !pl_failed(f->env);
}

static void follow_node(pl_fixer *f, pl_node *node) {
    bool touched = false;
    for (int i = 0; i < node->input_count; i++)
        touched |= is_batched(f, pl_input(node, i)) && !(i == 1 && pl_node_is(node, "CastLike"));
    if (pl_fix_control_flow(f, node) || pl_fix_selections(f, node) || !touched ||
        pl_fix_sequences(f, node) || !is_followable(f, node))
        return;
    if (gives_sizes(node)) {
        freeze_shape(f, node);
    } else if (pl_node_is(node, "CastLike")) {
        pl_batch_state now = pl_fix_find(f, pl_input(node, 0));
        pl_fix_mark(f, node->outputs[0], now.place, now.guessed);
    } else if (only_reshapes(node)) {
        if (is_batched(f, pl_input(node, 1)))
            pl_fix_refuse(f, "takes its shape from the samples");
        else if (drops_batch_at_the_end(f, node))
            keep_batch_in_front(f, node);
        else if (!follow_named_axes(f, node))
            follow_reshape(f, node);
    } else if (!pl_fix_indexing(f, node)) {
        follow_tracks(f, node);
    }
}

void pl_fix_nodes(pl_fixer *f, pl_graph *graph, pl_node *first) {
    for (pl_node *node = first, *next; node && !pl_poll(f->env) && !pl_failed(f->env);
         node = next) {
        next = node->next;
        f->at = node;
        follow_node(f, node);
    }
    f->at = graph->results;
}
