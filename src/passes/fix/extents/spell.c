/* Emitting typed nodes, and the arithmetic that computes a size at run time. */
#include "base/convert.h"
#include "passes/fix/extents/extents.h"

static const pl_attr NO_ATTR = {0};

static pl_edge *typed(pl_stretcher *s, pl_edge *edge, const pl_axis_extent *const *extents) {
    if (!pl_failed(s->f.env)) pl_retype(s, edge->producer, extents);
    return pl_failed(s->f.env) ? &s->f.placeholder : edge;
}

pl_edge *pl_spell(pl_stretcher *s, const char *op_type, pl_edges inputs, pl_attr attr) {
    return typed(s, pl_fix_emit(&s->f, op_type, inputs, attr), NULL);
}

pl_edge *pl_spell2(pl_stretcher *s, const char *op_type, pl_edge *a, pl_edge *b) {
    return pl_spell(s, op_type, PL_EDGES(a, b), NO_ATTR);
}

pl_edge *pl_spell_tensor(pl_stretcher *s, const pl_tensor *tensor) {
    return pl_spell(s, "Constant", PL_NO_EDGES, pl_tensor_attr("value", tensor));
}

pl_edge *pl_spell_ints(pl_stretcher *s, const int64_t *values, int count) {
    return typed(s, pl_fix_ints(&s->f, 1, values, count), NULL);
}

pl_edge *pl_spell_scalar(pl_stretcher *s, plait_dtype dtype, double value) {
    int64_t element = 0;
    if (pl_failed(s->f.env)) return &s->f.placeholder;
    pl_convert(&element, dtype, &value, PLAIT_FLOAT64, 1);
    return pl_spell_tensor(s, &(pl_tensor){.dtype = dtype, .data = &element});
}

pl_edge *pl_spell_cast(pl_stretcher *s, pl_edge *x, plait_dtype dtype) {
    return x->type.dtype == dtype ? x : pl_spell(s, "Cast", PL_EDGES(x), pl_int_attr("to", dtype));
}

/* Sizes */

/* An atom is read right after its source, where every later node can see it. */
static pl_edge *read_atom(pl_stretcher *s, const pl_axis_extent *e) {
    if (e->value) return e->value;
    const pl_graph *graph = e->source->graph;
    pl_node *resume = s->f.at;
    pl_node *next = e->source->producer ? e->source->producer->next : graph->first;
    s->f.at = next ? next : graph->results;
    pl_edge *shape = pl_spell(s, "Shape", PL_EDGES(e->source), NO_ATTR);
    pl_edge *value = pl_spell2(s, "Gather", shape, pl_spell_ints(s, &(int64_t){e->axis}, 1));
    s->f.at = resume;
    return ((pl_axis_extent *)e)->value = value;
}

pl_edge *pl_spell_size(pl_stretcher *s, const pl_axis_extent *e) {
    static const char *const operators[] = {
        [PL_EXTENT_PRODUCT] = "Mul", [PL_EXTENT_SUM] = "Add", [PL_EXTENT_QUOTIENT] = "Div"};
    if (pl_dim_is_concrete(e->size)) return pl_spell_ints(s, &e->size.n, 1);
    if (e->kind == PL_EXTENT_ATOM) return read_atom(s, e);
    pl_edge *value = pl_spell_size(s, e->parts[0]);
    for (int i = 1; i < e->count; i++)
        value = pl_spell2(s, operators[e->kind], value, pl_spell_size(s, e->parts[i]));
    return value;
}

pl_edge *pl_spell_count(pl_stretcher *s, const pl_axis_extent *e, plait_dtype dtype) {
    pl_edge *size = pl_spell_size(s, e);
    return pl_spell_cast(s, pl_spell2(s, "Gather", size, pl_spell_scalar(s, PLAIT_INT64, 0)),
                         dtype);
}

/* Lists */

int pl_read_size_list(const pl_edge *list, pl_dim out_sizes[PLAIT_MAX_RANK]) {
    const pl_type *type = list ? &list->type : NULL;
    int64_t count = type && type->kind == PL_TYPE_TENSOR ? pl_type_count(type) : -1;
    if (count < 0 || count > PLAIT_MAX_RANK || !pl_dtype_is_integer(type->dtype) ||
        (count > 0 && !type->data && !type->contents))
        return -1;
    for (int i = 0; i < count; i++)
        out_sizes[i] =
            type->data ? pl_dim_of(pl_tensor_int(type->data, i)) : type->contents[i].value;
    return (int)count;
}

int pl_read_size_operand(const pl_node *node, const char *name, int input,
                         pl_dim out_sizes[PLAIT_MAX_RANK]) {
    pl_ints listed = pl_attr_ints(node, name);
    if (pl_input(node, input)) return pl_read_size_list(pl_input(node, input), out_sizes);
    for (int i = 0; i < listed.count && i < PLAIT_MAX_RANK; i++)
        out_sizes[i] = pl_dim_of(listed.items[i]);
    return (int)pl_min(listed.count, PLAIT_MAX_RANK);
}

pl_edge *pl_spell_list(pl_stretcher *s, pl_edge *list, const pl_axis_extent *const *changes,
                       int count) {
    pl_dim old[PLAIT_MAX_RANK];
    pl_edge *parts[PL_MOST_PARTS];
    int64_t numbers[PL_MOST_PARTS];
    bool is_known = pl_read_size_list(list, old) == count;
    int part_count = 0, pending = 0;
    pl_edge *wide = list ? pl_spell_cast(s, list, PLAIT_INT64) : NULL;
    for (int i = 0; i < count; i++) {
        const pl_dim *size = changes[i] ? &changes[i]->size : is_known ? &old[i] : NULL;
        if (size && pl_dim_is_concrete(*size)) {
            numbers[pending++] = size->n;
            continue;
        }
        if (pending) parts[part_count++] = pl_spell_ints(s, numbers, pending);
        pending = 0;
        parts[part_count++] =
            changes[i] ? pl_spell_size(s, changes[i])
                       : pl_spell2(s, "Gather", wide, pl_spell_ints(s, &(int64_t){i}, 1));
    }
    if (pending || count == 0) parts[part_count++] = pl_spell_ints(s, numbers, pending);
    pl_edge *whole = part_count == 1 ? parts[0]
                                     : pl_spell(s, "Concat", (pl_edges){parts, part_count},
                                                pl_int_attr("axis", 0));
    return list ? pl_spell_cast(s, whole, list->type.dtype) : whole;
}

pl_edge *pl_spell_target(pl_stretcher *s, pl_edge *x, const pl_axis_extent *const *extents,
                         int rank) {
    const pl_axis_extent *entries[PLAIT_MAX_RANK];
    int formulas = 0;
    for (int axis = 0; axis < rank; axis++)
        formulas += !pl_dim_is_concrete(extents[axis]->size);
    /* A dynamic size that the graph forces to 1 is in no extent, and a -1 would swallow it. */
    for (int axis = 0; axis < x->type.rank; axis++)
        formulas += x->type.dims[axis].expr && pl_frozen_value(s, x->type.dims[axis]) == 1;
    for (int axis = 0; axis < rank; axis++) {
        pl_dim size = extents[axis]->size;
        entries[axis] = extents[axis];
        if (pl_dim_is_concrete(size)) continue;
        if (axis < x->type.rank && pl_same_at_any_size(s, x->type.dims[axis], size))
            entries[axis] = pl_rigid(s, 0);
        else if (formulas == 1)
            entries[axis] = pl_rigid(s, -1);
    }
    return pl_spell_list(s, NULL, entries, rank);
}

pl_edge *pl_spell_reshape(pl_stretcher *s, pl_edge *x, const pl_axis_extent *const *extents,
                          int rank) {
    pl_edge *target = pl_spell_target(s, x, extents, rank);
    return typed(s, pl_fix_emit(&s->f, "Reshape", PL_EDGES(x, target), NO_ATTR), extents);
}

pl_edge *pl_spell_positions(pl_stretcher *s, const pl_axis_extent *e, int axis, int rank) {
    enum { FIRST_OPSET_WITH_RANGE = 11 };
    const pl_axis_extent *extents[PLAIT_MAX_RANK];
    if (pl_model_opset(s->f.model, "") < FIRST_OPSET_WITH_RANGE)
        return pl_fix_refuse(&s->f,
                             "needs positions at any size, which takes the Range of opset 11");
    for (int i = 0; i < rank; i++)
        extents[i] = i == axis ? e : pl_rigid(s, 1);
    pl_edge *zero = pl_spell_scalar(s, PLAIT_INT64, 0), *count = pl_spell_count(s, e, PLAIT_INT64);
    pl_edge *one = pl_spell_scalar(s, PLAIT_INT64, 1);
    pl_edge *range = typed(s, pl_fix_emit(&s->f, "Range", PL_EDGES(zero, count, one), NO_ATTR), &e);
    pl_facts_of(s, range)->holds_positions = true;
    return rank == 1 ? range : pl_spell_reshape(s, range, extents, rank);
}
