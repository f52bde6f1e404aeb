/* The tables of signal processing: cosine windows and the mel filter bank. */
#include "base/convert.h"
#include "ops/core/axes.h"
#include "ops/core/formula.h"
#include "ops/core/run.h"
#include "ops/math/cast.h"

#include <math.h>

static const pl_dtypes table_types =
    PL_F32 | PL_F64 | 1 << PLAIT_FLOAT16 | 1 << PLAIT_BFLOAT16 |
    (PL_INTEGERS & ~(1 << PLAIT_INT4 | 1 << PLAIT_UINT4 | 1 << PLAIT_INT2 | 1 << PLAIT_UINT2));

/* Checks that the inputs are scalars, and starts the output. */
static bool infer_table(pl_infer *c) {
    for (int i = 0; i < c->in_count; i++)
        pl_infer_scalar(c, i);
    pl_infer_set(c, 0, 0, NULL);
    return pl_infer_named_type(c, "output_datatype", PLAIT_FLOAT32, table_types);
}

static pl_dim infer_count(pl_infer *c, int input, const char *name) {
    pl_dim count = pl_infer_size(c, input, 0);
    pl_infer_check(c, pl_require_le(c->algebra, pl_dim_of(0), count), "%s is %s, which is negative",
                   name, pl_dim_label(count).text);
    return count;
}

static void set_element(const pl_tensor *table, int64_t index, double value) {
    pl_convert(pl_tensor_at(table, index), table->dtype, &value, PLAIT_FLOAT64, 1);
}

/* Windows. The `traits` of each are the weights of the cosines of 0, 1 and 2 cycles. */

static void infer_window(pl_infer *c) {
    if (infer_table(c)) pl_infer_append(c, 0, infer_count(c, 0, "size"));
}

static plait_status run_window(pl_run *c) {
    const double *weights = c->node->op->traits;
    int64_t size = c->out[0]->dims[0], period = size - !pl_attr_int(c->node, "periodic", 1);
    for (int64_t i = 0; i < size; i++) {
        /* A symmetric window of one point is its middle. */
        double angle = period ? 2 * M_PI * (double)i / (double)period : M_PI;
        set_element(c->out[0], i,
                    weights[0] + weights[1] * cos(angle) + weights[2] * cos(2 * angle));
    }
    return PLAIT_OK;
}

/* alpha - beta cos(t), from Hann's (1 - cos(t)) / 2. A HammingWindow node could not be written at
 * another opset than its own, since opset 29 changed the weights that no attribute states. */
static pl_edge *emit_hamming(pl_builder *b, const pl_node *node, double alpha, double beta) {
    int64_t dtype = pl_attr_int(node, "output_datatype", PLAIT_FLOAT32);
    if (!pl_dtype_is_valid(dtype) || !pl_dtype_in((plait_dtype)dtype, table_types))
        return pl_emit_fail(b, PLAIT_INVALID_MODEL,
                            "'output_datatype' is %lld, which is no element type of a window",
                            (long long)dtype);
    pl_edge *hann = pl_emit(
        b, "HannWindow", PL_EDGES(pl_input(node, 0)),
        PL_ATTRS(pl_attr_of(node, "periodic"), pl_int_attr("output_datatype", PLAIT_FLOAT64)));
    return pl_cast(b, pl_shift(b, pl_scale(b, hann, 2 * beta), alpha - beta), (plait_dtype)dtype);
}

static void upgrade_hamming(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = emit_hamming(b, node, 25.0 / 46, 21.0 / 46);
}

static void expand_hamming(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = emit_hamming(b, node, pl_attr_float(node, "alpha", 0.54f),
                          pl_attr_float(node, "beta", 0.46f));
}

/* MelWeightMatrix */

static void infer_mel(pl_infer *c) {
    if (!infer_table(c)) return;
    pl_dim half = pl_dim_floor_div(c->algebra, infer_count(c, 1, "dft_length"), pl_dim_of(2));
    pl_infer_append(c, 0, pl_dim_affine(c->algebra, half, 1, 1));
    pl_infer_append(c, 0, infer_count(c, 0, "num_mel_bins"));
}

static double mel_of(double hertz) {
    return 2595 * log10(1 + hertz / 700);
}

/* The spectrum's bin at corner `index` of the triangles, which are evenly spaced in mels. */
static double corner(const pl_run *c, int64_t index) {
    double low = mel_of(pl_tensor_float(c->in[3], 0)), high = mel_of(pl_tensor_float(c->in[4], 0));
    double mel = low + (double)index * ((high - low) / (pl_tensor_float(c->in[0], 0) + 2));
    double hertz = 700 * (pow(10, mel / 2595) - 1);
    return floor((pl_tensor_float(c->in[1], 0) + 1) * hertz / pl_tensor_float(c->in[2], 0));
}

static double triangle(double at, double left, double peak, double right) {
    if (at == peak) return 1;
    if (at <= left || at >= right) return 0;
    return at < peak ? (at - left) / (peak - left) : (right - at) / (right - peak);
}

static plait_status run_mel(pl_run *c) {
    int64_t bins = c->out[0]->dims[0], bands = c->out[0]->dims[1];
    double first = corner(c, 0), last = corner(c, bands + 1);
    if (!(first >= 0 && first <= last && last <= (double)bins))
        return pl_run_fail(
            c,
            "the edges, %g Hz and %g Hz, must be in order between 0 and half the sample rate of %g",
            pl_tensor_float(c->in[3], 0), pl_tensor_float(c->in[4], 0),
            pl_tensor_float(c->in[2], 0));
    for (int64_t band = 0; band < bands; band++) {
        double left = corner(c, band), peak = corner(c, band + 1), right = corner(c, band + 2);
        for (int64_t bin = 0; bin < bins; bin++)
            set_element(c->out[0], bin * bands + band, triangle((double)bin, left, peak, right));
    }
    return PLAIT_OK;
}

#define WINDOW(...)                                                                                \
    .infer = infer_window, .run = run_window, .traits = (const double[3]) {                        \
        __VA_ARGS__                                                                                \
    }

const pl_op pl_math_signal_windows_ops[] = {
    {"HannWindow", WINDOW(0.5, -0.5), .axes = &pl_axes_lost},
    {"HammingWindow", .upgrade_before = 29, .upgrade = upgrade_hamming, .expand = expand_hamming,
     .axes = &pl_axes_lost},
    {"BlackmanWindow", WINDOW(0.42, -0.5, 0.08), .axes = &pl_axes_lost},
    {"MelWeightMatrix", .flags = PL_OP_ZERO_GRADIENT, .infer = infer_mel, .run = run_mel,
     .axes = &pl_axes_lost},
    {0},
};
