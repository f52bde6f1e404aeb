/* DequantizePacked: its attributes and shape. The formats are in gguf.c. */
#include "base/convert.h"
#include "ops/core/axes.h"
#include "ops/quant/gguf.h"
#include "ops/quant/operands.h"

#include <inttypes.h>

static const pl_gguf_format *format_of(const pl_node *node) {
    return pl_gguf_format_named(pl_attr_string(node, "format", ""));
}

static void infer_stated_type(pl_infer *c) {
    pl_dtypes allowed = PL_F32 | PL_F64 | 1 << PLAIT_FLOAT16 | 1 << PLAIT_BFLOAT16;
    int64_t dtype = pl_attr_int(c->node, "output_dtype", PLAIT_FLOAT32);
    if (pl_infer_check(c, pl_dtype_is_valid(dtype) && pl_dtype_in((plait_dtype)dtype, allowed),
                       "output_dtype cannot be %" PRId64, dtype))
        c->out[0].dtype = (plait_dtype)dtype;
    pl_ints shape = pl_attr_ints(c->node, "shape");
    pl_infer_check(c, shape.count > 0, "shape is empty");
    for (int64_t axis = 0; axis < shape.count; axis++) {
        int64_t size = shape.items[axis];
        if (!pl_infer_check(c, size >= 0, "shape holds %" PRId64 ", which is negative", size))
            return;
        pl_infer_append(c, 0, pl_dim_of(size));
    }
}

static void infer_dequantize_packed(pl_infer *c) {
    const pl_gguf_format *format = format_of(c->node);
    if (!format) {
        pl_infer_fail(c, "the format '%s' is unknown", pl_attr_string(c->node, "format", ""));
        return;
    }
    if (!format->decode)
        pl_fail(c->env, PLAIT_UNSUPPORTED, "the format '%s' is not supported", format->name);
    infer_stated_type(c);
    if (!pl_infer_rank(c, 0, 1, 1)) return;
    const pl_type *y = &c->out[0];
    int64_t width = y->dims[y->rank - 1].n;
    if (!pl_infer_check(c, width % format->elements == 0,
                        "rows of %" PRId64 " do not divide into blocks of %d", width,
                        format->elements))
        return;
    int64_t blocks = pl_dim_product(c->algebra, y->dims, 0, y->rank).n / format->elements;
    pl_infer_equal(c, c->in[0]->dims[0],
                   pl_dim_affine(c->algebra, pl_dim_of(blocks), format->bytes, 0),
                   "the bytes given and the bytes that the shape needs");
}

static void decode_blocks(void *user, int64_t begin, int64_t end, int worker) {
    const pl_run *c = user;
    const pl_gguf_format *format = format_of(c->node);
    for (int64_t block = begin; block < end; block++) {
        float elements[PL_GGUF_MOST_ELEMENTS];
        format->decode(elements, pl_element_at(c->in[0], block * format->bytes));
        pl_convert(pl_element_at(c->out[0], block * format->elements), c->out[0]->dtype, elements,
                   PLAIT_FLOAT32, format->elements);
    }
}

static plait_status run_dequantize_packed(pl_run *c) {
    int elements = format_of(c->node)->elements;
    pl_parallel(c->threads, pl_tensor_count(c->out[0]) / elements, 2.0 * elements, decode_blocks,
                c);
    return PLAIT_OK;
}

const pl_op pl_quant_dequantize_packed_ops[] = {
    {"DequantizePacked", .infer = infer_dequantize_packed, .run = run_dequantize_packed,
     .axes = &pl_axes_lost, .flags = PL_OP_DEQUANTIZES},
    {0},
};
