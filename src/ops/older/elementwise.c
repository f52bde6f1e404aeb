/* Older forms of the elementwise operators. */
#include "ops/core/formula.h"
#include "ops/older/forms.h"

#include <float.h>
#include <math.h>
#include <string.h>

static bool takes_integers(const pl_node *node) {
    return pl_dtype_is_integer(pl_input(node, 0)->type.dtype);
}

/* Activations. Those of several steps are computed in float32 at least, and rounded once. */

static void rewrite_gelu(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_widen(b, pl_input(node, 0)), *curve;
    if (strcmp(pl_attr_string(node, "approximate", ""), "tanh") == 0) {
        pl_edge *cubic = pl_scale(b, pl_with_number(b, "Pow", x, 3), 0.044715);
        curve = pl_emit1(b, "Tanh", pl_scale(b, pl_add(b, x, cubic), M_2_SQRTPI * M_SQRT1_2));
    } else {
        curve = pl_emit1(b, "Erf", pl_with_number(b, "Div", x, M_SQRT2));
    }
    out[0] =
        pl_cast_like(b, pl_scale(b, pl_mul(b, x, pl_shift(b, curve, 1)), 0.5), pl_input(node, 0));
}

static void rewrite_hard_swish(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    pl_edge *gate =
        pl_emit(b, "HardSigmoid", PL_EDGES(x), PL_ATTRS(pl_float_attr("alpha", 1.0f / 6)));
    out[0] = pl_mul(b, x, gate);
}

static void rewrite_mish(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_widen(b, pl_input(node, 0));
    pl_edge *gate = pl_emit1(b, "Tanh", pl_emit1(b, "Softplus", x));
    out[0] = pl_cast_like(b, pl_mul(b, x, gate), pl_input(node, 0));
}

static void rewrite_celu(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_widen(b, pl_input(node, 0));
    float alpha = pl_attr_float(node, "alpha", 1);
    pl_edge *bent = pl_scale(b, pl_emit1(b, "Expm1", pl_with_number(b, "Div", x, alpha)), alpha);
    out[0] = pl_cast_like(b, pl_where(b, pl_with_number(b, "Greater", x, 0), x, bent),
                          pl_input(node, 0));
}

const pl_older_form pl_older_gelu[] = {{20, .rewrite = rewrite_gelu}, {0}};
const pl_older_form pl_older_hard_swish[] = {{14, .rewrite = rewrite_hard_swish}, {0}};
const pl_older_form pl_older_mish[] = {{18, .rewrite = rewrite_mish}, {0}};
const pl_older_form pl_older_celu[] = {{12, .rewrite = rewrite_celu}, {0}};

/* Expm1 and Log1p keep their accuracy near 0, which is what they are for. */

static void rewrite_expm1(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_widen(b, pl_input(node, 0));
    pl_edge *ratio = pl_emit1(b, "Tanh", pl_scale(b, x, 0.5));
    out[0] =
        pl_cast_like(b, pl_mul(b, ratio, pl_shift(b, pl_emit1(b, "Exp", x), 1)), pl_input(node, 0));
}

/* The factor x / ((1 + x) - 1) makes up for the rounding of the sum. */
static void rewrite_log1p(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_widen(b, pl_input(node, 0)), *sum = pl_shift(b, x, 1);
    pl_edge *rounded = pl_with_number(b, "Sub", sum, 1), *log = pl_emit1(b, "Log", sum);
    pl_edge *corrected = pl_mul(b, log, pl_div(b, x, rounded));
    pl_edge *y = pl_where(b, pl_emit2(b, "Equal", rounded, x), log, corrected);
    out[0] = pl_cast_like(b, pl_where(b, pl_with_number(b, "Equal", rounded, 0), x, y),
                          pl_input(node, 0));
}

const pl_older_form pl_older_expm1[] = {{29, .rewrite = rewrite_expm1}, {0}};
const pl_older_form pl_older_log1p[] = {{29, .rewrite = rewrite_log1p}, {0}};

/* Bounds on integers are comparisons, since no float holds every int64. */

static void rewrite_extreme(pl_builder *b, const pl_node *node, pl_edge **out) {
    const char *beats = pl_node_is(node, "Max") ? "Greater" : "Less";
    out[0] = pl_input(node, 0);
    for (int i = 1; i < node->input_count; i++) {
        pl_edge *rival = pl_input(node, i);
        out[0] = pl_where(b, pl_emit2(b, beats, rival, out[0]), rival, out[0]);
    }
}

static void rewrite_clip(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *low = pl_as_scalar(b, pl_input(node, 1)), *high = pl_as_scalar(b, pl_input(node, 2));
    out[0] = low ? pl_emit2(b, "Max", pl_input(node, 0), low) : pl_input(node, 0);
    if (high) out[0] = pl_emit2(b, "Min", out[0], high);
}

static void rewrite_relu(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = pl_with_number(b, "Max", pl_input(node, 0), 0);
}

/* Narrower integers are widened first. */
static bool takes_wide_integers(const pl_node *node) {
    return takes_integers(node) && pl_dtype_bits(pl_input(node, 0)->type.dtype) >= 32;
}

const pl_older_form pl_older_extreme[] = {{12, takes_wide_integers, rewrite_extreme}, {0}};
const pl_older_form pl_older_clip[] = {{12, takes_wide_integers, rewrite_clip}, {0}};
const pl_older_form pl_older_relu[] = {{14, takes_wide_integers, rewrite_relu}, {0}};

/* Comparisons and arithmetic */

/* Negating the opposite comparison would be true of NaN, which integers do not have. */
static void rewrite_or_equal(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *y = pl_input(node, 1);
    bool is_less = pl_node_is(node, "LessOrEqual");
    if (takes_integers(node)) {
        out[0] = pl_emit1(b, "Not", pl_emit2(b, is_less ? "Greater" : "Less", x, y));
        return;
    }
    pl_edge *strictly = pl_emit2(b, is_less ? "Less" : "Greater", x, y);
    out[0] = pl_emit2(b, "Or", strictly, pl_emit2(b, "Equal", x, y));
}

static bool mixes_types(const pl_node *node) {
    plait_dtype base = pl_input(node, 0)->type.dtype, exponent = pl_input(node, 1)->type.dtype;
    return takes_integers(node) || (base && exponent && base != exponent);
}

static void rewrite_pow(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *base = pl_input(node, 0), *exponent = pl_input(node, 1);
    bool is_double = takes_integers(node) || exponent->type.dtype == PLAIT_FLOAT64;
    pl_edge *real = is_double ? pl_cast(b, base, PLAIT_FLOAT64) : pl_widen(b, base);
    out[0] = pl_cast_like(b, pl_emit2(b, "Pow", real, pl_cast_like(b, exponent, real)), base);
}

static bool floors_a_float(const pl_node *node) {
    return pl_dtype_is_float(pl_input(node, 0)->type.dtype) && !pl_attr_int(node, "fmod", 0);
}

/* The truncated remainder, moved to the divisor's side of 0. */
static void rewrite_mod(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *y = pl_input(node, 1);
    pl_edge *rest = pl_emit(b, "Mod", PL_EDGES(x, y), PL_ATTRS(pl_int_attr("fmod", 1)));
    pl_edge *sign = pl_emit1(b, "Sign", y);
    pl_edge *is_astray = pl_with_number(b, "Less", pl_mul(b, rest, sign), 0);
    out[0] = pl_where(b, is_astray, pl_add(b, rest, y), rest);
}

/* A mask of the low bits, as in unpacking quantised weights, takes a remainder. */
static bool masks_low_bits(const pl_node *node) {
    plait_dtype dtype = pl_input(node, 0)->type.dtype;
    int exponent, value_bits = pl_dtype_bits(dtype) - pl_dtype_in(dtype, PL_SIGNED);
    double modulus = pl_constant_number(pl_input(node, 1)) + 1;
    return frexp(modulus, &exponent) == 0.5 && exponent <= pl_min(value_bits, DBL_MANT_DIG);
}

static void take_remainder(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = pl_emit2(b, "Mod", pl_input(node, 0), pl_shift(b, pl_input(node, 1), 1));
}

const pl_older_form pl_older_bitwise_and[] = {{18, masks_low_bits, take_remainder}, {0}};
const pl_older_form pl_older_or_equal[] = {{12, .rewrite = rewrite_or_equal}, {0}};
const pl_older_form pl_older_pow[] = {{12, mixes_types, rewrite_pow}, {0}};
const pl_older_form pl_older_mod[] = {{28, floors_a_float, rewrite_mod}, {0}};

/* Each of Cast's later attributes is about the types that came with it. */

static void forget_rounding(pl_builder *b, pl_node *node) {
    pl_node_remove_attr(node, "round_mode");
}

static void forget_saturation(pl_builder *b, pl_node *node) {
    pl_node_remove_attr(node, "saturate");
}

const pl_older_form pl_older_cast[] = {
    {24, .respell = forget_rounding}, {19, .respell = forget_saturation}, {0}};

/* Before opset 12, a runtime chose whether to drop. */
const pl_older_form pl_older_dropout[] = {{12}, {0}};
