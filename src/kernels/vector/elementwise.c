/* The elementwise loops for float32. */
#include "kernels/elementwise.h"
#include "base/convert.h"
#include "kernels/vector/others.h"
#include "kernels/vector/reals.h"
#include "kernels/vector/special.h"
#include "kernels/vector/transpose.h"
#include "kernels/vector/words.h"

#include <math.h>

/* A byte, or two, for each lane. Compilers change width well only by a factor of two at a time. */
typedef int8_t flags __attribute__((vector_size(PL_LANES)));
typedef int16_t wide_flags __attribute__((vector_size(2 * PL_LANES)));

/* A span's inputs. A uniform one is a vector of copies, read over and over through a zero mask, so
 * that one loop serves every kind of broadcast. */
typedef struct inputs {
    const char *at[3];
    int64_t masks[3];
} inputs;

/* The four bytes at `from` in every lane. They need not be a float's, so no arithmetic sees them.
 */
PL_INLINE pl_vf repeat_word(const void *from) {
    int32_t word;
    memcpy(&word, from, sizeof word);
    return (pl_vf)((pl_vi){0} + word);
}

PL_INLINE inputs open_inputs(const pl_span *s, bool has_condition, pl_vf copies[3]) {
    inputs in;
    for (int k = 0; k < 3; k++) {
        bool uniform = s->uniform >> k & 1;
        if (uniform && has_condition && k == 0)
            memset(&copies[k], *(const uint8_t *)s->in[k], sizeof copies[k]);
        else if (uniform)
            copies[k] = repeat_word(s->in[k]);
        in.at[k] = uniform ? (const char *)&copies[k] : s->in[k];
        in.masks[k] = uniform ? 0 : -1;
    }
    return in;
}

PL_INLINE pl_vf read_floats(const inputs *in, int k, int64_t i, int count) {
    const char *at = in->at[k] + (i & in->masks[k]) * (int64_t)sizeof(float);
    return pl_vf_load_up_to(at, count);
}

PL_INLINE pl_vi read_mask(const inputs *in, int64_t i, int count) {
    flags v = {0};
    memcpy(&v, in->at[0] + (i & in->masks[0]), (size_t)count);
    return __builtin_convertvector(__builtin_convertvector(v, wide_flags), pl_vi) != 0;
}

PL_INLINE void write_mask(void *out, int64_t i, int count, pl_vi mask) {
    flags v = __builtin_convertvector(__builtin_convertvector(mask & 1, wide_flags), flags);
    memcpy((char *)out + i, &v, (size_t)count);
}

/* Runs `statement` for each whole vector, and then for what is left, as `lanes` elements from `i`.
 * In it, X, Y and Z read the inputs. */
#define EACH(statement)                                                                            \
    for (; i + PL_LANES <= count; i += PL_LANES) {                                                 \
        const int lanes = PL_LANES;                                                                \
        statement;                                                                                 \
    }                                                                                              \
    if (i < count) {                                                                               \
        const int lanes = (int)(count - i) % PL_LANES;                                             \
        statement;                                                                                 \
    }                                                                                              \
    return
#define X read_floats(&in, 0, i, lanes)
#define Y read_floats(&in, 1, i, lanes)
#define Z read_floats(&in, 2, i, lanes)
#define REAL(result) EACH(pl_vf x = X; pl_vf_store_up_to((float *)out + i, result, lanes))
#define TEST(result) EACH(pl_vf x = X; write_mask(out, i, lanes, result))

static void activate(const pl_scalar_function *activation, const pl_span *s) {
    float *out = s->out;
    pl_activate(activation, out, s->in[0], 1, 0, s->uniform ? 1 : s->count);
    for (int64_t i = 1; s->uniform && i < s->count; i++)
        out[i] = out[0];
}

/* The exponents that models use most are a multiplication or a root. */
static void raise_to_power(const pl_scalar_function *f, const pl_span *s) {
    pl_vf copies[3];
    const inputs in = open_inputs(s, false, copies);
    void *out = s->out;
    int64_t i = 0, count = s->count;
    float twice = s->uniform & 2 ? 2 * *(const float *)s->in[1] : 0;
    switch (fabsf(twice) <= 8 && twice == (float)(int)twice ? (int)twice : 0) {
    case -4: REAL(1 / (x * x));
    case -2: REAL(1 / x);
    case -1: REAL(1 / pl_vf_sqrt(x));
    case 1: REAL(pl_vf_sqrt(x));
    case 2: REAL(x);
    case 4: REAL(x * x);
    case 6: REAL(x * x * x);
    case 8: REAL(x * x * (x * x));
    default: pl_formula_on_float32(f, s);
    }
}

/* Out of line, so that an activation does not pay for setting up its frame. */
static __attribute__((noinline)) void combine(const pl_scalar_function *f, const pl_span *s) {
    pl_vf copies[3];
    const inputs in = open_inputs(s, f->kind == PL_FN_WHERE, copies);
    const float alpha = f->alpha, beta = f->beta;
    void *out = s->out;
    int64_t i = 0, count = s->count;
    switch (f->kind) {
    case PL_FN_PRELU: REAL(pl_vf_select(x < 0, x * Y, x));
    case PL_FN_CLAMP_MASK: REAL(pl_vf_clamp_mask(x, Y, alpha, beta));
    case PL_FN_MUL_ADD: REAL(pl_vf_clamp(pl_vf_fma(x, Y, Z), alpha, beta));
    case PL_FN_ADD: REAL(x + Y);
    case PL_FN_SUB: REAL(x - Y);
    case PL_FN_MUL: REAL(x * Y);
    case PL_FN_DIV: REAL(x / Y);
    case PL_FN_POW: raise_to_power(f, s); break;
    case PL_FN_MIN: REAL(pl_vf_lesser(x, Y));
    case PL_FN_MAX: REAL(pl_vf_greater(x, Y));
    case PL_FN_CLIP: REAL(pl_vf_lesser(pl_vf_greater(x, Y), Z));
    case PL_FN_EQUAL: TEST(x == Y);
    case PL_FN_LESS: TEST(x < Y);
    case PL_FN_LESS_EQUAL: TEST(x <= Y);
    case PL_FN_GREATER: TEST(x > Y);
    case PL_FN_GREATER_EQUAL: TEST(x >= Y);
    case PL_FN_IS_NAN: TEST(x != x);
    case PL_FN_IS_INF: {
        const int32_t compared = alpha && beta ? INT32_MAX : -1;
        const float sought = beta ? INFINITY : alpha ? -INFINITY : NAN;
        TEST((pl_vf)((pl_vi)x & compared) == sought);
    }
    case PL_FN_WHERE:
        EACH(pl_vf_store_up_to((float *)out + i, pl_vf_select(read_mask(&in, i, lanes), Y, Z),
                               lanes));
    default: pl_formula_on_float32(f, s);
    }
}

/* A batch normalisation comes here for each pixel or two, so its loop does without the masks. */
static void multiply_add_runs(float alpha, float beta, const pl_span *s) {
    const inputs in = {{s->in[0], s->in[1], s->in[2]}, {-1, -1, -1}};
    void *out = s->out;
    int64_t i = 0, count = s->count;
    REAL(pl_vf_clamp(pl_vf_fma(x, Y, Z), alpha, beta));
}

static void apply_to_floats(const pl_scalar_function *f, const pl_span *s) {
    if (f->kind == PL_FN_MUL_ADD && !s->uniform)
        multiply_add_runs(f->alpha, f->beta, s);
    else
        (pl_function_is_activation(f->kind) ? activate : combine)(f, s);
}

PL_INLINE void gather_sized(char *to, pl_strided_rows p, size_t size) {
    for (int64_t row = 0; row < p.rows; row++, p.data += p.row_step)
        for (int64_t i = 0; i < p.length; i++, to += size)
            memcpy(to, p.data + i * p.step, size);
}

/* Whole vectors are stored, and the next row overwrites the excess. */
static void gather_repeats(float *to, pl_strided_rows p) {
    for (int64_t row = 0; row < p.rows; row++, p.data += p.row_step, to += p.length) {
        pl_vf copies = repeat_word(p.data);
        for (int64_t i = 0; i < p.length; i += PL_LANES)
            pl_vf_store(to + i, copies);
    }
}

static void gather_runs(float *to, pl_strided_rows p) {
    int64_t whole = p.length / PL_LANES * PL_LANES;
    for (int64_t row = 0; row < p.rows; row++, p.data += p.row_step, to += p.length) {
        for (int64_t i = 0; i < whole; i += PL_LANES)
            pl_vf_store(to + i, pl_vf_load(p.data + i * p.step));
        pl_vf_store(to + whole, pl_vf_load_part(p.data + whole * p.step, (int)(p.length - whole)));
    }
}

static void gather(void *to, const pl_strided_rows *from, size_t size) {
    pl_strided_rows p = *from;
    int64_t bytes = p.length * (int64_t)size; /* Of a row. */
    if (size == sizeof(float) && p.step == 0) {
        gather_repeats(to, p);
    } else if (p.row_step == 0 && p.step == (int64_t)size && (bytes == 8 || bytes == 16)) {
        pl_repeat_element(to, p.data, p.rows, bytes);
    } else if (size == sizeof(float) && p.step == sizeof(float)) {
        gather_runs(to, p);
    } else if (p.step == (int64_t)size) {
        gather_sized(to, (pl_strided_rows){p.data, p.rows, p.row_step, 1, 0}, (size_t)bytes);
    } else {
        switch (size) {
        case 1: gather_sized(to, p, 1); break;
        case 2: gather_sized(to, p, 2); break;
        case 4: gather_sized(to, p, 4); break;
        case 8: gather_sized(to, p, 8); break;
        default: gather_sized(to, p, size);
        }
    }
}

static int64_t truncate_floats(void *to, size_t size, const void *from, int64_t count) {
    int64_t whole = count - count % PL_LANES;
    pl_vi all_fit = ~(pl_vi){0};
    for (int64_t i = 0; i < whole; i += PL_LANES) {
        pl_vf x = pl_vf_load((const char *)from + 4 * i);
        pl_vi fits = pl_vf_abs(x) < 0x1p31f;
        pl_vi y = __builtin_convertvector(pl_vf_keep(fits, x), pl_vi);
        flags bytes = __builtin_convertvector(__builtin_convertvector(y, wide_flags), flags);
        all_fit &= fits;
        if (size == 1)
            memcpy((char *)to + i, &bytes, sizeof bytes);
        else
            pl_vf_store((char *)to + 4 * i, (pl_vf)y);
    }
    return pl_vf_sum(pl_vf_keep(~all_fit, pl_vf_splat(1))) == 0 ? whole : 0;
}

static int64_t truncate_doubles(void *to, const void *from, int64_t count) {
    typedef int64_t integers __attribute__((vector_size(sizeof(pl_vd))));
    int64_t whole = count - count % PL_WIDE_LANES;
    pl_vbits all_fit = ~(pl_vbits){0};
    for (int64_t i = 0; i < whole; i += PL_WIDE_LANES) {
        pl_vd x = (pl_vd)pl_vf_load((const char *)from + 8 * i);
        pl_vbits fits = (pl_vbits)(pl_vd_abs(x) < 0x1p63);
        all_fit &= fits;
        pl_vf_store((char *)to + 8 * i,
                    (pl_vf) __builtin_convertvector((pl_vd)(fits & (pl_vbits)x), integers));
    }
    return pl_vbits_any(~all_fit) ? 0 : whole;
}

static int64_t find_nonzero(void *to, const void *from, int64_t count) {
    int64_t i = 0;
    for (; i + PL_LANES <= count; i += PL_LANES)
        write_mask(to, i, PL_LANES, pl_vf_load((const char *)from + 4 * i) != 0);
    return i;
}

static int64_t truncate_any(void *to, plait_dtype to_type, const void *from, plait_dtype from_type,
                            int64_t count) {
    const bool is_wide = PL_LANES > 4; /* Or else pl_convert() is as quick at these. */
    if (is_wide && from_type == PLAIT_FLOAT64 && to_type == PLAIT_INT64)
        return truncate_doubles(to, from, count);
    switch (from_type == PLAIT_FLOAT32 ? to_type : PLAIT_UNDEFINED) {
    case PLAIT_BOOL: return is_wide ? find_nonzero(to, from, count) : 0;
    case PLAIT_INT8:
    case PLAIT_UINT8:
    case PLAIT_INT32: return truncate_floats(to, pl_dtype_size(to_type), from, count);
    default: return 0;
    }
}

#ifdef PL_HAS_FLOAT16
static void from_float16(void *to, const void *from, int64_t count) {
    int64_t i = 0;
    for (; i + PL_LANES <= count; i += PL_LANES)
        pl_vf_store((char *)to + 4 * i, pl_vf_load_float16((const char *)from + 2 * i));
    pl_convert((char *)to + 4 * i, PLAIT_FLOAT32, (const char *)from + 2 * i, PLAIT_FLOAT16,
               count - i);
}

static void to_float16(void *to, const void *from, int64_t count) {
    int64_t i = 0;
    for (; i + PL_LANES <= count; i += PL_LANES)
        pl_vf_store_float16((char *)to + 2 * i, pl_vf_load((const char *)from + 4 * i));
    pl_convert((char *)to + 2 * i, PLAIT_FLOAT16, (const char *)from + 4 * i, PLAIT_FLOAT32,
               count - i);
}
#endif

const struct pl_elementwise_kernels PL_FOR_ISA(pl_elementwise_kernels) = {
#ifdef PL_HAS_FLOAT16
    .from_float16 = from_float16,
    .to_float16 = to_float16,
#endif
    .floats = apply_to_floats,
    .words = pl_apply_to_words,
    .others = pl_apply_to_others,
    .truncate = truncate_any,
    .transpose = pl_transpose_in_vectors,
    .gather = gather,
};
