/* Pack and Unpack. Along one axis, each group of codes is the digits of a number, and the numbers'
 * bits fill words from the lowest bit up. Codes of `bits` bits are groups of one digit. */
#include "ops/core/axes.h"
#include "ops/quant/operands.h"

#include <inttypes.h>

typedef struct packing {
    uint64_t radix, group_limit; /* The limit is radix ^ group_size. */
    int64_t group_size;
    int group_bits, word_bits;
} packing;

static plait_status read_packing(pl_env *env, const pl_node *node, plait_dtype word, packing *out) {
    const pl_attr *bits = pl_attr_find(node, "bits"), *radix = pl_attr_find(node, "radix");
    const pl_attr *group = pl_attr_find(node, "group_size");
    *out = (packing){.group_limit = 1, .group_size = 1, .word_bits = pl_dtype_bits(word)};
    if (bits ? radix || group : !radix || !group)
        return pl_fail(env, PLAIT_INVALID_MODEL, "it needs either bits, or radix and group_size");
    if (bits && (bits->i < 1 || bits->i > 8))
        return pl_fail(env, PLAIT_INVALID_MODEL, "bits must be from 1 to 8");
    if (!bits && (radix->i < 2 || radix->i > 256 || group->i < 1))
        return pl_fail(env, PLAIT_INVALID_MODEL,
                       "radix must be from 2 to 256, and group_size positive");
    out->radix = bits ? (uint64_t)1 << bits->i : (uint64_t)radix->i;
    if (group) out->group_size = group->i;
    for (int64_t i = 0; i < out->group_size; i++) {
        if (out->group_limit > INT64_MAX / out->radix)
            return pl_fail(env, PLAIT_INVALID_MODEL,
                           "a group of %" PRId64 " codes does not fit 63 bits", out->group_size);
        out->group_limit *= out->radix;
    }
    out->group_bits = 64 - __builtin_clzll(out->group_limit - 1);
    return PLAIT_OK;
}

/* Shapes */

static pl_dim word_count(pl_algebra *algebra, const packing *p, pl_dim codes) {
    pl_dim groups = pl_dim_ceil_div(algebra, codes, pl_dim_of(p->group_size));
    return pl_dim_ceil_div(algebra, pl_dim_affine(algebra, groups, p->group_bits, 0),
                           pl_dim_of(p->word_bits));
}

static void infer_pack(pl_infer *c) {
    int64_t word = pl_attr_int(c->node, "output_type", PLAIT_UINT8);
    int axis = pl_infer_axis(c, pl_attr_int(c->node, "axis", -1), c->in[0]->rank);
    packing p;
    if (!pl_infer_check(c, word == PLAIT_UINT8 || word == PLAIT_UINT32,
                        "output_type must be uint8 or uint32") ||
        read_packing(c->env, c->node, (plait_dtype)word, &p))
        return;
    pl_infer_like(c, 0, 0);
    c->out[0].dtype = (plait_dtype)word;
    c->out[0].dims[axis] = word_count(c->algebra, &p, c->in[0]->dims[axis]);
}

static void infer_unpack(pl_infer *c) {
    int axis = pl_infer_axis(c, pl_attr_int(c->node, "axis", -1), c->in[0]->rank);
    packing p;
    if (!pl_infer_scalar(c, 1) || read_packing(c->env, c->node, c->in[0]->dtype, &p)) return;
    pl_dim count = pl_infer_size(c, 1, 0);
    if (!pl_infer_check(c, pl_require_le(c->algebra, pl_dim_of(0), count),
                        "the count %s is negative", pl_dim_label(count).text))
        return;
    pl_infer_equal(c, c->in[0]->dims[axis], word_count(c->algebra, &p, count),
                   "the words given and the words that the count needs");
    pl_infer_like(c, 0, 0);
    c->out[0].dtype = PLAIT_UINT8;
    c->out[0].dims[axis] = count;
}

/* Running */

/* One sequence along the axis. Its codes and its words are both `stride` elements apart. */
typedef struct row {
    uint8_t *codes;
    void *words;
    int64_t code_count, stride;
} row;

static uint64_t word_at(const packing *p, const row *r, int64_t index) {
    int64_t at = index * r->stride;
    return p->word_bits == 8 ? ((const uint8_t *)r->words)[at] : ((const uint32_t *)r->words)[at];
}

static void set_word(const packing *p, const row *r, int64_t index, uint64_t word) {
    if (p->word_bits == 8)
        ((uint8_t *)r->words)[index * r->stride] = (uint8_t)word;
    else
        ((uint32_t *)r->words)[index * r->stride] = (uint32_t)word;
}

/* Groups are written in order, so the bits above this one's are still free. */
static void write_group(const packing *p, const row *r, int64_t group, uint64_t number) {
    int64_t first_bit = group * p->group_bits, index = first_bit / p->word_bits;
    int used = (int)(first_bit % p->word_bits);
    set_word(p, r, index, (used ? word_at(p, r, index) : 0) | number << used);
    for (int done = p->word_bits - used; done < p->group_bits; done += p->word_bits)
        set_word(p, r, ++index, number >> done);
}

static uint64_t read_group(const packing *p, const row *r, int64_t group) {
    int64_t first_bit = group * p->group_bits, index = first_bit / p->word_bits;
    int skipped = (int)(first_bit % p->word_bits);
    uint64_t number = word_at(p, r, index) >> skipped;
    for (int done = p->word_bits - skipped; done < p->group_bits; done += p->word_bits)
        number |= word_at(p, r, ++index) << done;
    return number & (((uint64_t)1 << p->group_bits) - 1);
}

static plait_status pack_row(pl_run *c, const packing *p, const row *r) {
    for (int64_t first = 0; first < r->code_count; first += p->group_size) {
        uint64_t number = 0;
        for (int64_t i = pl_min(first + p->group_size, r->code_count) - 1; i >= first; i--) {
            uint8_t code = r->codes[i * r->stride];
            if (code >= p->radix)
                return pl_run_fail(c, "the code %d is not under %" PRIu64, code, p->radix);
            number = number * p->radix + code;
        }
        write_group(p, r, first / p->group_size, number);
    }
    return PLAIT_OK;
}

static plait_status unpack_row(pl_run *c, const packing *p, const row *r) {
    for (int64_t first = 0; first < r->code_count; first += p->group_size) {
        uint64_t number = read_group(p, r, first / p->group_size);
        if (number >= p->group_limit)
            return pl_run_fail(c, "the packed group %" PRIu64 " is not under %" PRIu64, number,
                               p->group_limit);
        for (int64_t i = first; i < pl_min(first + p->group_size, r->code_count); i++) {
            r->codes[i * r->stride] = (uint8_t)(number % p->radix);
            number /= p->radix;
        }
    }
    return PLAIT_OK;
}

static plait_status for_each_row(pl_run *c, const pl_tensor *codes, const pl_tensor *words,
                                 plait_status (*convert)(pl_run *, const packing *, const row *)) {
    packing p;
    PL_TRY(read_packing(c->env, c->node, words->dtype, &p));
    int axis = pl_axis(pl_attr_int(c->node, "axis", -1), codes->rank);
    int64_t outer = pl_product(codes->dims, 0, axis),
            inner = pl_product(codes->dims, axis + 1, codes->rank);
    row r = {.code_count = codes->dims[axis], .stride = inner};
    for (int64_t i = 0; i < outer; i++) {
        for (int64_t j = 0; j < inner; j++) {
            r.codes = pl_element_at(codes, i * r.code_count * inner + j);
            r.words = pl_element_at(words, i * words->dims[axis] * inner + j);
            PL_TRY(convert(c, &p, &r));
        }
    }
    return PLAIT_OK;
}

static plait_status run_pack(pl_run *c) {
    return for_each_row(c, c->in[0], c->out[0], pack_row);
}

static plait_status run_unpack(pl_run *c) {
    return for_each_row(c, c->out[0], c->in[0], unpack_row);
}

const pl_op pl_quant_pack_ops[] = {
    {"Pack", .infer = infer_pack, .run = run_pack, .axes = &pl_axes_same_size},
    {"Unpack", .infer = infer_unpack, .run = run_unpack, .axes = &pl_axes_same_size},
    {0},
};
