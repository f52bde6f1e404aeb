/* Gives attention its operands in the forms that its forward kernel is quickest on. */
#include "ops/fused/attention.h"
#include "passes/caches.h"
#include "passes/lower.h"
#include "passes/pattern.h"
#include "passes/recognise/batch_axes.h"
#include "passes/recognise/key_bound.h"

#include <math.h>

/* Keys and values of 16 bits */

static bool widens_halves(const pl_edge *x) {
    const pl_node *cast = pl_made_by(x, "Cast");
    return cast && x->type.dtype == PLAIT_FLOAT32 &&
           pl_dtype_in(pl_input(cast, 0)->type.dtype, PL_HALVES);
}

static pl_edge *view_again(pl_env *env, pl_node *view, pl_edge *x) {
    enum { MOST_INPUTS = 8 };
    /* Two swaps of the last axes, which the Cast kept apart, would hide a repetition of heads. */
    const pl_node *earlier = pl_made_by(x, "Transpose");
    if (earlier && pl_node_is(view, "Transpose") && pl_is_transpose_of(x, pl_input(earlier, 0)) &&
        pl_is_transpose_of(pl_output(view, 0), pl_input(view, 0)))
        return pl_input(earlier, 0);
    pl_edge *in[MOST_INPUTS] = {x};
    for (int i = 1; i < MOST_INPUTS; i++)
        in[i] = pl_input(view, i);
    pl_builder b = pl_builder_before(env, view);
    pl_edge *narrow = pl_emit(&b, view->op_type, (pl_edges){in, MOST_INPUTS}, pl_attrs_of(view));
    if (pl_failed(env)) return NULL;
    /* Other nodes' types name these sizes, where typing again would give new unknowns. */
    narrow->type = pl_type_without_elements(&pl_output(view, 0)->type);
    narrow->type.dtype = x->type.dtype;
    return narrow;
}

/* A Shape node would keep the Cast alive. */
static void move_shape_readers(pl_env *env, const pl_edge *wide, pl_edge *narrow) {
    for (pl_use *use = wide->uses, *next; use; use = next) {
        next = use->next;
        if (pl_node_is(use->node, "Shape")) pl_node_set_input(env, use->node, 0, narrow);
    }
}

/* `x` as it is before a Cast to float32, through any views of that; NULL if there is no such Cast.
 */
static pl_edge *before_widening(pl_env *env, pl_edge *x, int views_left) {
    pl_edge *narrow = widens_halves(x) ? pl_input(x->producer, 0) : NULL;
    if (!narrow && views_left > 0 && pl_is_view_of_first(x->producer)) {
        pl_edge *source = before_widening(env, pl_input(x->producer, 0), views_left - 1);
        narrow = source ? view_again(env, x->producer, source) : NULL;
    }
    if (narrow) move_shape_readers(env, x, narrow);
    return narrow;
}

static void read_halves(pl_env *env, pl_node *node) {
    for (int i = PL_ATTENTION_KEYS; i <= PL_ATTENTION_VALUES; i++) {
        pl_edge *narrow = before_widening(env, pl_input(node, i), PL_MOST_CACHE_VIEWS);
        if (narrow) pl_node_set_input(env, node, i, narrow);
    }
}

/* Queries, keys and values from one tensor */

/* `qkv[0]` is exported as a Gather, which would copy what a Slice only views. */
static void view_selections(pl_env *env, pl_node *node) {
    for (int i = PL_ATTENTION_QUERIES; i <= PL_ATTENTION_VALUES; i++) {
        pl_node *gather = pl_made_by(pl_input(node, i), "Gather");
        const pl_tensor *index = gather ? pl_constant(pl_input(gather, 1)) : NULL;
        if (!index || index->rank != 0) continue;
        pl_edge *all = pl_input(gather, 0);
        int64_t axis = pl_attr_int(gather, "axis", 0), at = pl_tensor_int(index, 0);
        pl_dim size = all->type.dims[axis < 0 ? axis + all->type.rank : axis];
        if (!pl_dim_is_concrete(size) || at < 0 || at >= size.n) continue;
        pl_builder b = pl_builder_before(env, gather);
        pl_fuse_replace(env, gather->outputs[0],
                        pl_squeeze(&b, pl_slice(&b, all, axis, at, at + 1), PL_INTS(axis)));
    }
}

/* Bounds */

/* How many of a row's elements are not `hidden`, if they all come first; or else -1. */
static int64_t leading_visible(const pl_tensor *condition, int64_t row, bool hidden) {
    int64_t keys = condition->dims[condition->rank - 1], visible = 0;
    const uint8_t *marks = pl_tensor_at(condition, row * keys);
    for (int64_t key = 0; key < keys; key++) {
        if ((marks[key * condition->strides[condition->rank - 1]] != 0) == hidden) continue;
        if (visible++ < key) return -1;
    }
    return visible;
}

/* At fixed sizes, causality is folded into a constant condition. That is a limit again. */
static void find_limit(pl_env *env, pl_node *node) {
    const pl_tensor *condition = pl_constant(pl_input(node, PL_ATTENTION_CONDITION));
    pl_dim keys = pl_size_from_end(pl_input(node, PL_ATTENTION_KEYS), 1);
    if (!condition || condition->rank == 0 || pl_tensor_count(condition) == 0 ||
        !pl_dim_is(keys, condition->dims[condition->rank - 1]) ||
        pl_input(node, PL_ATTENTION_LIMIT) || pl_attr_float(node, "fill", 0) != -INFINITY)
        return;
    pl_tensor shape = pl_tensor_slice(condition, condition->rank - 1, 0, 1), limits;
    if (pl_tensor_create(env, PLAIT_INT64, shape.rank, shape.dims, &limits)) return;
    bool hidden = pl_attr_int(node, "fill_when", 0) != 0, is_limit = true;
    for (int64_t row = 0, *each = limits.data; row < pl_tensor_count(&limits) && is_limit; row++)
        is_limit = (each[row] = leading_visible(condition, row, hidden)) >= 0;
    pl_builder b = pl_builder_before(env, node);
    pl_edge *limit = is_limit ? pl_emit_tensor(&b, &limits) : NULL;
    pl_tensor_release(&limits);
    if (!limit || pl_failed(env) || pl_node_set_input(env, node, PL_ATTENTION_LIMIT, limit)) return;
    pl_node_set_input(env, node, PL_ATTENTION_CONDITION, NULL);
}

/* A mask of Where(position < start, -inf, rest) is a window, and the mask `rest`. */
static void find_window(pl_env *env, pl_node *node) {
    pl_edge *too_old = NULL, *rest = NULL;
    if (pl_input(node, PL_ATTENTION_START) ||
        !pl_matches(pl_input(node, PL_ATTENTION_MASK),
                    PL_NODE("Where", PL_VALUE(too_old), PL_NUMBER(-INFINITY), PL_VALUE(rest))))
        return;
    pl_dim keys = pl_size_from_end(pl_input(node, PL_ATTENTION_KEYS), 1);
    pl_edge *start = pl_key_bound_of(env, too_old, keys);
    if (!start || pl_node_set_input(env, node, PL_ATTENTION_START, start)) return;
    pl_node_set_input(env, node, PL_ATTENTION_MASK, pl_scalar_is(rest, 0) ? NULL : rest);
}

/* A layer that borrows another's cache would otherwise copy it. */
static void drop_unused_presents(pl_node *node) {
    for (int i = 0; node->op->continues && i < node->output_count; i++) {
        pl_edge *present = pl_output(node, i);
        if (present && !present->uses && node->op->continues(node, i).attends)
            pl_edge_make_absent(present);
    }
}

static void lower_attention(pl_env *env, pl_node *node) {
    drop_unused_presents(node);
    if (!pl_is_fused(node, "Attention")) return;
    read_halves(env, node);
    view_selections(env, node);
    find_limit(env, node);
    find_window(env, node);
}

plait_status pl_lower_attention(pl_env *env, pl_model *model) {
    return pl_fuse_each(env, model, lower_attention);
}
