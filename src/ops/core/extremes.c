#include "ops/core/extremes.h"

#include "ops/core/contents.h"
#include "shape/symbols.h"

#include <math.h>
#include <string.h>

/* A constant is searched at each use, so only up to this size. */
enum { MOST_SEARCHED_ELEMENTS = 1 << 14 };

/* Past this, float32 skips whole numbers. */
static const double LARGEST_WHOLE_FLOAT = 0x1p24;

static bool is_followed(const pl_type *type) {
    return pl_type_is_ranked(type) && pl_dtype_in(type->dtype, PL_FOLLOWED_TYPES);
}

static pl_axes long_axes(const pl_type *type) {
    pl_axes axes = 0;
    for (int axis = 0; axis < type->rank; axis++)
        if (!pl_dim_is(type->dims[axis], 1)) axes |= 1u << axis;
    return axes;
}

pl_extremes pl_extremes_between(const pl_type *type, pl_dim least, pl_dim greatest, bool assumed) {
    if (pl_dim_same(least, greatest)) return pl_extremes_uniform(least, assumed);
    return (pl_extremes){least, greatest, assumed, long_axes(type)};
}

pl_dim pl_any_element(pl_algebra *algebra, const pl_type *type) {
    const pl_extremes *known = type->extremes;
    return known && !known->assumed && pl_extremes_are_uniform(known)
               ? known->first
               : pl_dim_unknown_signed(algebra);
}

bool pl_extremes_exclude_zero(pl_algebra *algebra, const pl_extremes *a) {
    return pl_prove_le(algebra, pl_dim_of(1), a->least) ||
           pl_prove_le(algebra, a->greatest, pl_dim_of(-1));
}

void pl_extremes_complete(pl_algebra *algebra, const pl_type *type, pl_extremes *linear) {
    pl_dim zero = pl_dim_of(0);
    linear->is_linear = true;
    linear->least = linear->greatest = linear->first;
    linear->varying = 0;
    for (int axis = 0; axis < PLAIT_MAX_RANK; axis++) {
        pl_dim *step = &linear->steps[axis];
        if (axis >= type->rank || pl_dim_is(type->dims[axis], 1)) *step = zero;
        if (pl_dim_is(*step, 0)) continue;
        linear->varying |= 1u << axis;
        pl_dim last = pl_dim_affine(algebra, type->dims[axis], 1, -1);
        pl_dim down = pl_dim_mul(algebra, last, pl_dim_min(algebra, *step, zero));
        pl_dim up = pl_dim_mul(algebra, last, pl_dim_max(algebra, *step, zero));
        linear->least = pl_dim_add(algebra, linear->least, down);
        linear->greatest = pl_dim_add(algebra, linear->greatest, up);
    }
}

/* Constants and formulas */

/* Whether a constant is linear, with the steps that the neighbours of its first element show. */
static bool find_steps(const pl_tensor *data, int64_t count, int64_t *out_steps) {
    int64_t first = pl_tensor_int(data, 0), expected = first, position[PLAIT_MAX_RANK] = {0};
    for (int64_t axis = data->rank - 1, stride = 1; axis >= 0; stride *= data->dims[axis--])
        out_steps[axis] = data->dims[axis] > 1 ? pl_tensor_int(data, stride) - first : 0;
    for (int64_t i = 0; i < count; i++) {
        if (pl_tensor_int(data, i) != expected) return false;
        for (int axis = data->rank - 1; axis >= 0; axis--) {
            expected += out_steps[axis];
            if (++position[axis] < data->dims[axis]) break;
            expected -= out_steps[axis] * data->dims[axis];
            position[axis] = 0;
        }
    }
    return true;
}

static bool is_whole(const pl_tensor *data, int64_t index) {
    if (!pl_dtype_is_float(data->dtype)) return true;
    double value = pl_tensor_float(data, index);
    return value == floor(value) && fabs(value) <= LARGEST_WHOLE_FLOAT;
}

static bool search_constant(const pl_type *type, pl_extremes *out) {
    int64_t count = pl_type_count(type), least = INT64_MAX, greatest = INT64_MIN;
    for (int64_t i = 0; i < count; i++) {
        if (!is_whole(type->data, i)) return false;
        least = pl_min(least, pl_tensor_int(type->data, i));
        greatest = pl_max(greatest, pl_tensor_int(type->data, i));
    }
    *out = pl_extremes_between(type, pl_dim_of(least), pl_dim_of(greatest), false);
    int64_t steps[PLAIT_MAX_RANK];
    if (out->is_linear || least < INT32_MIN || greatest > INT32_MAX ||
        !find_steps(type->data, count, steps))
        return true;
    out->is_linear = true;
    out->first = pl_dim_of(pl_tensor_int(type->data, 0));
    for (int axis = 0; axis < type->rank; axis++) {
        out->steps[axis] = pl_dim_of(steps[axis]);
        if (steps[axis] == 0) out->varying &= ~(1u << axis);
    }
    return true;
}

static bool search_contents(pl_algebra *algebra, const pl_type *type, pl_extremes *out) {
    pl_dim least = type->contents[0].value, greatest = least;
    for (int64_t i = 0, count = pl_type_count(type); i < count; i++) {
        pl_element element = type->contents[i];
        if (element.denominator != 1 || (count > 1 && !pl_dim_is_static(element.value)))
            return false;
        least = pl_dim_min(algebra, least, element.value);
        greatest = pl_dim_max(algebra, greatest, element.value);
    }
    *out = pl_extremes_between(type, least, greatest, false);
    return true;
}

/* The usual data. Only its name tells what an input is for. */

static bool is_input_called(const pl_edge *edge, const char *word) {
    if (!pl_edge_is_input(edge) || edge->graph->owner || edge->type.rank < 1) return false;
    const char *found = strstr(edge->name, word), *after = found ? found + strlen(word) : NULL;
    return found && !(*after >= 'a' && *after <= 'z');
}

static bool is_mask(const pl_edge *edge) {
    return is_input_called(edge, "mask");
}

static bool is_positions(const pl_edge *edge) {
    return is_input_called(edge, "position_ids") && pl_dtype_is_integer(edge->type.dtype);
}

/* A decoder's mask covers the cached tokens as well as the new ones, which are the last. */
static pl_extremes usual_positions(pl_algebra *algebra, const pl_edge *edge) {
    enum { MOST_SEARCHED_INPUTS = 256 };
    int last = edge->type.rank - 1;
    pl_dim length = edge->type.dims[last], total = length;
    for (int i = (int)pl_min(edge->graph->input_count, MOST_SEARCHED_INPUTS) - 1; i >= 0; i--) {
        const pl_edge *other = edge->graph->inputs[i];
        if (is_mask(other) && strncmp(other->name, "encoder", strlen("encoder")) != 0)
            total = other->type.dims[other->type.rank - 1];
    }
    pl_extremes positions = {.assumed = true, .first = pl_dim_sub(algebra, total, length)};
    positions.steps[last] = pl_dim_of(1);
    pl_extremes_complete(algebra, &edge->type, &positions);
    return positions;
}

/* Reading and writing */

bool pl_extremes_may_be_known(const pl_edge *edge) {
    const pl_type *type = &edge->type;
    if (!is_followed(type)) return false;
    if (!type->data && !type->contents)
        return type->extremes || is_mask(edge) || is_positions(edge);
    int64_t count = pl_type_count(type);
    return count > 0 && count <= MOST_SEARCHED_ELEMENTS;
}

bool pl_extremes_of(pl_algebra *algebra, const pl_edge *edge, pl_extremes *out_extremes) {
    const pl_type *type = &edge->type;
    if (!pl_extremes_may_be_known(edge)) return false;
    if (type->data) return search_constant(type, out_extremes);
    if (type->extremes)
        *out_extremes = *type->extremes;
    else if (type->contents)
        return search_contents(algebra, type, out_extremes);
    else if (is_positions(edge))
        *out_extremes = usual_positions(algebra, edge);
    else
        *out_extremes = pl_extremes_uniform(pl_dim_of(1), true);
    return true;
}

bool pl_extremes_read(pl_infer *c, int input, pl_extremes *out_extremes) {
    const pl_edge *edge = c->arena ? pl_input(c->node, input) : NULL;
    return edge && pl_extremes_of(c->algebra, edge, out_extremes);
}

bool pl_extremes_read_broadcast(pl_infer *c, int input, pl_extremes *out_extremes) {
    const pl_type *x = c->in[input], *y = &c->out[0];
    pl_extremes own;
    if (!pl_extremes_read(c, input, &own)) return false;
    *out_extremes = own;
    if (!own.varying) return true;
    int shift = y->rank - x->rank;
    if (shift < 0) return false;
    out_extremes->varying <<= shift;
    for (int axis = 0; axis < y->rank; axis++) {
        out_extremes->steps[axis] = axis < shift ? pl_dim_of(0) : own.steps[axis - shift];
        /* A size that is written differently may be a 1 that is stretched. */
        if (out_extremes->varying >> axis & 1)
            out_extremes->is_linear &=
                pl_prove_eq(c->algebra, x->dims[axis - shift], y->dims[axis]);
    }
    return true;
}

bool pl_wants_extremes(const pl_infer *c) {
    bool wanted = !c->out[0].contents;
    for (int i = 0; i < c->in_count; i++)
        wanted |= c->in[i] && (c->in[i]->extremes || is_mask(pl_input(c->node, i)) ||
                               is_positions(pl_input(c->node, i)));
    return wanted && is_followed(&c->out[0]);
}

static bool is_too_large_for(plait_dtype dtype, pl_dim value) {
    double largest = pl_dtype_is_float(dtype) ? LARGEST_WHOLE_FLOAT : INT32_MAX;
    return dtype != PLAIT_INT64 && !value.expr && fabs((double)value.n) > largest;
}

void pl_extremes_write(pl_infer *c, int output, const pl_extremes *extremes) {
    pl_type *type = &c->out[output];
    if (c->arena && is_followed(type) && !is_too_large_for(type->dtype, extremes->least) &&
        !is_too_large_for(type->dtype, extremes->greatest))
        type->extremes = pl_arena_copy(c->env, c->arena, extremes, 1, sizeof *extremes);
}

/* Moving elements */

bool pl_extremes_slice(pl_algebra *algebra, const pl_type *result, int axis, pl_dim start,
                       pl_dim step, pl_extremes *extremes) {
    if (!(extremes->varying >> axis & 1)) return true;
    if (!extremes->is_linear) return false;
    pl_dim *own = &extremes->steps[axis];
    extremes->first = pl_dim_add(algebra, extremes->first, pl_dim_mul(algebra, start, *own));
    *own = pl_dim_is(result->dims[axis], 1) ? pl_dim_of(0) : pl_dim_mul(algebra, *own, step);
    return true;
}

/* Carries the axes over, if the two shapes differ only in axes of size 1. */
static bool match_axes(const pl_type *x, const pl_type *y, const pl_extremes *in,
                       pl_extremes *out) {
    int from = 0;
    out->varying = 0;
    for (int axis = 0; axis < y->rank; axis++) {
        if (pl_dim_is(y->dims[axis], 1)) continue;
        while (from < x->rank && pl_dim_is(x->dims[from], 1))
            from++;
        if (from == x->rank || !pl_dim_same(x->dims[from], y->dims[axis])) return false;
        out->varying |= (in->varying >> from & 1) << axis;
        out->steps[axis] = in->steps[from++];
    }
    return true;
}

/* Whether the elements, in their order, go up by one step throughout. */
static bool find_flat_step(pl_algebra *algebra, const pl_type *x, const pl_extremes *in,
                           pl_dim *out_step) {
    pl_dim stride = pl_dim_of(1);
    *out_step = pl_dim_of(0);
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        if (pl_dim_is(x->dims[axis], 1)) continue;
        if (pl_dim_is(stride, 1)) *out_step = in->steps[axis];
        if (!pl_dim_same(in->steps[axis], pl_dim_mul(algebra, *out_step, stride))) return false;
        stride = pl_dim_mul(algebra, stride, x->dims[axis]);
    }
    return true;
}

void pl_extremes_reshape(pl_infer *c) {
    const pl_type *x = c->in[0], *y = &c->out[0];
    pl_extremes in;
    if (!pl_extremes_read(c, 0, &in)) return;
    pl_extremes out = {in.least, in.greatest, in.assumed, 0, in.is_linear, in.first};
    pl_dim step;
    if (!match_axes(x, y, &in, &out)) {
        out.varying = in.varying ? long_axes(y) : 0;
        out.is_linear = in.is_linear && find_flat_step(c->algebra, x, &in, &step);
        for (int axis = y->rank - 1; out.is_linear && axis >= 0; axis--) {
            out.steps[axis] = out.varying >> axis & 1 ? step : pl_dim_of(0);
            step = pl_dim_mul(c->algebra, step, y->dims[axis]);
        }
    }
    pl_extremes_write(c, 0, &out);
}

void pl_extremes_move(pl_infer *c) {
    pl_extremes extremes;
    if (c->node->op->moves != PL_INPUT(0) || !pl_extremes_read(c, 0, &extremes) ||
        !pl_extremes_are_uniform(&extremes))
        return;
    for (int i = 0; i < c->out_count; i++)
        pl_extremes_write(c, i, &extremes);
}
