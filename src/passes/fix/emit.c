/* The nodes that a repair adds. */
#include "base/memory.h"
#include "passes/fix/fixer.h"

#include <stdio.h>

enum { FIRST_OPSET_WITH_EXPAND = 8 };

static const pl_attr NO_ATTR = {0};

pl_batch_state pl_fix_find(const pl_fixer *f, const pl_edge *edge) {
    return edge && (size_t)edge->id < f->table_capacity ? f->table[edge->id] : (pl_batch_state){0};
}

pl_edge *pl_fix_mark(pl_fixer *f, pl_edge *edge, pl_batch_place place, bool guessed) {
    if (edge && !pl_failed(f->env) &&
        !pl_reserve(f->env, &f->table, &f->table_capacity, (size_t)edge->id + 1, sizeof *f->table))
        f->table[edge->id] = (pl_batch_state){true, guessed, place};
    return edge;
}

pl_edge *pl_fix_refuse(pl_fixer *f, const char *format, ...) {
    if (pl_failed(f->env)) return &f->placeholder;
    char why[sizeof(pl_label) * 4];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    const pl_node *node = f->at == f->at->graph->results ? f->at->graph->owner : f->at;
    pl_fail(f->env, PLAIT_INVALID_MODEL, "%s %s", node ? pl_node_label(node).text : "an output",
            why);
    return &f->placeholder;
}

pl_edge *pl_fix_emit(pl_fixer *f, const char *op_type, pl_edges inputs, pl_attr attr) {
    if (pl_failed(f->env)) return &f->placeholder;
    pl_graph *graph = f->at->graph;
    pl_node *node = pl_node_create(f->env, graph, f->at == graph->results ? NULL : f->at, "",
                                   op_type, pl_model_opset(f->model, ""));
    if (!node) return &f->placeholder;
    for (int i = 0; i < inputs.count; i++)
        pl_node_set_input(f->env, node, i, inputs.items[i]);
    if (attr.kind != PL_ATTR_NONE) pl_node_set_attr(f->env, node, attr);
    pl_edge *output = pl_node_add_output(f->env, node, "");
    return output ? output : &f->placeholder;
}

pl_edge *pl_fix_ints(pl_fixer *f, int rank, const int64_t *values, int count) {
    pl_tensor tensor;
    pl_tensor_describe(f->env, PLAIT_INT64, rank, &(int64_t){count}, &tensor);
    tensor.data = (void *)values;
    return pl_fix_emit(f, "Constant", PL_NO_EDGES, pl_tensor_attr("value", &tensor));
}

static pl_edge *one_int(pl_fixer *f, int64_t value) {
    return pl_fix_ints(f, 1, &value, 1);
}

static pl_edge *binary(pl_fixer *f, const char *op_type, pl_edge *a, pl_edge *b) {
    return pl_fix_emit(f, op_type, PL_EDGES(a, b), NO_ATTR);
}

pl_edge *pl_fix_size_of(pl_fixer *f, pl_edge *tensor, int axis) {
    pl_edge *shape = pl_fix_emit(f, "Shape", PL_EDGES(tensor), NO_ATTR);
    return binary(f, "Gather", shape, one_int(f, axis));
}

pl_edge *pl_fix_first(pl_fixer *f, pl_edge *x, int axis) {
    return pl_fix_emit(f, "Gather", PL_EDGES(x, one_int(f, 0)), pl_int_attr("axis", axis));
}

/* Sizes */

/* Reads a symbolic size from a value that has it as an element or as a size; or gives NULL. */
static pl_edge *read_size_from(pl_fixer *f, pl_edge *source, pl_dim size) {
    if (!source || !pl_type_is_ranked(&source->type)) return NULL;
    const pl_type *type = &source->type;
    bool is_shape = type->contents && type->dtype == PLAIT_INT64 && type->rank == 1;
    for (int i = 0; is_shape && i < type->dims[0].n; i++)
        if (pl_dim_same(type->contents[i].value, size))
            return binary(f, "Gather", source, one_int(f, i));
    pl_batch_state batch = pl_fix_find(f, source);
    for (int axis = 0; axis < type->rank; axis++) {
        if (!pl_dim_same(type->dims[axis], size)) continue;
        pl_edge *now = pl_fix_size_of(f, source, axis);
        if (!batch.batched || batch.place.axis != axis) return now;
        return binary(f, "Div", binary(f, "Mul", now, one_int(f, f->frozen.n)), f->size);
    }
    return NULL;
}

/* These two emit a size as an int64 vector: as it is in the frozen model, and scaled to the real
 * batch. They return NULL if it is a formula that no value at hand has. */
static pl_edge *frozen_size(pl_fixer *f, pl_dim size) {
    if (!size.expr) return one_int(f, size.n);
    const pl_graph *graph = f->model->graph;
    pl_edge *found = NULL;
    for (int i = 0; !found && i < graph->input_count; i++)
        found = read_size_from(f, graph->inputs[i], size);
    for (int i = f->at->input_count - 1; !found && i >= 0; i--)
        found = read_size_from(f, pl_input(f->at, i), size);
    return found;
}

static pl_edge *growing_size(pl_fixer *f, pl_dim size) {
    if (pl_dim_same(size, f->frozen)) return f->size;
    pl_edge *frozen = frozen_size(f, size);
    if (!frozen) return NULL;
    pl_edge *product = binary(f, "Mul", frozen, f->size);
    return f->frozen.n == 1 ? product : binary(f, "Div", product, one_int(f, f->frozen.n));
}

pl_edge *pl_fix_sizes(pl_fixer *f, const pl_dim *dims, int rank, int axis, bool may_infer) {
    int64_t numbers[PLAIT_MAX_RANK + 1];
    bool constant = axis < 0 || may_infer;
    for (int i = 0; i < rank; i++) {
        numbers[i] = i == axis ? -1 : dims[i].n;
        constant &= i == axis || (!dims[i].expr && (axis < 0 || dims[i].n > 0));
    }
    if (constant) return pl_fix_ints(f, 1, numbers, rank);

    pl_edge *parts[PLAIT_MAX_RANK + 1];
    for (int i = 0; i < rank; i++) {
        parts[i] = i == axis ? growing_size(f, dims[i]) : frozen_size(f, dims[i]);
        if (parts[i]) continue;
        if (!may_infer)
            return pl_fix_refuse(f, "needs the size %s, which no value at hand has",
                                 pl_dim_label(dims[i]).text);
        parts[i] = one_int(f, -1);
        may_infer = false;
    }
    return pl_fix_emit(f, "Concat", (pl_edges){parts, rank}, pl_int_attr("axis", 0));
}

/* Tensors */

static pl_edge *give_type(pl_fixer *f, pl_edge *edge, const pl_type *type, pl_batch_place place) {
    if (pl_failed(f->env)) return &f->placeholder;
    edge->type = pl_type_tensor(type->dtype, type->rank, type->dims);
    return place.axis < 0 ? edge : pl_fix_mark(f, edge, place, false);
}

pl_edge *pl_fix_reshape(pl_fixer *f, pl_edge *x, const pl_type *type, pl_batch_place place) {
    pl_edge *target = pl_fix_sizes(f, type->dims, type->rank, place.axis, true);
    return give_type(f, binary(f, "Reshape", x, target), type, place);
}

/* The tensor as [what is ahead of the batch, the batch, what is behind it]. */
static pl_type in_three_parts(pl_fixer *f, const pl_type *type, pl_batch_place place) {
    pl_algebra *algebra = &f->algebra;
    pl_dim outer = pl_dim_floor_div(algebra, type->dims[place.axis],
                                    pl_dim_mul(algebra, place.inner, f->frozen));
    pl_dim dims[] = {pl_dim_mul(algebra, pl_dim_product(algebra, type->dims, 0, place.axis), outer),
                     f->frozen, pl_place_stride(algebra, type, place)};
    return pl_type_tensor(type->dtype, PL_COUNT(dims), dims);
}

/* Gives every sample a copy of a value that has no batch. */
static pl_edge *repeat(pl_fixer *f, pl_edge *x, pl_batch_place place) {
    const pl_type *type = &x->type;
    bool has_own_axis = pl_dim_same(type->dims[place.axis], f->frozen);
    if (!has_own_axis && !pl_dim_same(type->dims[place.axis], place.inner)) {
        pl_type parts = in_three_parts(f, type, place);
        pl_edge *split = pl_fix_reshape(f, x, &parts, (pl_batch_place){-1});
        if (pl_failed(f->env)) return split;
        return pl_fix_reshape(f, repeat(f, split, (pl_batch_place){1, pl_dim_of(1)}), type, place);
    }
    pl_dim counts[PLAIT_MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++)
        counts[axis] = axis == place.axis ? f->frozen : pl_dim_of(1);
    pl_edge *sample = f->frozen.n == 1 ? x : pl_fix_first(f, x, place.axis);
    bool can_expand = has_own_axis && pl_model_opset(f->model, "") >= FIRST_OPSET_WITH_EXPAND;
    pl_edge *sizes = pl_fix_sizes(f, counts, type->rank, place.axis, false);
    return give_type(f, binary(f, can_expand ? "Expand" : "Tile", sample, sizes), type, place);
}

static pl_edge *swap_first_axes(pl_fixer *f, pl_edge *x) {
    return pl_fix_emit(f, "Transpose", PL_EDGES(x), pl_ints_attr("perm", (int64_t[]){1, 0, 2}, 3));
}

/* Brings the batch to the front, and from there to its new place. */
static pl_edge *move(pl_fixer *f, pl_edge *x, pl_batch_place from, pl_batch_place to) {
    pl_type old = in_three_parts(f, &x->type, from), new = in_three_parts(f, &x->type, to);
    pl_edge *moved = x;
    if (!pl_dim_same(old.dims[2], new.dims[2])) {
        if (!pl_dim_is(old.dims[0], 1))
            moved = swap_first_axes(
                f, pl_fix_reshape(f, moved, &old, (pl_batch_place){1, pl_dim_of(1)}));
        pl_type fronted =
            pl_type_tensor(old.dtype, 3, (pl_dim[]){f->frozen, new.dims[0], new.dims[2]});
        if (!pl_dim_is(new.dims[0], 1))
            moved = swap_first_axes(
                f, pl_fix_reshape(f, moved, &fronted, (pl_batch_place){0, pl_dim_of(1)}));
    }
    return pl_fix_reshape(f, moved, &x->type, to);
}

pl_edge *pl_fix_put(pl_fixer *f, pl_edge *x, pl_batch_place place) {
    pl_batch_state now = pl_fix_find(f, x);
    if (pl_failed(f->env)) return &f->placeholder;
    if (now.batched && now.place.axis == place.axis && pl_dim_same(now.place.inner, place.inner))
        return x;
    if (!pl_type_is_ranked(&x->type) || place.axis >= x->type.rank)
        return pl_fix_refuse(f, "needs a batch in '%s', whose shape is not known", x->name);
    if (!now.batched) return repeat(f, x, place);
    if (f->frozen.n == 1) return move(f, x, now.place, place);
    return pl_fix_refuse(f, "needs the batch on another axis of '%s'", x->name);
}
