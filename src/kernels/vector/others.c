/* There are many functions and types, so each loop is kept small: it takes whole vectors only, and
 * serves every kind of broadcast, both signs, and as many functions as it can. */
#include "kernels/vector/others.h"

#include "kernels/vector/division.h"
#include "kernels/vector/reals.h"

enum { VECTOR = sizeof(pl_vf) };

#define VECTOR_OF(Element, lanes) Element __attribute__((vector_size((lanes) * sizeof(Element))))
#define FULL_OF(Element) VECTOR_OF(Element, VECTOR / sizeof(Element))

typedef pl_vbits bits;

typedef struct operands {
    char *out;
    const char *in[3];
    size_t masks[3]; /* A uniform input is a vector of copies, read again through a mask of 0. */
    size_t bytes;    /* Of an input's whole vectors. */
    bits bias;       /* Flipping these bits puts unsigned integers in the order of signed ones. */
} operands;

/* A loop, which returns when it is done. */
#define EACH(statement)                                                                            \
    for (size_t at = 0; at < o.bytes; at += VECTOR) {                                              \
        statement;                                                                                 \
    }                                                                                              \
    return true
#define READ(k) ((bits)pl_vf_load(o.in[k] + (at & o.masks[k])))
#define WRITE(result) EACH(pl_vf_store(o.out + at, (pl_vf)(result)))
#define TEST(size, result) EACH(write_truths(o.out + at / (size), (bits)(result), size))

PL_INLINE bits mask_if(bool condition) {
    return (bits){0} - (uint64_t)condition;
}

/* Writes a boolean for each lane of a mask. Compilers narrow well only by a half at a time. */
PL_INLINE void write_truths(char *to, bits mask, size_t size) {
    FULL_OF(int8_t) whole = (FULL_OF(int8_t))mask & 1;
    VECTOR_OF(int8_t, VECTOR / 2) half;
    VECTOR_OF(int8_t, VECTOR / 4) quarter;
    VECTOR_OF(int8_t, VECTOR / 8) eighth;
    half = __builtin_convertvector((FULL_OF(int16_t))whole, __typeof__(half));
    quarter = __builtin_convertvector((VECTOR_OF(int16_t, VECTOR / 4)) half, __typeof__(quarter));
    eighth = __builtin_convertvector((VECTOR_OF(int16_t, VECTOR / 8)) quarter, __typeof__(eighth));
    const void *truths = size == 1   ? (const void *)&whole
                         : size == 2 ? (const void *)&half
                         : size == 4 ? (const void *)&quarter
                                     : (const void *)&eighth;
    memcpy(to, truths, VECTOR / size);
}

/* Integers. The functions that take a size are inlined with a constant one. */

#define IN_LANES(Element, x, op, y) (bits)((FULL_OF(Element))(x)op(FULL_OF(Element))(y))
#define BY_SIZE(stem, x, op, y)                                                                    \
    (size == 1   ? IN_LANES(stem##8_t, x, op, y)                                                   \
     : size == 2 ? IN_LANES(stem##16_t, x, op, y)                                                  \
     : size == 4 ? IN_LANES(stem##32_t, x, op, y)                                                  \
                 : IN_LANES(stem##64_t, x, op, y))

PL_INLINE bits less(bits x, bits y, size_t size) {
    return BY_SIZE(int, x, <, y);
}

PL_INLINE bits clip(bits x, bits low, bits high, size_t size) {
    x = pl_vbits_select(less(x, low, size), low, x);
    return pl_vbits_select(less(high, x, size), high, x);
}

PL_INLINE bits negate_where(bits mask, bits x, size_t size) {
    return BY_SIZE(uint, x ^ mask, -, mask);
}

PL_INLINE bool on_integers_of(pl_function_kind kind, const operands o, size_t size) {
    const bits always = mask_if(kind == PL_FN_NEG || kind == PL_FN_GREATER_EQUAL);
    switch (kind) {
    case PL_FN_CLIP:
        WRITE(clip(READ(0) ^ o.bias, READ(1) ^ o.bias, READ(2) ^ o.bias, size) ^ o.bias);
    case PL_FN_ABS:
    case PL_FN_NEG:
        WRITE(negate_where(less(READ(0) ^ o.bias, o.bias, size) | always, READ(0), size));
    case PL_FN_EQUAL: TEST(size, BY_SIZE(int, READ(0), ==, READ(1)));
    case PL_FN_LESS:
    case PL_FN_GREATER_EQUAL: TEST(size, less(READ(0) ^ o.bias, READ(1) ^ o.bias, size) ^ always);
    default: return false;
    }
}

PL_INLINE pl_vu divide_or_shift(pl_function_kind kind, pl_vu x, pl_vu y, uint32_t sign, int width) {
    if (kind == PL_FN_SHIFT_LEFT) return pl_vu_shift_left(x, y);
    if (kind == PL_FN_SHIFT_RIGHT) return pl_vu_shift_right(x, y, sign);
    pl_vu quotient = pl_vu_quotient(x, y, sign, width < 32);
    return kind == PL_FN_DIV ? quotient : pl_vu_remainder(x, y, quotient, sign, kind == PL_FN_MOD);
}

/* A lane of 32 bits holds one, two or four integers, and each is widened to fill it in turn. */
static bool on_fields(pl_function_kind kind, const operands *given, int width, bool is_signed) {
    const operands o = *given;
    const uint32_t ones = UINT32_MAX >> (32 - width), top = (uint32_t)is_signed << (width - 1);
    EACH({
        pl_vu result = {0};
        for (int low = 0; low < 32; low += width) {
            pl_vu x = (((pl_vu)READ(0) >> low & ones) ^ top) - top;
            pl_vu y = (((pl_vu)READ(1) >> low & ones) ^ top) - top;
            result |= (divide_or_shift(kind, x, y, (uint32_t)is_signed << 31, width) & ones) << low;
        }
        pl_vf_store(o.out + at, (pl_vf)result);
    });
}

/* Float64 */

/* Lanes that are out of the vector form's range go to the library one by one, so that a result
 * never depends on its neighbours. */
PL_INLINE pl_vd sine(pl_vd x, bool is_cosine) {
    pl_vd y = pl_vd_sine(x, is_cosine);
    pl_vbits is_large = (pl_vbits)(pl_vd_abs(x) > PL_WIDE_SINE_LIMIT);
    if (!pl_vbits_any(is_large)) return y;
    _Pragma("GCC unroll 1") for (int lane = 0; lane < PL_WIDE_LANES; lane++) {
        if (is_large[lane]) y[lane] = is_cosine ? cos(x[lane]) : sin(x[lane]);
    }
    return y;
}

static bool on_reals(const pl_scalar_function *f, const operands *given) {
    const pl_function_kind kind = f->kind;
    const double low = f->alpha != 0 ? -INFINITY : NAN, high = f->beta != 0 ? INFINITY : NAN;
    const operands o = *given;
#define X ((pl_vd)READ(0))
#define Y ((pl_vd)READ(1))
    switch (kind) {
    case PL_FN_ADD: WRITE(X + Y);
    case PL_FN_SUB: WRITE(X - Y);
    case PL_FN_MUL: WRITE(X * Y);
    case PL_FN_DIV: WRITE(X / Y);
    case PL_FN_MIN: WRITE(pl_vd_lesser(X, Y));
    case PL_FN_MAX: WRITE(pl_vd_greater(X, Y));
    case PL_FN_CLIP: WRITE(pl_vd_lesser(pl_vd_greater(X, Y), (pl_vd)READ(2)));
    case PL_FN_RELU: WRITE(READ(0) & ~(bits)(X < 0));
    case PL_FN_ABS: WRITE(pl_vd_abs(X));
    case PL_FN_NEG: WRITE(-X);
    case PL_FN_SIGN: WRITE(pl_vd_sign(X));
    case PL_FN_FLOOR:
    case PL_FN_CEIL:
    case PL_FN_ROUND:
        WRITE(pl_vd_whole(X, mask_if(kind == PL_FN_FLOOR), mask_if(kind == PL_FN_CEIL)));
    case PL_FN_RECIPROCAL: WRITE(1 / X);
    case PL_FN_SQRT: WRITE(pl_vd_sqrt(X));
    case PL_FN_TANH: WRITE(pl_vd_tanh(X));
    case PL_FN_SIN:
    case PL_FN_COS: WRITE(sine(X, kind == PL_FN_COS));
    case PL_FN_EQUAL: TEST(8, X == Y);
    case PL_FN_LESS: TEST(8, X < Y);
    case PL_FN_GREATER_EQUAL: TEST(8, X >= Y);
    case PL_FN_IS_NAN: TEST(8, X != X);
    case PL_FN_IS_INF: TEST(8, (X == low) | (X == high));
    default: return false;
    }
#undef X
#undef Y
}

/* Spans */

static bool on_vectors(const pl_scalar_function *f, plait_dtype dtype, size_t size,
                       const operands *o) {
    const pl_function_kind kind = f->kind;
    if (dtype == PLAIT_FLOAT64) return on_reals(f, o);
    if (size < 8 && pl_function_divides_or_shifts(kind))
        return on_fields(kind, o, 8 * (int)size, pl_dtype_in(dtype, PL_SIGNED));
    switch (size) {
    case 1: return on_integers_of(kind, *o, 1);
    case 2: return on_integers_of(kind, *o, 2);
    case 4: return on_integers_of(kind, *o, 4);
    default: return on_integers_of(kind, *o, 8);
    }
}

/* Copies of an element's bits, which are the low ones of `word`. */
static bits copies_of(uint64_t word, size_t size) {
    static const uint64_t ones[] = {0, 0x0101010101010101, 0x0001000100010001,
                                    0, 0x100000001,        [8] = 1};
    return (bits){0} + (word & UINT64_MAX >> (64 - 8 * size)) * ones[size];
}

static uint64_t read_element(const void *from, size_t size) {
    return size == 1   ? *(const uint8_t *)from
           : size == 2 ? *(const uint16_t *)from
           : size == 4 ? *(const uint32_t *)from
                       : *(const uint64_t *)from;
}

/* Most functions of integers are a clip. Those of its bounds that are no inputs go in `bounds`. */
static pl_function_kind as_clip(pl_function_kind kind, pl_span *s, uint64_t least, uint64_t most,
                                uint64_t bounds[3]) {
    if (kind == PL_FN_MIN)
        *s = (pl_span){
            s->out, {s->in[0], NULL, s->in[1]}, (s->uniform & 1) | (s->uniform & 2) << 1, s->count};
    bounds[1] = kind == PL_FN_MIN ? least : kind == PL_FN_SIGN && least ? UINT64_MAX : 0;
    bounds[2] = kind == PL_FN_SIGN ? 1 : most;
    bool clips = kind == PL_FN_MIN || kind == PL_FN_MAX || kind == PL_FN_RELU || kind == PL_FN_SIGN;
    return clips ? PL_FN_CLIP : kind;
}

bool pl_apply_to_others(const pl_scalar_function *function, plait_dtype dtype,
                        const pl_span *span) {
    pl_function_kind kind = function->kind;
    pl_span s = *span;
    size_t size = pl_dtype_size(dtype), total = (size_t)s.count * size;
    size_t out_size = pl_dtype_size(pl_function_result(kind, dtype));
    if (kind == PL_FN_GREATER || kind == PL_FN_LESS_EQUAL) {
        s = (pl_span){s.out, {s.in[1], s.in[0]}, (s.uniform >> 1 & 1) | (s.uniform & 1) << 1};
        kind = kind == PL_FN_GREATER ? PL_FN_LESS : PL_FN_GREATER_EQUAL;
    }
    uint64_t top = (uint64_t)1 << (8 * size - 1), least = pl_dtype_in(dtype, PL_SIGNED) ? top : 0;
    uint64_t bounds[3] = {0};
    if (dtype != PLAIT_FLOAT64) kind = as_clip(kind, &s, least, least - 1, bounds);
    operands o = {s.out, .bytes = total - total % VECTOR, .bias = copies_of(least ^ top, size)};
    bits own[3], last;
    for (int k = 0; k < 3; k++) {
        o.masks[k] = !s.in[k] || s.uniform >> k & 1 ? 0 : SIZE_MAX;
        own[k] = copies_of(s.in[k] ? read_element(s.in[k], size) : bounds[k], size);
        o.in[k] = o.masks[k] ? s.in[k] : (const void *)&own[k];
    }
    const pl_scalar_function f = {kind, function->alpha, function->beta};
    if (!on_vectors(&f, dtype, size, &o)) return false;
    size_t done = o.bytes;
    if (done == total) return true;
    for (int k = 0; k < 3; k++)
        if (o.masks[k]) o.in[k] = memcpy(&own[k], o.in[k] + done, total - done);
    o.out = (char *)&last;
    o.bytes = VECTOR;
    on_vectors(&f, dtype, size, &o);
    memcpy((char *)s.out + done / size * out_size, &last, (total - done) / size * out_size);
    return true;
}
