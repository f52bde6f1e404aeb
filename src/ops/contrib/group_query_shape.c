/* What GroupQueryAttention demands of its attributes and operands. */
#include "ops/contrib/group_query.h"

#include <string.h>

static bool is_quantised(const pl_node *node) {
    return pl_input(node, K_SCALE) || pl_input(node, V_SCALE) ||
           pl_attr_int(node, "kv_cache_bit_width", 0) ||
           strcmp(pl_attr_string(node, "k_quant_type", "NONE"), "NONE") != 0 ||
           strcmp(pl_attr_string(node, "v_quant_type", "NONE"), "NONE") != 0;
}

static const char *missing_feature(const pl_node *node) {
    int64_t window = pl_attr_int(node, "local_window_size", -1);
    if (is_quantised(node))
        return "a quantised cache (k_quant_type, v_quant_type, kv_cache_bit_width)";
    if (pl_attr_int(node, "qk_output", 0) || pl_output(node, VALUE + 1)) return "qk_output";
    if (!pl_input(node, KEY) != !pl_input(node, VALUE)) return "a key without a value";
    if (pl_attr_int(node, "do_rotary", 0) && !(pl_input(node, COS) && pl_input(node, SIN)))
        return "do_rotary without cos_cache and sin_cache";
    if (!pl_input(node, PAST_KEY) != !pl_input(node, PAST_VALUE))
        return "a past key without a past value";
    if (!pl_attr_int(node, "causal", 1) && window >= 0) return "local_window_size without causal";
    if (pl_cache_slides(node) && (window < 1 || !pl_input(node, PAST_KEY)))
        return "sliding_window_cache without local_window_size and past_key";
    return NULL;
}

bool pl_check_group_query(pl_env *env, const pl_node *node) {
    const char *feature = missing_feature(node);
    if (feature) pl_fail(env, PLAIT_UNSUPPORTED, "%s is not supported", feature);
    return !feature;
}

static bool check_ranks(pl_infer *c) {
    static const int ranks[] = {3, 3, 3, 4, 4, [COS] = 2, 2, 2, 4, 1, [Q_NORM] = 1, 1};
    for (int i = 0; i < (int)PL_COUNT(ranks); i++)
        if (ranks[i] && !pl_infer_rank(c, i, ranks[i], ranks[i])) return false;
    return true;
}

static int64_t head_count(pl_infer *c, const char *name) {
    int64_t heads = pl_attr_int(c->node, name, 0);
    return pl_infer_check(c, heads > 0, "%s must be given, and be positive", name)
               ? pl_min(heads, INT32_MAX)
               : 1;
}

static pl_dim head_size(pl_infer *c, int input, int64_t heads) {
    pl_dim width = c->in[input]->dims[2], count = pl_dim_of(heads);
    pl_infer_check(c, pl_require_divisible(c->algebra, width, count),
                   "the last size of input %d is not a multiple of its %lld heads", input,
                   (long long)heads);
    return pl_dim_floor_div(c->algebra, width, count);
}

static void check_counts(pl_infer *c, int input, pl_dim count) {
    const pl_type *type = c->in[input];
    if (type)
        pl_infer_equal(c, pl_dim_product(c->algebra, type->dims, 0, type->rank), count,
                       "the numbers of samples and of their lengths");
}

/* Each query brings a key, or none does, in a layer that borrows another's cache. */
static pl_dim new_key_count(pl_infer *c) {
    const pl_dim *q = c->in[QUERY]->dims;
    if (!c->in[KEY]) return q[1];
    const pl_dim *k = c->in[KEY]->dims, *v = c->in[VALUE]->dims;
    pl_infer_equal(c, q[0], k[0], "the batches of queries and keys");
    pl_infer_equal(c, q[0], v[0], "the batches of queries and values");
    if (!pl_dim_same(q[1], k[1]))
        pl_infer_equal(c, pl_dim_mul(c->algebra, q[1], pl_dim_min(c->algebra, k[1], pl_dim_of(1))),
                       k[1], "the numbers of queries and of new keys");
    return pl_infer_equal(c, k[1], v[1], "the numbers of new keys and values");
}

static void check_rotation(pl_infer *c, pl_dim size) {
    if (!pl_attr_int(c->node, "do_rotary", 0)) return;
    const pl_dim *table = c->in[COS]->dims;
    pl_infer_shape_is(c, SIN, 2, table);
    pl_infer_check(c, pl_require_le(c->algebra, pl_dim_affine(c->algebra, table[1], 2, 0), size),
                   "cos_cache turns more features than a head has");
    if (c->in[POSITIONS])
        pl_infer_check(
            c,
            pl_require_broadcast_to(c->algebra, c->in[POSITIONS]->dims[0], c->in[QUERY]->dims[0]),
            "position_ids must have one row, or one for each sample");
}

/* `dims` is the shape of the new keys or values. */
static void infer_present(pl_infer *c, int output, pl_dim dims[4], pl_dim total) {
    const pl_type *past = c->in[pl_past_input(output)];
    if (past) {
        dims[2] = pl_infer_equal(c, past->dims[2], c->in[PAST_KEY]->dims[2],
                                 "the lengths of the past keys and values");
        pl_infer_shape_is(c, pl_past_input(output), 4, dims);
        pl_infer_check(c, pl_dtype_in(past->dtype, PL_F32 | PL_HALVES),
                       "a cache of %s needs k_scale and v_scale", pl_dtype_name(past->dtype));
        pl_dim window = pl_dim_of(pl_attr_int(c->node, "local_window_size", -1));
        if (pl_cache_slides(c->node))
            pl_infer_check(c, pl_require_le(c->algebra, window, dims[2]),
                           "a sliding_window_cache must have room for local_window_size");
        else
            dims[2] = pl_dim_max(c->algebra, dims[2], total);
    }
    pl_infer_set(c, output, 4, dims);
}

void pl_infer_group_query(pl_infer *c) {
    if (!pl_check_group_query(c->env, c->node) || !check_ranks(c) || !pl_infer_scalar(c, TOTAL))
        return;
    int64_t heads = head_count(c, "num_heads"), key_heads = head_count(c, "kv_num_heads");
    pl_infer_check(c, heads % key_heads == 0, "kv_num_heads must divide num_heads");
    pl_dim batch = c->in[QUERY]->dims[0], length = c->in[QUERY]->dims[1];
    pl_dim size = head_size(c, QUERY, c->in[KEY] ? heads : heads + 2 * key_heads),
           value_size = size;
    if (c->in[KEY]) {
        pl_infer_equal(c, size, head_size(c, KEY, key_heads), "the sizes of queries and keys");
        value_size = head_size(c, VALUE, key_heads);
    }
    pl_dim added = new_key_count(c), total = pl_infer_size(c, TOTAL, 0), count = pl_dim_of(heads);
    check_counts(c, LAST, batch);
    check_counts(c, QUERY_LENGTHS, batch);
    check_rotation(c, size);
    pl_infer_broadcasts_to(c, BIAS, 4, (pl_dim[]){batch, count, length, total});
    pl_infer_broadcasts_to(c, SINK, 1, &count);
    pl_infer_broadcasts_to(c, Q_NORM, 1, &size);
    pl_infer_broadcasts_to(c, K_NORM, 1, &size);

    pl_infer_set(c, 0, 3, (pl_dim[]){batch, length, pl_dim_mul(c->algebra, count, value_size)});
    infer_present(c, KEY, (pl_dim[]){batch, pl_dim_of(key_heads), added, size}, total);
    infer_present(c, VALUE, (pl_dim[]){batch, pl_dim_of(key_heads), added, value_size}, total);
}
