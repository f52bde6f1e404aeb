/* ONNX Runtime's other operators on weights that are quantised in blocks. */
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/quant/nbits.h"
#include "shape/prove.h"

#include <string.h>

/* GatherBlockQuantized: the slices are gathered first, so that only they are decoded. */

enum { TABLE, INDICES, SCALES, ZEROS };
enum { HIGHEST_TABLE_RANK = 4 }; /* Of a table whose rank is not known ahead of time. */

typedef struct gathering {
    int rank;
    int64_t axis, blocked_axis, block;
    int64_t bits;     /* Of a code that shares a byte with others; else 8. */
    pl_edge *indices; /* As int64, in range and not negative. */
    pl_edge *in_range;
    pl_edge *blocks; /* The block of each element along the blocked axis. */
} gathering;

static bool read_gathering(pl_builder *b, const pl_node *node, gathering *g) {
    const pl_type *table = &pl_input(node, TABLE)->type;
    bool has_floats = pl_dtype_is_float(table->dtype);
    *g = (gathering){table->rank, pl_attr_int(node, "gather_axis", 0),
                     pl_attr_int(node, "quantize_axis", 1), pl_attr_int(node, "block_size", 128),
                     table->dtype == PLAIT_UINT8 ? pl_attr_int(node, "bits", 4) : 8};
    if (g->axis < 0) g->axis += g->rank;
    if (g->blocked_axis < 0) g->blocked_axis += g->rank;
    if (g->block == 0 && has_floats) g->block = INT32_MAX;
    if (pl_min(g->axis, g->blocked_axis) < 0 || pl_max(g->axis, g->blocked_axis) >= g->rank)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "gather_axis or quantize_axis is out of range");
    if (g->block < 1 || (g->bits != 2 && g->bits != 4 && g->bits != 8))
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "block_size must be positive, and bits 2, 4 or 8");
    if (has_floats && pl_input(node, ZEROS))
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "a table of floats takes no zero points");
    pl_refuse_feature(
        b, g->bits < 8 && (g->blocked_axis != g->rank - 1 || g->axis == g->rank - 1),
        "with packed codes, gathering along the last axis or quantising along another");
    return !pl_failed(b->env);
}

/* There is a scale for each block. For a table of floats, it may be shared along the other axes. */
static void check_scales(pl_builder *b, const pl_node *node, const gathering *g) {
    const pl_type *table = &pl_input(node, TABLE)->type, *scales = &pl_input(node, SCALES)->type;
    for (int axis = 0; axis < g->rank; axis++) {
        pl_dim wanted = table->dims[axis];
        if (axis == g->blocked_axis)
            wanted =
                pl_dim_ceil_div(&b->algebra, pl_dim_affine(&b->algebra, wanted, 8 / g->bits, 0),
                                pl_dim_of(g->block));
        bool may_share = axis != g->blocked_axis && pl_dtype_is_float(table->dtype);
        if (!(may_share ? pl_require_broadcast_to : pl_require_eq)(&b->algebra, scales->dims[axis],
                                                                   wanted))
            pl_emit_fail(b, PLAIT_INVALID_MODEL, "axis %d of the scales must have size %s", axis,
                         pl_dim_label(wanted).text);
    }
}

static void read_indices(pl_builder *b, const pl_node *node, gathering *g) {
    pl_edge *given = pl_cast(b, pl_input(node, INDICES), PLAIT_INT64), *zero = pl_emit_int(b, 0);
    pl_edge *size = pl_length_of(b, pl_input(node, TABLE), g->axis);
    given = pl_where(b, pl_emit2(b, "Less", given, zero), pl_add(b, given, size), given);
    g->indices = pl_emit3(b, "Clip", given, zero, pl_shift(b, size, -1));
    g->in_range = pl_emit2(b, "Equal", given, g->indices);
    for (int64_t axis = g->axis + 1; axis < g->rank; axis++)
        g->in_range = pl_unsqueeze(b, g->in_range, PL_INTS(-1));
}

static pl_edge *gather(pl_builder *b, pl_edge *x, pl_edge *indices, int64_t axis) {
    return pl_emit(b, "Gather", PL_EDGES(x, indices), PL_ATTRS(pl_int_attr("axis", axis)));
}

/* Codes in the smallest type that holds them and that Gather takes. */
static pl_edge *gatherable(pl_builder *b, pl_edge *codes) {
    if (codes->type.dtype == PLAIT_UINT8) return codes;
    return pl_cast(b, codes, pl_dtype_is_float(codes->type.dtype) ? PLAIT_FLOAT16 : PLAIT_INT8);
}

/* The scale or the zero point of each element of the result, as float32. */
static pl_edge *for_each_element(pl_builder *b, const gathering *g, pl_edge *x, int64_t bits) {
    if (g->axis == g->blocked_axis) {
        x = gather(b, x, pl_div(b, g->indices, pl_emit_int(b, g->block)), g->axis);
        return pl_cast(b, x, PLAIT_FLOAT32);
    }
    pl_edge *last = pl_shift(b, pl_length_of(b, x, g->axis), -1);
    x = pl_unpack_codes(b, gather(b, x, pl_emit2(b, "Min", g->indices, last), g->axis), bits, NULL);
    return gather(b, pl_cast(b, x, PLAIT_FLOAT32), g->blocks,
                  g->blocked_axis - (g->blocked_axis < g->axis ? 0 : g->rank));
}

static bool settle_tables(pl_builder *b, const pl_node *node, pl_edge **out) {
    int rank = pl_input(node, TABLE)->type.rank;
    if (rank <= 0) return pl_settle_ranks(b, node, PL_RANKS({1, HIGHEST_TABLE_RANK}), out);
    return pl_settle_ranks(b, node, PL_RANKS([SCALES] = {rank, rank}, {rank, rank}), out);
}

static void expand_decoding(pl_builder *b, const pl_node *node, pl_edge **out) {
    gathering g;
    if (!settle_tables(b, node, out) || !read_gathering(b, node, &g)) return;
    check_scales(b, node, &g);
    read_indices(b, node, &g);
    pl_edge *table = pl_input(node, TABLE), *zeros = pl_input(node, ZEROS);
    pl_edge *length = pl_scale(b, pl_length_of(b, table, g.blocked_axis), 8.0 / (double)g.bits);
    g.blocks = pl_div(b, pl_iota(b, length), pl_emit_int(b, g.block));

    pl_edge *y = gather(b, gatherable(b, table), g.indices, g.axis);
    y = pl_cast(b, pl_unpack_codes(b, y, g.bits, NULL), PLAIT_FLOAT32);
    if (zeros)
        y = pl_sub(b, y, for_each_element(b, &g, gatherable(b, zeros), g.bits));
    else if (table->type.dtype == PLAIT_UINT8)
        y = pl_shift(b, y, -(1 << (g.bits - 1)));
    y = pl_mul(b, y, for_each_element(b, &g, pl_input(node, SCALES), 8));
    y = pl_where(b, g.in_range, y, pl_scalar_like(b, y, 0));
    out[0] = pl_cast_like(b, y, pl_input(node, SCALES));
}

/* NBitsGather is GatherBlockQuantized on the rows of a table that lies as MatMulNBits' weights do,
 * and has that operator's attributes too. With `tied` set, such a product has the same weights, and
 * the rows come from its packed copy. */

static bool has_sizes(const pl_edge *x, int64_t rows, int64_t columns) {
    return x->type.rank == 2 && pl_dim_is(x->type.dims[0], rows) &&
           pl_dim_is(x->type.dims[1], columns);
}

static bool is_embedding(const pl_node *node, const gathering *g) {
    const pl_type *table = &pl_input(node, TABLE)->type, *ids = &pl_input(node, INDICES)->type;
    const pl_edge *zeros = pl_input(node, ZEROS);
    if (table->dtype != PLAIT_UINT8 || g->rank != 2 || g->axis != 0 || g->blocked_axis != 1 ||
        pl_type_count(table) <= 0 || !pl_type_is_ranked(ids) || ids->rank == PLAIT_MAX_RANK ||
        pl_max(table->dims[0].n, table->dims[1].n) > 1 << 24)
        return false;
    int64_t n = table->dims[0].n, k = table->dims[1].n * 8 / g->bits, blocks = k / g->block;
    return g->block % 8 == 0 && k % g->block == 0 && has_sizes(pl_input(node, SCALES), n, blocks) &&
           (!zeros || has_sizes(zeros, n, pl_ceil_div(blocks * g->bits, 8)));
}

static void expand_gather(pl_builder *b, const pl_node *node, pl_edge **out) {
    gathering g;
    if (!settle_tables(b, node, out) || !read_gathering(b, node, &g)) return;
    if (!is_embedding(node, &g)) {
        expand_decoding(b, node, out);
        return;
    }
    pl_edge *table = pl_input(node, TABLE);
    out[0] = pl_emit(b, PL_FUSED_DOMAIN ":NBitsGather",
                     PL_EDGES(table, pl_cast(b, pl_input(node, INDICES), PLAIT_INT64),
                              pl_input(node, SCALES), pl_input(node, ZEROS)),
                     PL_ATTRS(pl_int_attr("N", table->type.dims[0].n),
                              pl_int_attr("K", table->type.dims[1].n * 8 / g.bits),
                              pl_int_attr("bits", g.bits), pl_int_attr("block_size", g.block)));
}

static void infer_rows(pl_infer *c) {
    int64_t k = pl_attr_int(c->node, "K", 0), bits = pl_attr_int(c->node, "bits", 0);
    int64_t blocks = k / pl_attr_int(c->node, "block_size", 1);
    pl_dim n = pl_dim_of(pl_attr_int(c->node, "N", 0));
    if (!pl_infer_rank(c, INDICES, 0, PLAIT_MAX_RANK - 1)) return;
    pl_infer_shape_is(c, TABLE, 2, (pl_dim[]){n, pl_dim_of(k * bits / 8)});
    pl_infer_shape_is(c, SCALES, 2, (pl_dim[]){n, pl_dim_of(blocks)});
    pl_infer_shape_is(c, ZEROS, 2, (pl_dim[]){n, pl_dim_of(pl_ceil_div(blocks * bits, 8))});
    pl_infer_set(c, 0, c->in[INDICES]->rank, c->in[INDICES]->dims);
    pl_infer_append(c, 0, pl_dim_of(k));
    c->out[0].dtype = c->in[SCALES]->dtype;
}

static plait_status prepare_rows(pl_prepare *c) {
    static const int stored[] = {TABLE, SCALES, ZEROS};
    const pl_tensor *in[1 + PL_COUNT(stored)] = {0};
    if (!pl_attr_int(c->node, "tied", 0)) return PLAIT_OK;
    for (int i = 0; i < PL_COUNT(stored) && pl_input(c->node, stored[i]); i++) {
        in[i + 1] = pl_constant(pl_input(c->node, stored[i]));
        if (!in[i + 1] || !pl_tensor_is_contiguous(in[i + 1])) return PLAIT_OK;
    }
    c->state = pl_prepare_nbits(c, in);
    c->consumed = PL_INPUT(TABLE) | PL_INPUT(SCALES) | PL_INPUT(ZEROS);
    return pl_status(c->env);
}

static int code_at(const pl_tensor *table, int64_t row, int64_t index, int bits) {
    const uint8_t *bytes = (const uint8_t *)table->data + row * table->strides[0];
    return bytes[index * bits / 8 * table->strides[1]] >> index * bits % 8 & ((1 << bits) - 1);
}

static void decode_row(const pl_run *c, int64_t row, int64_t k, float *to) {
    int64_t blocks = c->in[SCALES]->dims[1], block = k / blocks;
    int bits = (int)(c->in[TABLE]->dims[1] * 8 / k);
    for (int64_t at = 0; at < blocks; at++) {
        float scale = (float)pl_tensor_float(c->in[SCALES], row * blocks + at);
        int zero = c->in[ZEROS] ? code_at(c->in[ZEROS], row, at, bits) : 1 << (bits - 1);
        for (int64_t i = at * block; i < (at + 1) * block; i++)
            to[i] = (float)(code_at(c->in[TABLE], row, i, bits) - zero) * scale;
    }
}

static plait_status run_rows(pl_run *c) {
    const int64_t *ids = c->in[INDICES]->data, n = c->in[TABLE]->dims[0];
    int64_t k = c->out[0]->dims[c->out[0]->rank - 1];
    float *to = c->out[0]->data;
    for (int64_t i = 0, count = pl_tensor_count(c->in[INDICES]); i < count; i++, to += k) {
        int64_t row = ids[i] < 0 ? ids[i] + n : ids[i];
        if (row < 0 || row >= n)
            memset(to, 0, (size_t)k * sizeof *to);
        else if (c->state)
            pl_unpack_column(c->state, row, to);
        else
            decode_row(c, row, k, to);
    }
    return PLAIT_OK;
}

static int track_rows(const pl_site *s) {
    return s->is_output && s->axis == s->rank - 1 ? PL_AXIS_LOST : s->axis;
}

/* MatMulBnb4: bitsandbytes' weights, [N, K] flattened. Each is one of 16 levels, times the largest
 * magnitude in its block. */

enum { FP4, NF4 };

static const float levels[][16] = {
    [FP4] = {0, 1 / 192.f, 2 / 3.f, 1, 1 / 3.f, 1 / 2.f, 1 / 6.f, 1 / 4.f, -0.f, -1 / 192.f,
             -2 / 3.f, -1, -1 / 3.f, -1 / 2.f, -1 / 6.f, -1 / 4.f},
    /* Quantiles of the normal distribution, as the QLoRA paper defines them. */
    [NF4] = {-1, -0.6961928f, -0.52507305f, -0.3949175f, -0.28444138f, -0.18477343f, -0.091050036f,
             0, 0.0795803f, 0.1609302f, 0.2461123f, 0.33791524f, 0.44070983f, 0.562617f,
             0.72295684f, 1},
};

/* The two levels in each byte, the high half's first. */
static pl_edge *levels_of_bytes(pl_builder *b, int64_t kind) {
    float pairs[256][2];
    for (int byte = 0; byte < 256; byte++) {
        pairs[byte][0] = levels[kind][byte >> 4];
        pairs[byte][1] = levels[kind][byte & 15];
    }
    return pl_emit_tensor(
        b, &(pl_tensor){PLAIT_FLOAT32, 2, pairs, .dims = {256, 2}, .strides = {2, 1}});
}

static void expand_bnb4(pl_builder *b, const pl_node *node, pl_edge **out) {
    int64_t k = pl_attr_int(node, "K", 0), n = pl_attr_int(node, "N", 0);
    int64_t block = pl_attr_int(node, "block_size", 0), kind = pl_attr_int(node, "quant_type", FP4);
    if (pl_min(k, n) < 1 || block < 2 || block % 2 != 0 ||
        pl_max(pl_max(k, n), block) > INT32_MAX || (kind != FP4 && kind != NF4)) {
        pl_emit_fail(
            b, PLAIT_INVALID_MODEL,
            "K and N must be positive, block_size positive and even, and quant_type 0 or 1");
        return;
    }
    int64_t bytes = pl_ceil_div(n * k, 2), blocks = pl_ceil_div(n * k, block);
    pl_edge *codes = pl_reshape_to(b, pl_input(node, 1), PL_INTS(bytes));
    codes = pl_emit2(b, "Pad", codes, pl_emit_ints(b, PL_INTS(0, blocks * block / 2 - bytes)));
    pl_edge *scales = pl_reshape_to(b, pl_input(node, 2), PL_INTS(blocks, 1));
    pl_edge *weights = pl_emit2(b, "Gather", pl_cast_like(b, levels_of_bytes(b, kind), scales),
                                pl_cast(b, codes, PLAIT_INT32));
    weights = pl_mul(b, pl_reshape_to(b, weights, PL_INTS(blocks, block)), scales);
    weights = pl_slice(b, pl_reshape_to(b, weights, PL_INTS(-1)), 0, 0, n * k);
    weights = pl_reshape_to(b, weights, PL_INTS(n, k));
    if (pl_attr_int(node, "transB", 1)) weights = pl_swap_last_axes(b, weights);
    out[0] = pl_matmul(b, pl_input(node, 0), weights);
}

const pl_op pl_contrib_weights_ops[] = {
    {"GatherBlockQuantized", PL_MICROSOFT_DOMAIN, .expand = expand_gather, .axes = &pl_axes_lost},
    {"NBitsGather", PL_FUSED_DOMAIN, .infer = infer_rows, .prepare = prepare_rows, .run = run_rows,
     .expand = expand_decoding, .computes_in = PL_F32,
     .any_layout = PL_INPUT(TABLE) | PL_INPUT(SCALES) | PL_INPUT(ZEROS),
     .axes = PL_AXES(track_rows, PL_INPUT(INDICES))},
    {"MatMulBnb4", PL_MICROSOFT_DOMAIN, .expand = expand_bnb4, .axes = &pl_axes_per_row},
    {0},
};
