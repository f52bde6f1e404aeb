/* Finding the work that can be done on integers. It starts from each QuantizeLinear, and looks back
 * at what that rounds. */
#include "passes/lower.h"

#include "base/memory.h"
#include "ops/nn/window.h"
#include "passes/lower/layout.h"
#include "passes/lower/quantized/parts.h"
#include "passes/recognise/activation.h"

#include <string.h>

static pl_edge *emit_quantize(pl_builder *b, pl_edge *reals, const pl_coding *y) {
    return pl_emit3(b, "QuantizeLinear", reals, y->scale, pl_zero_of(b, y));
}

static pl_edge *emit_dequantize(pl_builder *b, pl_edge *codes, const pl_coding *x) {
    return pl_emit3(b, "DequantizeLinear", codes, x->scale, x->zero);
}

/* Signs. The products take unsigned bytes, so a value that is only ever dequantised becomes that.
 */

static pl_edge *unsigned_zero(pl_builder *b, const pl_coding *x) {
    return pl_emit_scalar(b, PLAIT_UINT8, x->form.zero + 128);
}

static void make_unsigned(pl_env *env, pl_node *node) {
    pl_coding x, y;
    pl_edge *codes = node->outputs[0];
    if (!pl_is_quantized(codes, &y) || y.form.dtype != PLAIT_INT8 || pl_constant(pl_input(node, 0)))
        return;
    for (const pl_use *use = codes->uses; use; use = use->next)
        if (!pl_is_dequantized(pl_output(use->node, 0), PL_NO_AXIS, &x) || x.codes != codes) return;
    pl_builder b = pl_builder_before(env, node);
    pl_edge *raised =
        pl_emit3(&b, "QuantizeLinear", pl_input(node, 0), y.scale, unsigned_zero(&b, &y));
    while (codes->uses && !pl_failed(env)) {
        pl_node *user = codes->uses->node;
        pl_is_dequantized(user->outputs[0], PL_NO_AXIS, &x);
        b = pl_builder_before(env, user);
        pl_fuse_replace(env, user->outputs[0],
                        pl_emit3(&b, "DequantizeLinear", raised, x.scale, unsigned_zero(&b, &x)));
    }
}

/* Arithmetic */

static pl_edge *fuse_arithmetic(pl_builder *b, const pl_node *node, const pl_coding *y) {
    pl_coding p, q;
    if (!pl_is_dequantized(pl_input(node, 0), PL_NO_AXIS, &p) ||
        !pl_is_dequantized(pl_input(node, 1), PL_NO_AXIS, &q))
        return NULL;
    if (pl_node_is(node, "Sub")) q.form.scale = -q.form.scale;
    const char *op =
        pl_node_is(node, "Mul") ? PL_FUSED_DOMAIN ":QuantizedMul" : PL_FUSED_DOMAIN ":QuantizedAdd";
    return pl_emit_with_forms(b, op, PL_EDGES(p.codes, q.codes), PL_NO_ATTRS,
                              (pl_quantization[]){p.form, q.form, y->form}, 3);
}

/* Pools */

/* A pool lists all the taps of a window, even those that never lie on the image. */
static bool has_small_window(const pl_node *node) {
    enum { MOST_TAPS = 4096 };
    double taps = 1;
    for (int i = 0; i < PL_MAX_SPATIAL; i++)
        taps *= (double)pl_window_attr(node, "kernel_shape", i, 1);
    return taps <= MOST_TAPS;
}

/* Both images are channels-last. `window` is NULL for the whole image. */
static pl_edge *emit_pool(pl_builder *b, pl_edge *codes, const pl_node *window, int reduction,
                          pl_quantization x, pl_quantization y) {
    static const char *const names[] = {"kernel_shape", "strides",  "dilations",
                                        "pads",         "auto_pad", "ceil_mode"};
    pl_attr attrs[1 + PL_COUNT(names)] = {pl_int_attr("reduction", reduction)};
    for (int i = 0; window && i < PL_COUNT(names); i++)
        attrs[1 + i] = pl_attr_of(window, names[i]);
    return pl_emit_with_forms(b, PL_FUSED_DOMAIN ":QuantizedPool", PL_EDGES(codes),
                              (pl_attrs){attrs, PL_COUNT(attrs)}, (pl_quantization[]){x, y}, 2);
}

static bool is_plain_max_pool(const pl_node *node) {
    return pl_node_is(node, "MaxPool") && !pl_output(node, 1) && has_small_window(node);
}

static pl_edge *fuse_max_pool(pl_builder *b, const pl_node *node) {
    pl_edge *x = pl_input(node, 0);
    pl_quantization form = {x->type.dtype, 1};
    return pl_is_byte_image(x) ? pl_channels_first(b, emit_pool(b, pl_channels_last(b, x), node,
                                                                PL_INT8_MAX, form, form))
                               : NULL;
}

static pl_edge *fuse_average_pool(pl_builder *b, const pl_node *node, const pl_coding *x,
                                  const pl_coding *y) {
    bool counts_padding = pl_window_pads_itself(node);
    for (int i = 0; i < 2 * PL_MAX_SPATIAL; i++)
        counts_padding |= pl_window_attr(node, "pads", i, 0) != 0;
    counts_padding &= pl_attr_int(node, "count_include_pad", 0) != 0;
    /* With ceil_mode, a window may also have taps beyond the padding, which never count. */
    if (!has_small_window(node) || (counts_padding && pl_attr_int(node, "ceil_mode", 0)))
        return NULL;
    return pl_channels_first(b, emit_pool(b, pl_channels_last(b, x->codes), node,
                                          counts_padding ? PL_INT8_PADDED_MEAN : PL_INT8_MEAN,
                                          x->form, y->form));
}

/* The mean of each channel of an image in either layout. At rank 3 it would more likely be that of
 * each row, for a norm. */
static pl_edge *fuse_mean(pl_builder *b, const pl_node *node, const pl_coding *x,
                          const pl_coding *y) {
    int rank = x->codes->type.rank;
    const pl_tensor *listed = pl_constant(pl_input(node, 1));
    if (rank < 4 || !listed || pl_tensor_count(listed) != rank - 2) return NULL;
    int64_t axes[PLAIT_MAX_RANK];
    pl_axes reduced = 0, inner = (1u << (rank - 1)) - 2;
    for (int i = 0; i < rank - 2; i++)
        reduced |= 1u << (axes[i] = pl_axis(pl_tensor_int(listed, i), rank));
    if (reduced != inner && reduced != inner << 1) return NULL;
    pl_edge *mean = emit_pool(b, reduced == inner ? x->codes : pl_channels_last(b, x->codes), NULL,
                              PL_INT8_MEAN, x->form, y->form);
    if (reduced != inner) mean = pl_channels_first(b, mean);
    return pl_attr_int(node, "keepdims", 1) ? mean : pl_squeeze(b, mean, (pl_ints){axes, rank - 2});
}

/* Operators that only pick elements, and so may come before or after the rounding */

/* The inputs that `node` picks from, or none. */
static pl_inputs picked_inputs(const pl_node *node) {
    if (node->fault || *node->domain || node->output_count != 1) return 0;
    bool is_nearest = pl_node_is(node, "Resize") &&
                      strcmp(pl_attr_string(node, "mode", "nearest"), "nearest") == 0 &&
                      strcmp(pl_attr_string(node, "coordinate_transformation_mode", ""),
                             "tf_crop_and_resize") != 0;
    return is_nearest || is_plain_max_pool(node) ? PL_INPUT(0) : node->op->moves;
}

static pl_edge *quantize_input(pl_builder *b, pl_edge *input, const void *y) {
    return emit_quantize(b, input, y);
}

/* Pad's value is 0 unless it is given, and so has to be given to be rounded. */
static pl_edge *pad_codes(pl_builder *b, const pl_node *node, const pl_coding *y) {
    pl_edge *value = pl_input(node, 2);
    bool is_given = value && pl_type_count(&value->type) != 0;
    if (is_given && pl_type_count(&value->type) != 1) return NULL;
    value = is_given ? emit_quantize(b, value, y) : pl_zero_of(b, y);
    return pl_emit(b, "Pad",
                   PL_EDGES(emit_quantize(b, pl_input(node, 0), y), pl_input(node, 1), value,
                            pl_input(node, 3)),
                   pl_attrs_of(node));
}

/* Whether `reals` are dequantised, but for nodes that only pick from them. */
static bool comes_from_codes(const pl_edge *reals) {
    enum { LONGEST_WAY = 4 };
    pl_coding x;
    for (int i = 0; i < LONGEST_WAY; i++, reals = pl_input(reals->producer, 0)) {
        if (pl_is_dequantized(reals, PL_NO_AXIS, &x)) return true;
        if (!reals->producer || !pl_sole_user(reals) || !picked_inputs(reals->producer)) break;
    }
    return false;
}

/* Rounding first pays if it undoes a dequantisation, or if there is no more to round than after. */
static pl_edge *round_first(pl_builder *b, const pl_node *node, const pl_coding *y) {
    pl_edge *picked;
    if (!picked_inputs(node) || !(comes_from_codes(pl_input(node, 0)) || pl_is_reshaping(node) ||
                                  pl_node_is(node, "Concat") || pl_node_is(node, "MaxPool")))
        return NULL;
    if (pl_node_is(node, "Pad")) return pad_codes(b, node, y);
    pl_emit_changed(b, node, picked_inputs(node), quantize_input, y, &picked);
    return picked;
}

static pl_edge *given_input(pl_builder *b, pl_edge *input, const void *given) {
    return (pl_edge *)given;
}

/* The parts of a Split may be rounded in different ways, so it is dequantised afterwards. */
static void split_codes(pl_env *env, pl_node *node) {
    pl_coding x;
    if (!pl_node_is(node, "Split") || !pl_is_dequantized(pl_input(node, 0), PL_NO_AXIS, &x)) return;
    pl_builder b = pl_builder_before(env, node);
    pl_edge **parts = pl_alloc(env, (size_t)node->output_count, sizeof(pl_edge *));
    if (!parts) return;
    pl_emit_changed(&b, node, PL_INPUT(0), given_input, x.codes, parts);
    for (int i = 0; i < node->output_count; i++)
        parts[i] = emit_dequantize(&b, parts[i], &x);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->uses)
            pl_fuse_replace(env, node->outputs[i], parts[i]);
    pl_free(parts);
}

/* What a QuantizeLinear rounds */

static pl_edge *fuse_operator(pl_builder *b, const pl_edge *reals, const pl_coding *y) {
    const pl_node *node = reals->producer;
    if (!node || node->fault || !pl_sole_user(reals)) return NULL;
    if (pl_node_is(node, "Add") || pl_node_is(node, "Sub") || pl_node_is(node, "Mul"))
        return fuse_arithmetic(b, node, y);
    pl_coding x;
    if (pl_is_dequantized(pl_input(node, 0), PL_NO_AXIS, &x) && pl_is_byte_image(x.codes)) {
        if (pl_node_is(node, "AveragePool")) return fuse_average_pool(b, node, &x, y);
        if (pl_node_is(node, "ReduceMean")) return fuse_mean(b, node, &x, y);
        if (pl_node_is(node, "GlobalAveragePool"))
            return pl_channels_first(
                b, emit_pool(b, pl_channels_last(b, x.codes), NULL, PL_INT8_MEAN, x.form, y->form));
    }
    pl_edge *product = pl_fuse_quantized_product(b, node, y);
    return product ? product : round_first(b, node, y);
}

/* Whether saturating to `y` would do all that the clamp does. */
static bool is_idle(const pl_scalar_function *clamp, const pl_coding *y) {
    float lowest = (float)((y->form.dtype == PLAIT_INT8 ? -128 : 0) - y->form.zero);
    return clamp->alpha / y->form.scale < lowest + 0.49f &&
           clamp->beta / y->form.scale > lowest + 254.51f;
}

/* Rounding keeps the order of numbers, so it may come before a clamp too, which is then a table. */
static pl_edge *fuse_before_clamp(pl_builder *b, const pl_node *node, const pl_coding *y) {
    pl_edge *codes = fuse_operator(b, pl_input(node, 0), y), *clamped;
    if (!codes) return NULL;
    pl_emit_changed(b, node, PL_INPUT(0), given_input, emit_dequantize(b, codes, y), &clamped);
    return emit_quantize(b, clamped, y);
}

static bool is_same_form(const pl_coding *x, const pl_coding *y) {
    return x->form.dtype == y->form.dtype && x->form.scale == y->form.scale &&
           x->form.zero == y->form.zero;
}

static pl_edge *fuse_quantize(pl_builder *b, pl_edge *reals, const pl_coding *y) {
    pl_scalar_function clamp;
    bool clamps = pl_sole_user(reals) && pl_match_activation(reals->producer, &clamp) &&
                  clamp.kind == PL_FN_CLAMP;
    if (clamps && is_idle(&clamp, y)) {
        reals = pl_input(reals->producer, 0);
        clamps = false;
    }
    pl_coding x;
    if (pl_is_dequantized(reals, PL_NO_AXIS, &x) && is_same_form(&x, y)) return x.codes;
    pl_edge *table = pl_tabulate(b, y->codes);
    if (table) return table;
    return clamps ? fuse_before_clamp(b, reals->producer, y) : fuse_operator(b, reals, y);
}

static pl_edge *fuse(pl_builder *b, const pl_node *node) {
    pl_coding y;
    if (pl_is_quantized(node->outputs[0], &y)) return fuse_quantize(b, pl_input(node, 0), &y);
    if (is_plain_max_pool(node)) return fuse_max_pool(b, node);
    pl_edge *product = pl_fuse_integer_product(b, node);
    return product ? product : pl_fuse_quantized_product(b, node, NULL);
}

static void fuse_node(pl_env *env, pl_node *node) {
    if (pl_constant(node->outputs[0])) return; /* Such as a table made here, which is folded. */
    pl_builder b = pl_builder_before(env, node);
    pl_edge *fused = fuse(&b, node);
    if (fused) pl_fuse_replace(env, node->outputs[0], fused);
}

plait_status pl_fuse_quantized(pl_env *env, pl_model *model) {
    PL_TRY(pl_fuse_each(env, model, make_unsigned));
    PL_TRY(pl_fuse_each(env, model, split_codes));
    return pl_fuse_each(env, model, fuse_node);
}
