/* Reading the operands of a product, and writing its results. The host defines LEFT, which is a
 * PL_LEFT_ kind, and RIGHT, which is a PL_AS_ format. Whatever lies outside an operand reads as 0.
 */

/* After the epilogue's terms, every kernel of a product has these operands. */
typedef struct operands {
    terms epilogue;
    GLOBAL float *result, *partial_sums;
    GLOBAL const char *left, *right;
    GLOBAL const float *scales, *zeros;
} operands;

#define PRODUCT_OPERANDS                                                                           \
    {                                                                                              \
        TERMS, OPERAND(float, 6), OPERAND(float, 7), OPERAND(const char, 8),                       \
            OPERAND(const char, 9), OPERAND(const float, 10), OPERAND(const float, 11)             \
    }

FUNCTION int batch_offset(const pl_product_parameters *p, int batch, const int *steps) {
    int inner = peel(&batch, p->inner_batches);
    return batch * steps[0] + inner * steps[1];
}

/* A quad's place in an operand. Its first element is inside if `count` is above 0. */
typedef struct quad_place {
    int major, minor, count;
} quad_place;

/* `line` is a row of the left operand or a column of the right one. */
FUNCTION quad_place place_quad(const pl_matrix_layout *layout, int line, int lines, int k,
                               int end) {
    quad_place q;
    q.major = layout->is_minor_depth ? line : k;
    q.minor = layout->is_minor_depth ? k : line;
    q.count = line >= lines || k >= end ? 0 : layout->is_minor_depth ? end - k : lines - line;
    return q;
}

FUNCTION float4 load_vector(GLOBAL const char *elements, int at, int format) {
    if (format == PL_AS_FLOAT32)
        return *(GLOBAL const float4 *)((GLOBAL const float *)elements + at);
    uint2 pairs = *(GLOBAL const uint2 *)((GLOBAL const ushort *)elements + at);
    if (format == PL_AS_FLOAT16)
        return QUAD(from_float16(pairs.x & 0xFFFF), from_float16(pairs.x >> 16),
                    from_float16(pairs.y & 0xFFFF), from_float16(pairs.y >> 16));
    return QUAD(from_bfloat16(pairs.x), from_bfloat16(pairs.x >> 16), from_bfloat16(pairs.y),
                from_bfloat16(pairs.y >> 16));
}

FUNCTION float4 load_matrix(GLOBAL const char *elements, const pl_matrix_layout *layout, int start,
                            quad_place q, int format) {
    if (q.count <= 0) return QUAD(0, 0, 0, 0);
    int at = start + q.major * layout->major_step + q.minor * layout->minor_step;
    if (layout->is_aligned) return load_vector(elements, at, format);
    float x[4];
    UNROLLED (i, 4)
        x[i] = i < q.count ? load_float(elements, at + i * layout->minor_step, format) : 0;
    return QUAD(x[0], x[1], x[2], x[3]);
}

/* Where a feature of a pixel's patch lies in the image, if it does. */
FUNCTION bool find_in_patch(const pl_product_parameters *p, int pixel, int feature, int *out_at) {
    int at = peel(&feature, p->patches.channels) * p->left.minor_step;
    bool is_inside = true;
    UNROLLED (back, 3) {
        const pl_patch_axis *axis = &p->patches.axes[2 - back];
        int place = peel(&pixel, axis->positions) * axis->stride +
                    peel(&feature, axis->taps) * axis->dilation + axis->origin;
        is_inside &= (uint)place < (uint)axis->size;
        at += is_inside ? place * axis->step : 0;
    }
    *out_at = at + pixel * p->patches.sample_step;
    return is_inside;
}

FUNCTION float4 load_left(const pl_product_parameters *p, const operands *o, int start,
                          quad_place q) {
    if (LEFT == PL_LEFT_MATRIX) return load_matrix(o->left, &p->left, start, q, PL_AS_FLOAT32);
    int at;
    if (p->left.is_aligned)
        return q.count > 0 && find_in_patch(p, q.major, q.minor, &at)
                   ? load_vector(o->left, start + at, PL_AS_FLOAT32)
                   : QUAD(0, 0, 0, 0);
    float x[4];
    UNROLLED (i, 4)
        x[i] = i < q.count && find_in_patch(p, q.major, q.minor + i, &at)
                   ? load_float(o->left, start + at, PL_AS_FLOAT32)
                   : 0;
    return QUAD(x[0], x[1], x[2], x[3]);
}

/* Blocks are whole quads. The major step of codes counts quads too. */
FUNCTION float4 load_right(const pl_product_parameters *p, const operands *o, int start,
                           quad_place q) {
    if (RIGHT != PL_AS_CODES) return load_matrix(o->right, &p->right, start, q, RIGHT);
    if (q.count <= 0) return QUAD(0, 0, 0, 0);
    int bits = p->codes.bits, block = q.major * p->codes.blocks + divide(q.minor, p->codes.block);
    uint codes = (uint)load_bits(o->right, q.major * p->right.major_step + q.minor / 4, bits / 2);
    float scale = o->scales[block], zero = o->zeros ? o->zeros[block] : p->codes.common_zero, x[4];
    UNROLLED (i, 4)
        x[i] = i < q.count ? ((float)(codes >> i * bits & ((1u << bits) - 1)) - zero) * scale : 0;
    return QUAD(x[0], x[1], x[2], x[3]);
}

FUNCTION int place_of_result(const pl_product_parameters *p, int batch, int row, int column) {
    const pl_result_layout *to = &p->result;
    int at = to->origin + batch_offset(p, batch, to->batch_steps) + column * to->column_step;
    if (LEFT != PL_LEFT_MATRIX)
        UNROLLED (back, 3)
            at += peel(&row, to->sizes[2 - back]) * to->row_steps[3 - back];
    return at + row * to->row_steps[0];
}

FUNCTION void store_result(const pl_product_parameters *p, const operands *o, int batch, int row,
                           int column, float sum) {
    int at = place_of_result(p, batch, row, column),
        term = batch * p->result.batch_columns + column;
    o->result[at] = finish(&p->epilogue, &o->epilogue, sum, at, term);
}

/* Partial sums are dense [spans, batches, rows, columns]. */
FUNCTION void store_sum(const pl_product_parameters *p, const operands *o, int batch, int row,
                        int column, float sum) {
    if (row >= p->rows.size || column >= p->columns.size) return;
    int matrix = GROUP(1) * p->batches + batch;
    if (o->partial_sums)
        o->partial_sums[(matrix * p->rows.size + row) * p->columns.size + column] = sum;
    else
        store_result(p, o, batch, row, column, sum);
}

enum { SUMS_AT_ONCE = 4 };

/* The same for sums whose rows are `step` apart. A store might change a term of the epilogue, so
 * only by loading for all of them first can those loads be in flight together. */
FUNCTION void store_sums(const pl_product_parameters *p, const operands *o, int batch, int row,
                         int step, int column, float sums[SUMS_AT_ONCE]) {
    if (row >= p->rows.size || column >= p->columns.size) return;
    int at[SUMS_AT_ONCE], matrix = GROUP(1) * p->batches + batch;
    UNROLLED (i, SUMS_AT_ONCE) {
        int own = row + i * step < p->rows.size ? row + i * step : row;
        at[i] = o->partial_sums ? (matrix * p->rows.size + own) * p->columns.size + column
                                : place_of_result(p, batch, own, column);
    }
    if (!o->partial_sums)
        finish_all(&p->epilogue, &o->epilogue, sums, at, SUMS_AT_ONCE,
                   batch * p->result.batch_columns + column);
    UNROLLED (i, SUMS_AT_ONCE)
        if (row + i * step < p->rows.size)
            (o->partial_sums ? o->partial_sums : o->result)[at[i]] = sums[i];
}
