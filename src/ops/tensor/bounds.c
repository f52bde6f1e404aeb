#include "ops/tensor/bounds.h"

#include "ops/core/extremes.h"
#include "ops/core/run.h"
#include "shape/caveat.h"
#include "shape/symbols.h"

/* How many nodes back a column of indices is traced. */
enum { LONGEST_TRACE = 8 };

/* One place in tuples of `depth` indices. Plain indices are tuples of one. */
typedef struct column {
    const pl_edge *tuples;
    int64_t place, depth;
} column;

/* The demands on one input, which are needed only if it has elements. */
typedef struct checker {
    pl_infer *c;
    const pl_type *indices;
    pl_dim count;
} checker;

static bool require_index(pl_algebra *algebra, pl_dim index, pl_dim size) {
    return pl_require_le(algebra, index, pl_dim_affine(algebra, size, 1, -1)) &&
           pl_require_le(algebra, pl_dim_affine(algebra, size, -1, 0), index);
}

/* Demands that there are no indices. An input with a size of 0 is no excuse. */
static bool require_none(pl_algebra *algebra, const pl_type *indices) {
    pl_dim count = pl_dim_of(1);
    for (int axis = 0; axis < indices->rank; axis++)
        if (pl_dim_symbol(indices->dims[axis]) < 0)
            count = pl_dim_mul(algebra, count, indices->dims[axis]);
    return pl_require_le(algebra, count, pl_dim_of(0));
}

/* Reading a column. Each of these returns false if it cannot tell. */

static bool read_constant(column from, pl_extremes *out) {
    const pl_tensor *data = from.tuples->type.data;
    int64_t count = data ? pl_tensor_count(data) : 0, least = INT64_MAX, greatest = INT64_MIN;
    for (int64_t i = from.place; i < count; i += from.depth) {
        least = pl_min(least, pl_tensor_int(data, i));
        greatest = pl_max(greatest, pl_tensor_int(data, i));
    }
    *out = (pl_extremes){pl_dim_of(least), pl_dim_of(greatest)};
    return count > 0;
}

static bool read_extremes(pl_algebra *algebra, column from, pl_extremes *out) {
    if (!pl_extremes_of(algebra, from.tuples, out)) return false;
    if (from.depth == 1) return true;
    pl_type one = from.tuples->type;
    one.dims[one.rank - 1] = pl_dim_of(1);
    if (!pl_extremes_slice(algebra, &one, one.rank - 1, pl_dim_of(from.place), pl_dim_of(1), out))
        return false;
    if (out->is_linear) pl_extremes_complete(algebra, &one, out);
    return true;
}

static int64_t depth_of(const pl_edge *edge) {
    const pl_type *type = edge ? &edge->type : NULL;
    return type && pl_type_is_ranked(type) && type->rank > 0 ? type->dims[type->rank - 1].n : 0;
}

/* Exporters join tuples from a tensor for each axis, and may then cast, reshape or repeat them. */
static bool trace_back(column *at) {
    const pl_node *node = at->tuples->producer;
    if (pl_node_is(node, "Concat")) {
        int rank = at->tuples->type.rank;
        if (pl_axis(pl_attr_int(node, "axis", 0), rank) != rank - 1) return false;
        for (int i = 0; i < node->input_count && (at->depth = depth_of(pl_input(node, i))); i++) {
            at->tuples = pl_input(node, i);
            if (at->place < at->depth) return true;
            at->place -= at->depth;
        }
        return false;
    }
    bool keeps_tuples = node && node->op &&
                        (node->op->flags & PL_OP_RESHAPES || pl_node_is(node, "Expand") ||
                         pl_node_is(node, "Tile") || pl_node_is(node, "Identity") ||
                         (pl_node_is(node, "Cast") && at->tuples->type.dtype == PLAIT_INT64));
    if (!keeps_tuples || depth_of(pl_input(node, 0)) != at->depth) return false;
    at->tuples = pl_input(node, 0);
    return pl_dtype_is_integer(at->tuples->type.dtype);
}

/* Demanding */

static void require_extremes(const checker *k, const pl_extremes *extremes, pl_dim size) {
    pl_algebra *algebra = k->c->algebra;
    if (extremes->assumed) {
        pl_note_index(algebra, extremes->greatest, size);
        return;
    }
    if (pl_prove_lt(algebra, extremes->greatest, size) &&
        pl_prove_le(algebra, pl_dim_of(0), extremes->least))
        return;
    bool may_be_empty = !pl_prove_le(algebra, pl_dim_of(1), k->count);
    if (may_be_empty) pl_assume(algebra, k->count);
    bool high_fits = require_index(algebra, extremes->greatest, size);
    bool fits = high_fits && require_index(algebra, extremes->least, size);
    if (may_be_empty) pl_unassume(algebra);
    if (!fits && !require_none(algebra, k->indices))
        pl_infer_fail(k->c, "index %s is out of range for an axis of size %s",
                      pl_dim_label(high_fits ? extremes->least : extremes->greatest).text,
                      pl_dim_label(size).text);
}

static void require_column(const checker *k, column from, pl_dim size) {
    for (int step = 0; step < LONGEST_TRACE; step++) {
        const pl_type *type = &from.tuples->type;
        pl_extremes extremes;
        if (type->contents && !type->data && !type->extremes) {
            for (int64_t i = from.place; i < pl_type_count(type); i += from.depth) {
                extremes = pl_extremes_uniform(type->contents[i].value, false);
                require_extremes(k, &extremes, size);
            }
            return;
        }
        if (read_constant(from, &extremes) || read_extremes(k->c->algebra, from, &extremes)) {
            require_extremes(k, &extremes, size);
            return;
        }
        if (from.depth == 1 || !trace_back(&from)) return;
    }
}

void pl_infer_index_tuples(pl_infer *c, int input, const pl_dim *sizes, int depth) {
    const pl_type *type = c->in[input];
    if (!c->arena || pl_type_count(type) == 0) return;
    checker k = {c, type, pl_dim_product(c->algebra, type->dims, 0, type->rank)};
    for (int place = 0; place < depth; place++)
        require_column(&k, (column){pl_input(c->node, input), place, depth}, sizes[place]);
}

void pl_infer_indices(pl_infer *c, int input, pl_dim size) {
    pl_infer_index_tuples(c, input, &size, 1);
}
