#include "passes/lower/quantized/parts.h"

#include "base/memory.h"

#include <math.h>

static bool read_coding(const pl_node *node, pl_edge *codes, const pl_edge *reals, pl_coding *out) {
    *out =
        (pl_coding){codes, pl_input(node, 1), pl_input(node, 2), .form.dtype = codes->type.dtype};
    if (!pl_type_is_ranked(&codes->type) || !pl_is_8_bit(codes->type.dtype) ||
        reals->type.dtype != PLAIT_FLOAT32 || out->scale->type.dtype != PLAIT_FLOAT32 ||
        pl_attr_int(node, "block_size", 0) != 0 || pl_attr_int(node, "precision", 0) != 0)
        return false;
    double scale = 0, zero = 0;
    out->is_single = pl_scalar_value(out->scale, &scale) &&
                     (!out->zero || pl_scalar_value(out->zero, &zero)) && scale > 0 &&
                     isnormal((float)scale);
    out->form.scale = (float)scale;
    out->form.zero = (int32_t)zero;
    if (!out->is_single) out->axis = pl_axis(pl_attr_int(node, "axis", 1), codes->type.rank);
    return out->is_single || pl_type_count(&out->scale->type) > 1;
}

bool pl_is_dequantized(const pl_edge *edge, int axis, pl_coding *out_coding) {
    const pl_node *node = pl_made_by(edge, "DequantizeLinear");
    return node && read_coding(node, pl_input(node, 0), edge, out_coding) &&
           (out_coding->is_single || out_coding->axis == axis);
}

bool pl_is_quantized(pl_edge *edge, pl_coding *out_coding) {
    const pl_node *node = pl_made_by(edge, "QuantizeLinear");
    return node && read_coding(node, edge, pl_input(node, 0), out_coding) && out_coding->is_single;
}

pl_edge *pl_zero_of(pl_builder *b, const pl_coding *x) {
    return x->zero ? x->zero : pl_full_like(b, pl_cast(b, x->scale, x->form.dtype), 0);
}

pl_edge *pl_emit_with_forms(pl_builder *b, const char *op, pl_edges in, pl_attrs attrs,
                            const pl_quantization *forms, int count) {
    int64_t types[3], zeros[3];
    float scales[3];
    for (int i = 0; i < count; i++) {
        types[i] = forms[i].dtype;
        scales[i] = forms[i].scale;
        zeros[i] = forms[i].zero;
    }
    pl_edge *y;
    pl_emit_amended(b, op, in, attrs,
                    PL_ATTRS(pl_ints_attr("types", types, count),
                             pl_floats_attr("scales", scales, count),
                             pl_ints_attr("zeros", zeros, count)),
                    1, &y);
    return y;
}

void pl_emit_changed(pl_builder *b, const pl_node *node, pl_inputs changed, pl_input_change *change,
                     const void *user, pl_edge **out) {
    pl_edges in = {pl_alloc(b->env, (size_t)node->input_count, sizeof(pl_edge *))};
    for (; in.items && in.count < node->input_count; in.count++) {
        pl_edge *input = pl_input(node, in.count);
        in.items[in.count] = pl_inputs_have(changed, in.count) ? change(b, input, user) : input;
    }
    pl_emit_node(b, node->op_type, in, pl_attrs_of(node), node->output_count, out);
    pl_free(in.items);
}
