/* ONNX Runtime's operators that scikit-learn's neighbours, kernels and hashers are exported with.
 */
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"

#include <string.h>

/* CDist */

/* As |x|^2 + |y|^2 - 2 x.y, which needs no tensor of all the differences. In float32 that would
 * lose the distances between near points. */
static pl_edge *squared_distances(pl_builder *b, pl_edge *x, pl_edge *y) {
    x = pl_cast(b, x, PLAIT_FLOAT64);
    y = pl_swap_last_axes(b, pl_cast(b, y, PLAIT_FLOAT64));
    pl_edge *x_squares = pl_reduce(b, "ReduceSumSquare", x, PL_INTS(1), true);
    pl_edge *squares = pl_add(b, x_squares, pl_reduce(b, "ReduceSumSquare", y, PL_INTS(0), true));
    return pl_sub(b, squares, pl_matmul(b, pl_scale(b, x, 2), y));
}

/* Where points coincide, rounding may leave a negative square, and the root has no slope. */
static void expand_distances(pl_builder *b, const pl_node *node, pl_edge **out) {
    const char *metric = pl_attr_string(node, "metric", "sqeuclidean");
    bool takes_root = strcmp(metric, "euclidean") == 0;
    if (!takes_root && strcmp(metric, "sqeuclidean") != 0)
        pl_emit_fail(b, PLAIT_UNSUPPORTED, "the metric '%s' is not supported", metric);
    if (!pl_settle_ranks(b, node, PL_RANKS({2, 2}, {2, 2}), out)) return;
    pl_edge *y = squared_distances(b, pl_input(node, 0), pl_input(node, 1));
    pl_edge *zero = pl_scalar_like(b, y, 0), *coincide = pl_emit2(b, "LessOrEqual", y, zero);
    if (takes_root) y = pl_emit1(b, "Sqrt", pl_where(b, coincide, pl_scalar_like(b, y, 1), y));
    out[0] = pl_cast_like(b, pl_where(b, coincide, zero, y), pl_input(node, 0));
}

/* MurmurHash3: Austin Appleby's hash of 32 bits, of each string or of each number's bytes. */

static uint32_t rotate_left(uint32_t word, int bits) {
    return word << bits | word >> (32 - bits);
}

/* Up to four bytes, as a little-endian word, scrambled. */
static uint32_t scramble(const uint8_t *bytes, size_t count) {
    uint32_t word = 0;
    for (size_t i = 0; i < count; i++)
        word |= (uint32_t)bytes[i] << 8 * i;
    return rotate_left(word * 0xCC9E2D51, 15) * 0x1B873593;
}

static uint32_t murmur_hash(plait_string key, uint32_t seed) {
    const uint8_t *bytes = (const uint8_t *)key.data;
    uint32_t hash = seed;
    size_t left = key.size;
    for (; left >= 4; left -= 4, bytes += 4)
        hash = rotate_left(hash ^ scramble(bytes, 4), 13) * 5 + 0xE6546B64;
    hash ^= scramble(bytes, left) ^ (uint32_t)key.size;
    hash = (hash ^ hash >> 16) * 0x85EBCA6B;
    hash = (hash ^ hash >> 13) * 0xC2B2AE35;
    return hash ^ hash >> 16;
}

static void infer_hash(pl_infer *c) {
    c->out[0].dtype = pl_attr_int(c->node, "positive", 1) == 1 ? PLAIT_UINT32 : PLAIT_INT32;
    if (pl_type_is_ranked(c->in[0])) pl_infer_like(c, 0, 0);
}

static plait_status run_hash(pl_run *c) {
    const pl_tensor *x = c->in[0];
    size_t width = pl_dtype_size(x->dtype);
    uint32_t seed = (uint32_t)pl_attr_int(c->node, "seed", 0), *hashes = c->out[0]->data;
    for (int64_t i = 0, count = pl_tensor_count(x); i < count; i++) {
        plait_string key = x->dtype == PLAIT_STRING
                               ? ((const plait_string *)x->data)[i]
                               : (plait_string){(const char *)x->data + (size_t)i * width, width};
        hashes[i] = murmur_hash(key, seed);
    }
    return PLAIT_OK;
}

const pl_op pl_contrib_features_ops[] = {
    {"CDist", PL_MICROSOFT_DOMAIN, .expand = expand_distances, .axes = &pl_axes_batch_first},
    {"MurmurHash3", PL_MICROSOFT_DOMAIN, .flags = PL_OP_UNRANKED, .infer = infer_hash,
     .run = run_hash, .no_gradient = "its results are hashes", .axes = &pl_axes_kept},
    {0},
};
