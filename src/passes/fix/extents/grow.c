/* Growing a rigid axis that a node pairs with a free one.
 *
 * The nodes that made the value know best what it is at another size, so they are copied, with
 * their own inputs grown in turn. That ends at a node that is told its size, or at a constant. */
#include "ir/clone.h"
#include "ops/core/axes.h"
#include "passes/fix/extents/extents.h"

/* These bound the recursions, which here follow edges. */
enum { DEEPEST_GROWTH = 96, LOOKBACK = 48 };

static bool set_input(pl_stretcher *s, pl_node *node, int input, pl_edge *edge) {
    return edge && !pl_failed(s->f.env) && !pl_node_set_input(s->f.env, node, input, edge);
}

static bool grow_input(pl_stretcher *s, pl_node *node, int input, int axis,
                       const pl_axis_extent *wanted) {
    return set_input(s, node, input, pl_grow_axis(s, pl_input(node, input), axis, wanted));
}

static int64_t frozen_size(const pl_stretcher *s, const pl_node *node, int input, int axis) {
    bool exists = axis >= 0 && axis < pl_input_rank(node, input);
    return exists ? pl_frozen_value(s, pl_input(node, input)->type.dims[axis]) : -1;
}

/* Sets the entry for `axis` in a list of sizes, which lines up with the last axes of the result. */
static bool set_entry(pl_stretcher *s, pl_node *node, int input, int axis,
                      const pl_axis_extent *size) {
    const pl_axis_extent *changes[PLAIT_MAX_RANK] = {0};
    pl_edge *list = pl_input(node, input);
    int64_t count = list ? pl_type_count(&list->type) : -1;
    int64_t entry = axis - node->outputs[0]->type.rank + count;
    if (count <= 0 || count > PLAIT_MAX_RANK) return false;
    if (entry < 0) return true;
    changes[entry] = size;
    return set_input(s, node, input, pl_spell_list(s, list, changes, (int)count));
}

/* By kind of node. Each edits a copy, whose outputs still have their old types. */

static bool grow_expand(pl_stretcher *s, pl_node *node, int axis, const pl_axis_extent *wanted) {
    int from = axis - node->outputs[0]->type.rank + pl_input_rank(node, 0);
    if (frozen_size(s, node, 0, from) <= 1) return set_entry(s, node, 1, axis, wanted);
    bool is_grown = grow_input(s, node, 0, from, wanted);
    for (int i = 0; is_grown && i < pl_input_rank(node, 0); i++)
        if (pl_extent_at(s, pl_input(node, 0), i)->depends && frozen_size(s, node, 0, i) > 1)
            is_grown = set_entry(s, node, 1, i + axis - from, pl_rigid(s, 1));
    return is_grown;
}

static bool grow_tile(pl_stretcher *s, pl_node *node, int axis, const pl_axis_extent *wanted) {
    int64_t size = frozen_size(s, node, 0, axis);
    if (size == 1) return set_entry(s, node, 1, axis, wanted);
    return size == wanted->frozen && grow_input(s, node, 0, axis, wanted);
}

/* The parts grow as the wanted layout has them, unless just one of them was in doubt. */
static bool grow_concat(pl_stretcher *s, pl_node *node, int axis, const pl_axis_extent *wanted) {
    int doubted = -1, doubts = 0;
    for (int i = 0; i < node->input_count; i++) {
        if (frozen_size(s, node, i, axis) < 0) return false;
        if (!pl_open_doubt(pl_extent_at(s, pl_input(node, i), axis))) continue;
        doubted = i;
        doubts++;
    }
    if (doubts == 1 && wanted->kind == PL_EXTENT_ATOM) {
        int64_t others = wanted->frozen - frozen_size(s, node, doubted, axis);
        return grow_input(s, node, doubted, axis, pl_combine(s, PL_EXTENT_SUM, wanted, -others));
    }
    int64_t at = 0;
    for (int i = 0; i < node->input_count; i++) {
        int64_t size = frozen_size(s, node, i, axis);
        const pl_axis_extent *part = pl_extent_between(s, wanted, at, at + size);
        if (!part || !grow_input(s, node, i, axis, part)) return false;
        at += size;
    }
    return true;
}

/* Returns the node's input, grown and reshaped to `extents`. */
static pl_edge *grow_reshape(pl_stretcher *s, const pl_node *node,
                             const pl_axis_extent *const *extents, int rank) {
    const pl_axis_extent *sources[PLAIT_MAX_RANK];
    int64_t shape[PLAIT_MAX_RANK];
    pl_edge *x = pl_input(node, 0);
    int from_rank = pl_input_rank(node, 0);
    for (int axis = 0; axis < from_rank; axis++)
        shape[axis] = frozen_size(s, node, 0, axis);
    if (from_rank < 0 || !pl_regroup(s, extents, rank, shape, from_rank, sources)) return NULL;
    for (int axis = 0; x && axis < from_rank; axis++)
        x = sources[axis]->kind == PL_EXTENT_QUOTIENT && !pl_dependence(s, x->type.dims[axis])
                ? NULL
                : pl_grow_axis(s, x, axis, sources[axis]);
    if (!x) return NULL;
    /* The input may have grown on other axes too, as a mask does. */
    for (int axis = 0; axis < from_rank; axis++)
        sources[axis] = pl_extent_at(s, x, axis);
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = extents[axis]->frozen;
    const pl_axis_extent *results[PLAIT_MAX_RANK];
    if (!pl_regroup(s, sources, from_rank, shape, rank, results)) return NULL;
    for (int axis = 0; axis < rank; axis++)
        if (results[axis]->depends == extents[axis]->depends) results[axis] = extents[axis];
    return pl_spell_reshape(s, x, results, rank);
}

static int count_axes(const pl_edge *x, int64_t size) {
    int count = 0;
    for (int axis = 0; pl_type_is_ranked(&x->type) && axis < x->type.rank; axis++)
        count += pl_dim_is(x->type.dims[axis], size);
    return count;
}

/* Whether a value is computed from one that has more axes of `size` than `count`, as the total of a
 * running sum is. It would then have to change too. */
static bool sums_up(const pl_edge *x, int64_t size, int count, int *budget) {
    if (count_axes(x, size) > count) return true;
    for (int i = 0; x->producer && i < x->producer->input_count && --*budget > 0; i++)
        if (pl_input(x->producer, i) && sums_up(pl_input(x->producer, i), size, count, budget))
            return true;
    return false;
}

/* Whether an operand that does not grow with the others seems to be made from their size. */
static bool is_stale(pl_stretcher *s, const pl_edge *x, int64_t size) {
    return x && pl_facts_of(s, x)->is_constant &&
           (pl_spells_size(x, size) || sums_up(x, size, count_axes(x, size), &(int){LOOKBACK}));
}

/* Whether the node compares a distance with a number. That is the width of a window even if it
 * equals the size, since a test against the size would never fail. */
static bool tests_distance(const pl_node *node) {
    return node->outputs[0]->type.dtype == PLAIT_BOOL &&
           pl_node_is(pl_input(node, 0)->producer, "Abs");
}

static bool grow_on_track(pl_stretcher *s, pl_node *node, int track, const pl_axis_extent *wanted) {
    /* A table that is read by position is as good as cut. */
    if (s->exact_only && pl_node_is(node, "Gather") && pl_input_axis_on(node, 1, track) >= 0 &&
        pl_facts_of(s, pl_input(node, 0))->is_constant)
        return false;
    for (int i = 0; i < node->input_count; i++) {
        int axis = pl_input_axis_on(node, i, track);
        bool is_arithmetic = pl_op_of(node)->flags & PL_OP_ELEMENTWISE;
        if (frozen_size(s, node, i, axis) == wanted->frozen) {
            /* A layer's weights are no table of positions. */
            bool is_layer = !is_arithmetic && pl_inputs_have(pl_op_of(node)->weights, i) &&
                            !pl_op_of(node)->moves &&
                            pl_facts_of(s, pl_input(node, i))->is_constant &&
                            pl_facts_of(s, pl_input(node, 0))->reads_data;
            if (is_layer || !grow_input(s, node, i, axis, wanted)) return false;
        } else if (is_arithmetic && !tests_distance(node) &&
                   is_stale(s, pl_input(node, i), wanted->frozen)) {
            return false;
        }
    }
    return true;
}

static bool edit(pl_stretcher *s, pl_node *node, int output, int axis,
                 const pl_axis_extent *wanted) {
    enum { RESIZE_SIZES = 3 };
    int track = pl_output_track(node, output, axis);
    if (pl_node_is(node, "Expand")) return grow_expand(s, node, axis, wanted);
    if (pl_node_is(node, "Tile")) return grow_tile(s, node, axis, wanted);
    if (pl_node_is(node, "ConstantOfShape")) return set_entry(s, node, 0, axis, wanted);
    if (pl_node_is(node, "Resize"))
        return !pl_attr_find(node, "axes") && set_entry(s, node, RESIZE_SIZES, axis, wanted);
    if (pl_node_is(node, "Slice") && pl_find_listed_axis(node, 3, axis) != PL_UNLISTED)
        return pl_lengthen_slice(s, node, axis, wanted);
    if (pl_node_is(node, "Concat") && track < 0) return grow_concat(s, node, axis, wanted);
    if (track >= 0) return grow_on_track(s, node, track, wanted);
    int shaper = pl_node_is(node, "GatherElements");
    return frozen_size(s, node, shaper, axis) == wanted->frozen &&
           grow_input(s, node, shaper, axis, wanted);
}

static pl_node *copy_node(pl_stretcher *s, const pl_node *node) {
    pl_cloner cloner = {.env = s->f.env};
    pl_graph *graph = s->f.at->graph;
    pl_node *copy = pl_clone_node(&cloner, node, graph, s->f.at == graph->results ? NULL : s->f.at);
    pl_cloner_free(&cloner);
    for (int i = 0; copy && i < copy->output_count; i++)
        if (copy->outputs[i]) copy->outputs[i]->name = "";
    if (copy) copy->name = "";
    return copy;
}

static pl_edge *grow_producer(pl_stretcher *s, pl_edge *x, int axis, const pl_axis_extent *wanted) {
    const pl_node *node = x->producer;
    const pl_axis_extent *extents[PLAIT_MAX_RANK];
    if (!node || node->input_count == 0 || pl_node_subgraph(node, 0) || s->depth > DEEPEST_GROWTH)
        return NULL;
    for (int i = 0; i < x->type.rank; i++)
        extents[i] = i == axis ? wanted : pl_extent_at(s, x, i);
    if (pl_op_of(node)->flags & PL_OP_RESHAPES) return grow_reshape(s, node, extents, x->type.rank);
    pl_node *copy = copy_node(s, node);
    if (!copy) return NULL;
    if (!edit(s, copy, x->index, axis, wanted)) {
        pl_node_remove(copy);
        return NULL;
    }
    /* An input may have grown on other axes too, as a mask does; those are left to the rule. */
    for (int i = 0; i < x->type.rank; i++)
        if (i != axis) extents[i] = NULL;
    pl_pair_axes(s, copy);
    pl_node_move(copy, s->f.at == copy->graph->results ? NULL : s->f.at);
    pl_retype(s, copy, x->index == 0 ? extents : NULL);
    return copy->outputs[x->index];
}

static pl_edge *grow_anew(pl_stretcher *s, pl_edge *x, int axis, const pl_axis_extent *wanted) {
    /* Beside a cache, the nodes may hold its length as a mere number, so the elements come first.
     */
    pl_edge *grown = s->past ? pl_regenerate(s, x, axis, wanted) : NULL;
    if (!grown) grown = grow_producer(s, x, axis, wanted);
    if (!grown && !s->past) grown = pl_regenerate(s, x, axis, wanted);
    if (!grown) grown = pl_cut_table(s, x, axis, wanted);
    if (!grown && pl_edge_is_input(x) && !x->initializer && !x->graph->owner) {
        s->obstacle = (pl_label){""};
        pl_label_printf(&s->obstacle,
                        "it comes from axis %d of input '%s', which must be freed too", axis,
                        x->name);
    }
    return grown;
}

/* Whether positions along the extent run through more than one axis, or one part after another. */
static bool is_composite(const pl_axis_extent *e) {
    int free_parts = 0;
    for (int i = 0; e->kind == PL_EXTENT_SUM && i < e->count; i++)
        if (is_composite(e->parts[i]) || (free_parts > 0 && e->parts[i]->frozen >= 0))
            return true;
        else
            free_parts += e->parts[i]->depends != 0;
    return e->kind == PL_EXTENT_PRODUCT && e->depends;
}

pl_edge *pl_grow_axis(pl_stretcher *s, pl_edge *x, int axis, const pl_axis_extent *wanted) {
    if (pl_failed(s->f.env) || pl_poll(s->f.env)) return NULL;
    if (pl_same_at_any_size(s, x->type.dims[axis], wanted->size)) return x;
    if (pl_dependence(s, x->type.dims[axis]) == wanted->depends) return x;
    bool was_exact = s->exact_only, is_exact = was_exact || is_composite(wanted);
    pl_growth *last = &pl_facts_of(s, x)->growths[axis];
    if (last->wanted && pl_dim_same(last->wanted->size, wanted->size) &&
        last->exact_only == is_exact &&
        (!last->result || pl_graph_contains(last->result->graph, s->f.at->graph)))
        return last->result;
    s->exact_only = is_exact;
    s->depth++;
    pl_edge *grown = grow_anew(s, x, axis, wanted);
    s->depth--;
    s->exact_only = was_exact;
    *last = (pl_growth){wanted, is_exact, pl_failed(s->f.env) ? NULL : grown};
    return last->result;
}

void pl_grow_input(pl_stretcher *s, pl_node *node, int input, int axis,
                   const pl_axis_extent *wanted) {
    pl_edge *x = pl_input(node, input);
    s->obstacle = (pl_label){"what that holds at another size would be a guess"};
    if (!grow_input(s, node, input, axis, wanted))
        pl_fix_refuse(&s->f, "pairs the size %s with axis %d of '%s' (%s), and %s",
                      pl_dim_label(wanted->size).text, axis, x->name, pl_type_label(&x->type).text,
                      s->obstacle.text);
}

/* Pairing the inputs of a node */

/* The extent that the other inputs are to have on the track of this axis. */
static void align_with(pl_stretcher *s, pl_node *node, int input, int axis) {
    enum { PICTURE_RANK = 4 };
    const pl_axis_extent *wanted = pl_extent_at(s, pl_input(node, input), axis);
    int track = pl_input_track(node, input, axis);
    bool was_exact = s->exact_only;
    s->exact_only |= wanted->depends & s->batch_like ||
                     (wanted->depends & s->sides && pl_input_rank(node, input) >= PICTURE_RANK);
    for (int i = 0; i < node->input_count && wanted->frozen > 1; i++) {
        int other = i == input ? -1 : pl_input_axis_on(node, i, track);
        if (frozen_size(s, node, i, other) != wanted->frozen) continue;
        const pl_axis_extent *found = pl_extent_at(s, pl_input(node, i), other);
        if (wanted->depends && !found->depends)
            pl_grow_input(s, node, i, other, wanted);
        else if (found->depends == wanted->depends && !pl_open_doubt(found))
            pl_settle_doubts(wanted);
    }
    s->exact_only = was_exact;
}

void pl_pair_axes(pl_stretcher *s, pl_node *node) {
    int budget = PL_MOST_PARTS; /* Keeps a node with very many inputs from taking square time. */
    for (int i = 0; i < node->input_count && budget > 0 && !pl_failed(s->f.env); i++)
        for (int axis = 0; axis < pl_input_rank(node, i); axis++) {
            if (!pl_facts_of(s, pl_input(node, i))->extents[axis]) continue;
            align_with(s, node, i, axis);
            budget--;
        }
}
