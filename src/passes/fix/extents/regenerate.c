/* Growing a constant by its elements. Along the axis, each *line* of them may be one value over and
 * over, or a progression, as in a grid of anchors. Anything else is a table, and can only be cut.
 */
#include "passes/fix/extents/extents.h"
#include "shape/prove.h"

#include <math.h>

enum { FIRST_OPSET_WITH_COMPUTED_SLICE = 10 };

/* A float64 tensor seen as [outer, length, inner]. */
typedef struct lines {
    const pl_tensor *tensor;
    int axis;
    int64_t count, length, inner;
} lines;

static lines lines_of(const pl_tensor *tensor, int axis) {
    int64_t inner = pl_product(tensor->dims, axis + 1, tensor->rank);
    return (lines){tensor, axis, pl_product(tensor->dims, 0, axis) * inner, tensor->dims[axis],
                   inner};
}

static const double *element(const lines *l, int64_t line, int64_t position) {
    int64_t at = (line / l->inner * l->length + position) * l->inner + line % l->inner;
    return (const double *)l->tensor->data + at;
}

static double first_of(const lines *l, int64_t line) {
    return *element(l, line, 0);
}

static double step_of(const lines *l, int64_t line) {
    double first = first_of(l, line), last = *element(l, line, l->length - 1);
    return first == last ? 0 : (last - first) / (double)(l->length - 1);
}

/* Equal but for the rounding of float32. */
static bool is_near(double a, double b, double scale) {
    return a == b || fabs(a - b) <= 4e-7 * scale;
}

/* Recognising */

static bool is_progression(const lines *l, int64_t line) {
    double first = first_of(l, line), step = step_of(l, line);
    double scale = step == 0 ? 0 : fabs(first) + fabs(step) * (double)l->length;
    for (int64_t i = 0; i < l->length; i++)
        if (!is_near(*element(l, line, i), first + step * (double)i, scale)) return false;
    return isfinite(step);
}

/* Whether the line counts from the far end or from the middle, which move with the size. */
static bool counts_from_elsewhere(const lines *l, int64_t line) {
    double first = first_of(l, line) / step_of(l, line), last = first + (double)(l->length - 1);
    return first < -0.75 && (fabs(last) < 1.25 || fabs(first + last) < 1.25);
}

/* Whether the line's step is a whole row of a later axis, as in i * width + j. */
static bool steps_over_rows(const lines *l, int64_t line) {
    const double *first = element(l, line, 0);
    int64_t stride = 1;
    for (int axis = l->tensor->rank - 1; axis > l->axis; stride *= l->tensor->dims[axis--]) {
        int64_t size = l->tensor->dims[axis];
        if (size > 2 && line / stride % size == 0 &&
            step_of(l, line) == (first[stride] - *first) * (double)size)
            return true;
    }
    return false;
}

/* The lines are base + span * (position + shift) / (length - shortfall): coordinates that run over
 * [0, 1] or [-1, 1], from corner to corner or between the centres of cells. */
typedef struct scaling {
    double shift;
    int shortfall;
} scaling;

static bool is_scaled_by(const lines *l, scaling by) {
    for (int64_t line = 0; line < l->count; line++) {
        double step = step_of(l, line), span = step * (double)(l->length - by.shortfall);
        double base = first_of(l, line) - step * by.shift;
        if (step != 0 && !(is_near(base, 0, 4) && is_near(span, 1, 4)) &&
            !(is_near(base, -1, 4) && is_near(span, 2, 4)))
            return false;
    }
    return l->length > 3;
}

static const scaling *find_scaling(const lines *l) {
    static const scaling kinds[] = {{0, 1}, {0.5, 0}, {0, 0}};
    for (int i = 0; i < PL_COUNT(kinds); i++)
        if (is_scaled_by(l, kinds[i])) return &kinds[i];
    return NULL;
}

typedef enum pattern { UNIFORM, COUNTING, SCALED, TABLE, UNCLEAR } pattern;

static pattern classify(const pl_stretcher *s, const lines *l) {
    bool varies = false, has_whole_step = false, is_anchored = false;
    for (int64_t line = 0; line < l->count; line++) {
        if (pl_poll_at(s->f.env, line) || !is_progression(l, line)) return TABLE;
        double step = step_of(l, line), first = first_of(l, line);
        /* Equal weights that sum to 1 make a mean. */
        if (step == 0 && l->count == 1 && is_near(first * (double)l->length, 1, 1) && l->length > 2)
            return UNCLEAR;
        if (step == 0) continue;
        if (steps_over_rows(l, line) || (s->past && first == step * (double)s->past->frozen))
            return UNCLEAR;
        varies = true;
        has_whole_step |= fabs(step) >= 1 && is_near(step, round(step), 4 * fabs(step));
        is_anchored |= !counts_from_elsewhere(l, line);
    }
    if (!varies) return UNIFORM;
    if (find_scaling(l)) return SCALED;
    return !is_anchored ? UNCLEAR : has_whole_step ? COUNTING : TABLE;
}

/* Emitting */

/* What a constant holds for each line: its value is base + step * position + rows * length. */
typedef enum term { BASE, STEP, ROWS } term;

/* Indices into a flattened batch of sequences start each at a multiple of the length. */
static bool starts_rows(const lines *l, plait_dtype dtype) {
    bool starts = pl_dtype_is_integer(dtype) && l->count > 1;
    for (int64_t line = 0; starts && line < l->count; line++)
        starts = step_of(l, line) == 1 && first_of(l, line) == (double)(line * l->length);
    return starts;
}

static double term_of(const lines *l, int64_t line, term which, const scaling *by, bool has_rows) {
    double step = step_of(l, line);
    if (which == ROWS) return (double)line;
    if (by && step != 0)
        return round(which == STEP ? step * (double)(l->length - by->shortfall)
                                   : first_of(l, line) - step * by->shift);
    if (which == BASE) return has_rows ? 0 : first_of(l, line);
    if (fabs(step) >= 1 && is_near(step, round(step), 4 * fabs(step))) return round(step);
    return step == 0 ? 0 : *element(l, line, 1) - first_of(l, line);
}

static pl_edge *spell_term(pl_stretcher *s, const lines *l, plait_dtype dtype, term which,
                           const scaling *by) {
    pl_tensor shape = pl_tensor_slice(l->tensor, l->axis, 0, 1), values = {0}, converted = {0};
    bool has_rows = starts_rows(l, dtype);
    if (!pl_tensor_create(s->f.env, PLAIT_FLOAT64, shape.rank, shape.dims, &values)) {
        for (int64_t line = 0; line < l->count; line++)
            ((double *)values.data)[line] = term_of(l, line, which, by, has_rows);
        pl_tensor_dense(s->f.env, NULL, &values, dtype, &converted);
    }
    pl_edge *edge = pl_spell_tensor(s, &converted);
    pl_tensor_release(&values);
    pl_tensor_release(&converted);
    return edge;
}

static pl_edge *spell_progression(pl_stretcher *s, const lines *l, plait_dtype dtype,
                                  const pl_axis_extent *wanted, const scaling *by) {
    plait_dtype wide = !pl_dtype_is_float(dtype) ? PLAIT_INT64
                       : dtype == PLAIT_FLOAT64  ? dtype
                                                 : PLAIT_FLOAT32;
    pl_edge *at = pl_spell_cast(s, pl_spell_positions(s, wanted, l->axis, l->tensor->rank), wide);
    if (by) {
        pl_edge *count =
            pl_spell_count(s, pl_combine(s, PL_EXTENT_SUM, wanted, -by->shortfall), wide);
        count = pl_spell2(s, "Max", count, pl_spell_scalar(s, wide, 1));
        if (by->shift != 0) at = pl_spell2(s, "Add", at, pl_spell_scalar(s, wide, by->shift));
        at = pl_spell2(s, "Div", at, count);
    }
    if (l->count > 1 || by || step_of(l, 0) != 1)
        at = pl_spell2(s, "Mul", at, spell_term(s, l, wide, STEP, by));
    if (starts_rows(l, wide)) {
        pl_edge *rows = spell_term(s, l, wide, ROWS, NULL);
        at = pl_spell2(s, "Add", at, pl_spell2(s, "Mul", rows, pl_spell_size(s, wanted)));
    } else if (l->count > 1 || first_of(l, 0) != 0) {
        at = pl_spell2(s, "Add", at, spell_term(s, l, wide, BASE, by));
    }
    return pl_spell_cast(s, at, dtype);
}

static pl_edge *spell_view(pl_stretcher *s, const pl_tensor *view, int rank, const int64_t *dims) {
    pl_tensor copy = {0};
    if (!pl_tensor_clone(s->f.env, NULL, view, &copy)) {
        copy.rank = rank;
        for (int axis = 0; axis < rank; axis++)
            copy.dims[axis] = dims[axis];
        pl_tensor_set_contiguous(&copy);
    }
    pl_edge *edge = pl_spell_tensor(s, &copy);
    pl_tensor_release(&copy);
    return edge;
}

static pl_edge *spell_uniform(pl_stretcher *s, const pl_tensor *constant, int axis,
                              const pl_axis_extent *wanted) {
    const pl_axis_extent *sizes[PLAIT_MAX_RANK], *extents[PLAIT_MAX_RANK] = {0};
    pl_tensor first = pl_tensor_slice(constant, axis, 0, 1);
    for (int i = 0; i < first.rank; i++)
        sizes[i] = i == axis ? wanted : pl_rigid(s, 1);
    extents[axis] = wanted;
    pl_edge *line = spell_view(s, &first, first.rank, first.dims);
    pl_edge *shape = pl_spell_list(s, NULL, sizes, first.rank);
    pl_edge *repeated = pl_spell2(s, "Expand", line, shape);
    if (!pl_failed(s->f.env)) pl_retype(s, repeated->producer, extents);
    return repeated;
}

/* Axes that were merged or joined are taken apart, grown, and put together again. */

static pl_edge *grow_factors(pl_stretcher *s, const pl_tensor *constant, int axis,
                             const pl_axis_extent *wanted) {
    const pl_axis_extent *extents[PLAIT_MAX_RANK];
    int64_t dims[PLAIT_MAX_RANK] = {pl_product(constant->dims, 0, axis)};
    if (wanted->count + 2 > PLAIT_MAX_RANK) return NULL;
    for (int i = 0; i < wanted->count; i++)
        dims[1 + i] = wanted->parts[i]->frozen;
    dims[1 + wanted->count] = pl_product(constant->dims, axis + 1, constant->rank);
    pl_edge *x = spell_view(s, constant, wanted->count + 2, dims);
    for (int i = 0; x && i < wanted->count; i++)
        x = pl_grow_axis(s, x, 1 + i, wanted->parts[i]);
    for (int i = 0; i < constant->rank; i++)
        extents[i] = i == axis ? wanted : pl_rigid(s, constant->dims[i]);
    return x ? pl_spell_reshape(s, x, extents, constant->rank) : NULL;
}

static pl_edge *grow_terms(pl_stretcher *s, const pl_tensor *constant, int axis,
                           const pl_axis_extent *wanted) {
    pl_edge *parts[PL_MOST_PARTS];
    int64_t at = 0;
    if (wanted->count > PL_MOST_PARTS) return NULL;
    for (int i = 0; i < wanted->count; at += wanted->parts[i++]->frozen) {
        pl_tensor part = pl_tensor_slice(constant, axis, at, wanted->parts[i]->frozen);
        parts[i] =
            pl_grow_axis(s, spell_view(s, &part, part.rank, part.dims), axis, wanted->parts[i]);
        if (!parts[i]) return NULL;
    }
    return pl_spell(s, "Concat", (pl_edges){parts, wanted->count}, pl_int_attr("axis", axis));
}

static pl_edge *grow_parts(pl_stretcher *s, const pl_tensor *constant, int axis,
                           const pl_axis_extent *wanted) {
    for (int i = 0; i < wanted->count; i++)
        if (wanted->parts[i]->frozen < 1) return NULL;
    bool was_exact = s->exact_only;
    s->exact_only = true;
    pl_edge *grown = wanted->kind == PL_EXTENT_PRODUCT ? grow_factors(s, constant, axis, wanted)
                     : wanted->kind == PL_EXTENT_SUM   ? grow_terms(s, constant, axis, wanted)
                                                       : NULL;
    s->exact_only = was_exact;
    return grown;
}

/* The elements of `x` as float64, for the caller to release. False if it is no constant. */
static bool read_elements(pl_stretcher *s, pl_edge *x, const pl_axis_extent *wanted,
                          pl_tensor *out) {
    const pl_tensor *constant = pl_fold_edge(s, x);
    return constant && wanted->frozen > 1 && pl_dtype_in(constant->dtype, PL_NUMBERS) &&
           pl_tensor_count(constant) > 0 &&
           !pl_tensor_dense(s->f.env, NULL, constant, PLAIT_FLOAT64, out);
}

static pl_edge *keep_first_rows(pl_stretcher *s, pl_edge *x, int axis,
                                const pl_axis_extent *wanted) {
    const pl_axis_extent *extents[PLAIT_MAX_RANK] = {0};
    if (pl_model_opset(s->f.model, "") < FIRST_OPSET_WITH_COMPUTED_SLICE)
        return pl_fix_refuse(&s->f, "needs a table cut to any size, which takes opset 10");
    pl_edge *start = pl_spell_ints(s, &(int64_t){0}, 1), *end = pl_spell_size(s, wanted);
    pl_edge *axes = pl_spell_ints(s, &(int64_t){axis}, 1);
    pl_edge *cut = pl_spell(s, "Slice", PL_EDGES(x, start, end, axes), (pl_attr){0});
    pl_require_le(&s->f.algebra, wanted->size, pl_dim_of(wanted->frozen));
    extents[axis] = wanted;
    if (!pl_failed(s->f.env)) pl_retype(s, cut->producer, extents);
    return cut;
}

pl_edge *pl_regenerate(pl_stretcher *s, pl_edge *x, int axis, const pl_axis_extent *wanted) {
    pl_tensor elements;
    if (!read_elements(s, x, wanted, &elements)) return NULL;
    lines l = lines_of(&elements, axis);
    pattern found = classify(s, &l);
    pl_edge *grown = NULL;
    if ((found == UNIFORM || found == COUNTING) && pl_review_pairs(s, x, &elements, axis, wanted))
        grown = keep_first_rows(s, x, axis, wanted);
    else if (found == UNIFORM)
        grown = spell_uniform(s, pl_constant(x), axis, wanted);
    else if (found == COUNTING && x->type.dtype != PLAIT_BOOL)
        grown = spell_progression(s, &l, x->type.dtype, wanted, NULL);
    else if (found == SCALED && wanted->depends & s->sides && wanted->kind == PL_EXTENT_ATOM)
        grown = spell_progression(s, &l, x->type.dtype, wanted, find_scaling(&l));
    if (!grown) grown = pl_regenerate_band(s, x, &elements, axis, wanted);
    if (!grown && found != UNCLEAR) grown = grow_parts(s, pl_constant(x), axis, wanted);
    pl_tensor_release(&elements);
    return grown;
}

/* Tables */

/* A window function is its own mirror image, and sinusoids that count down end in zeros and ones.
 * Either was made for its length. */
static bool suits_only_its_length(const lines *l) {
    bool is_mirrored = l->length > 3, is_periodic = is_mirrored, ends_at_zero = l->count > 2;
    bool starts_at_zero = true;
    for (int64_t line = 0; line < l->count; line++) {
        double first = first_of(l, line), last = *element(l, line, l->length - 1);
        ends_at_zero &= last == 0 || last == 1;
        starts_at_zero &= first == 0 || first == 1;
        for (int64_t i = 0; i < l->length && (is_mirrored || is_periodic); i++) {
            double value = *element(l, line, i);
            is_mirrored &= is_near(value, *element(l, line, l->length - 1 - i), 4);
            is_periodic &= i == 0 || is_near(value, *element(l, line, l->length - i), 4);
        }
    }
    return is_mirrored || is_periodic || (ends_at_zero && !starts_at_zero);
}

pl_edge *pl_cut_table(pl_stretcher *s, pl_edge *x, int axis, const pl_axis_extent *wanted) {
    pl_tensor elements;
    if (s->exact_only || s->past ||
        pl_model_opset(s->f.model, "") < FIRST_OPSET_WITH_COMPUTED_SLICE ||
        !read_elements(s, x, wanted, &elements))
        return NULL;
    lines l = lines_of(&elements, axis);
    bool is_table = classify(s, &l) == TABLE && !suits_only_its_length(&l);
    pl_tensor_release(&elements);
    return is_table ? keep_first_rows(s, x, axis, wanted) : NULL;
}
