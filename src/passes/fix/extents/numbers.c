/* Frozen sizes that are used as numbers, as in sum / length or x / width. Nothing but its value
 * marks such a number, so it is rewritten only where its place leaves no doubt, and is refused
 * where chance is an unlikely explanation. */
#include "ops/core/axes.h"
#include "passes/fix/extents/extents.h"

#include <math.h>

enum {
    MOST_NUMBERS = 4,  /* In a constant that may hold sizes, such as [width, height] twice. */
    LEAST_TELLING = 4, /* Smaller numbers are everywhere. */
    /* Attention divides by smaller numbers than this, which are no sizes even if they equal one. */
    LEAST_UNUSUAL = 24,
};

static const pl_tensor *small_constant(const pl_edge *edge) {
    const pl_tensor *constant = pl_constant(edge);
    bool is_small = constant && pl_dtype_in(constant->dtype, PL_NUMBERS) &&
                    pl_tensor_count(constant) <= MOST_NUMBERS;
    return is_small ? constant : NULL;
}

static bool is_near(double a, double b) {
    return fabs(a - b) <= 1e-6 * b;
}

/* Whether the constant holds `number`, or its reciprocal if that is asked for. */
static bool holds(const pl_edge *edge, double number, bool reciprocal) {
    const pl_tensor *constant = small_constant(edge);
    for (int64_t i = 0; constant && number >= 3 && i < pl_tensor_count(constant); i++)
        if (is_near(fabs(pl_tensor_float(constant, i)), reciprocal ? 1 / number : number))
            return true;
    return false;
}

static bool holds_size(const pl_edge *edge, int64_t size, bool reciprocal) {
    return size >= LEAST_TELLING &&
           (holds(edge, (double)size, reciprocal) || holds(edge, (double)size - 1, reciprocal));
}

bool pl_spells_size(const pl_edge *constant, int64_t size) {
    return holds_size(constant, size, false) || holds_size(constant, size, true);
}

/* Whether the node divides by the size, or by half of it as normalised coordinates do. */
static bool divides_by(const pl_node *node, int input, int64_t size, bool or_half) {
    bool multiplies = pl_node_is(node, "Mul");
    const pl_edge *number = pl_input(node, input);
    if (!multiplies && !(input == 1 && (pl_node_is(node, "Div") || pl_node_is(node, "Mod"))))
        return false;
    return holds_size(number, size, multiplies) ||
           (or_half && size % 2 == 0 && holds(number, (double)(size - 1) / 2, multiplies));
}

/* A sum or a mean is scaled by its count, or by one less for a variance. */
static bool rewrite_count(pl_stretcher *s, pl_node *node, int input, const pl_axis_extent *count) {
    pl_edge *number = pl_input(node, input);
    if (pl_type_count(&number->type) != 1 || count->frozen < LEAST_TELLING ||
        (!pl_node_is(node, "Mul") && !pl_node_is(node, "Div")))
        return false;
    for (int less = 0; less < 2; less++) {
        bool is_reciprocal = holds(number, (double)(count->frozen - less), true);
        if (!is_reciprocal && !holds(number, (double)(count->frozen - less), false)) continue;
        plait_dtype dtype = number->type.dtype;
        pl_edge *value = pl_spell_count(s, pl_combine(s, PL_EXTENT_SUM, count, -less), dtype);
        if (is_reciprocal) value = pl_spell2(s, "Div", pl_spell_scalar(s, dtype, 1), value);
        if (number->type.rank > pl_input_rank(node, 1 - input))
            value = pl_spell2(s, "Reshape", value,
                              pl_spell_ints(s, pl_constant(number)->dims, number->type.rank));
        if (!pl_failed(s->f.env)) pl_node_set_input(s->f.env, node, input, value);
        return true;
    }
    return false;
}

/* A position in merged axes is taken apart by dividing by the inner ones, as in index % width. */
static bool rewrite_stride(pl_stretcher *s, pl_node *node, int input,
                           const pl_axis_extent *merged) {
    const pl_tensor *number = pl_constant(pl_input(node, input));
    if (merged->kind != PL_EXTENT_PRODUCT || number->rank > 0 ||
        (!pl_node_is(node, "Div") && !pl_node_is(node, "Mod")))
        return false;
    for (int i = 0; i < merged->count; i++) {
        const pl_axis_extent *stride =
            pl_compose(s, PL_EXTENT_PRODUCT, merged->parts + i, merged->count - i);
        if (pl_tensor_float(number, 0) != (double)stride->frozen) continue;
        if (!stride->depends) return true;
        pl_edge *value = pl_spell_count(s, stride, number->dtype);
        if (!pl_failed(s->f.env)) pl_node_set_input(s->f.env, node, input, value);
        return true;
    }
    return false;
}

static bool is_multiple_of_count(const pl_node *node, int input, const pl_axis_extent *count) {
    const pl_tensor *number = pl_constant(pl_input(node, input));
    if (pl_tensor_count(number) != 1 || count->frozen < LEAST_UNUSUAL) return false;
    double value = pl_tensor_float(number, 0);
    double times = (pl_node_is(node, "Mul") ? 1 / value : value) / (double)count->frozen;
    return (pl_node_is(node, "Mul") || pl_node_is(node, "Div")) && times > 1 &&
           fabs(times - round(times)) < 1e-3;
}

/* Pixels are scaled by these. */
static bool is_pixel_range(int64_t size) {
    return size == 128 || size == 255 || size == 256;
}

/* The free size that the number seems to be, going by the operand `x` that it is applied to. */
static const pl_axis_extent *suspected_size(pl_stretcher *s, const pl_node *node, int input,
                                            pl_edge *x) {
    const pl_facts *facts = pl_facts_of(s, x);
    if (facts->summed && is_multiple_of_count(node, input, facts->summed)) return facts->summed;
    for (int i = 0; facts->holds_positions && i < s->known_count; i++) {
        const pl_axis_extent *e = s->known[i];
        bool is_input = e->source && pl_edge_is_input(e->source);
        if (divides_by(node, input, e->frozen, true) ||
            (facts->searched && pl_dtype_is_integer(x->type.dtype) && pl_node_is(node, "Mul") &&
             holds(pl_input(node, input), (double)e->frozen, false)) ||
            (is_input && holds_size(pl_input(node, input), e->frozen, false)))
            return e;
    }
    for (int axis = 0; pl_type_is_ranked(&x->type) && axis < x->type.rank; axis++) {
        const pl_axis_extent *e = facts->extents[axis];
        if (!e || !e->depends || (e->depends & s->sides && is_pixel_range(e->frozen))) continue;
        if (e->frozen >= LEAST_UNUSUAL && divides_by(node, input, e->frozen, true)) return e;
    }
    return NULL;
}

/* The free size of input 0 that a parameter, such as TopK's k, is set to. */
static const pl_axis_extent *parameter_size(pl_stretcher *s, const pl_node *node, int input) {
    const pl_tensor *number = pl_constant(pl_input(node, input));
    if (!pl_dtype_is_integer(number->dtype) || pl_tensor_count(number) == 0 ||
        pl_op_of(node)->moves || pl_inputs_have(pl_op_of(node)->weights, input))
        return NULL;
    for (int axis = 0; axis < pl_input_rank(node, 0); axis++) {
        const pl_axis_extent *e = pl_facts_of(s, pl_input(node, 0))->extents[axis];
        if (e && e->depends && pl_input_track(node, 0, axis) < 0 &&
            e->frozen >= pl_input_rank(node, 0) && pl_tensor_int(number, 0) == e->frozen)
            return e;
    }
    return NULL;
}

void pl_review_numbers(pl_stretcher *s, pl_node *node) {
    bool is_arithmetic = pl_op_of(node)->flags & PL_OP_ELEMENTWISE;
    for (int i = 0; i < node->input_count && node->input_count > 1; i++) {
        pl_edge *x = pl_input(node, i == 0);
        if (!small_constant(pl_input(node, i)) || !x || pl_facts_of(s, x)->is_constant) continue;
        const pl_axis_extent *count = pl_facts_of(s, x)->summed;
        const pl_axis_extent *searched = pl_facts_of(s, x)->searched;
        if ((count && rewrite_count(s, node, i, count)) ||
            (searched && i == 1 && rewrite_stride(s, node, i, searched)))
            continue;
        const pl_axis_extent *e =
            is_arithmetic ? suspected_size(s, node, i, x) : parameter_size(s, node, i);
        if (e)
            pl_fix_refuse(&s->f, "takes a number that may be made from the size %s, frozen at %lld",
                          pl_dim_label(e->size).text, (long long)e->frozen);
    }
}
