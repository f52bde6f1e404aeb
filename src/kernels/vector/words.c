#include "kernels/vector/words.h"

typedef uint8_t bytes __attribute__((vector_size(sizeof(pl_vf))));
typedef uint16_t words16 __attribute__((vector_size(sizeof(pl_vf))));
typedef uint32_t words32 __attribute__((vector_size(sizeof(pl_vf))));
typedef uint64_t words64 __attribute__((vector_size(sizeof(pl_vf))));

#define BY_SIZE(op)                                                                                \
    (size == 1   ? x op y                                                                          \
     : size == 2 ? (bytes)((words16)x op(words16) y)                                               \
     : size == 4 ? (bytes)((words32)x op(words32) y)                                               \
                 : (bytes)((words64)x op(words64) y))

PL_INLINE bytes truth(bytes x) {
    return (bytes)(x != 0) & 1;
}

/* The choice is made again for each vector, which is predicted, and saves a loop for each. */
PL_INLINE bytes combine(pl_function_kind kind, size_t size, bytes x, bytes y) {
    switch (kind) {
    case PL_FN_ADD: return BY_SIZE(+);
    case PL_FN_SUB: return BY_SIZE(-);
    case PL_FN_MUL: return BY_SIZE(*);
    case PL_FN_BIT_NOT: return ~x;
    case PL_FN_BIT_AND: return x & y;
    case PL_FN_BIT_OR: return x | y;
    case PL_FN_BIT_XOR: return x ^ y;
    case PL_FN_NOT: return truth(x) ^ 1;
    case PL_FN_AND: return truth(x) & truth(y);
    case PL_FN_OR: return truth(x | y);
    default: return truth(x) ^ truth(y);
    }
}

PL_INLINE bytes repeat(const void *element, size_t size) {
    uint64_t word;
    for (size_t i = 0; i < sizeof word; i++)
        ((uint8_t *)&word)[i] = ((const uint8_t *)element)[i & (size - 1)];
    return (bytes)((words64){0} + word);
}

void pl_apply_to_words(pl_function_kind kind, size_t size, const pl_span *span) {
    const char *xs = span->uniform & 1 ? NULL : span->in[0];
    const char *ys = span->uniform & 2 ? NULL : span->in[1];
    bytes x = span->uniform & 1 ? repeat(span->in[0], size) : (bytes){0};
    bytes y = span->uniform & 2 ? repeat(span->in[1], size) : (bytes){0};
    char *out = span->out;
    size_t at = 0, total = (size_t)span->count * size;
    for (; at + sizeof(bytes) <= total; at += sizeof(bytes)) {
        if (xs) x = (bytes)pl_vf_load(xs + at);
        if (ys) y = (bytes)pl_vf_load(ys + at);
        pl_vf_store(out + at, (pl_vf)combine(kind, size, x, y));
    }
    if (at == total) return;
    bytes last_x = x, last_y = y;
    if (xs) memcpy(&last_x, xs + at, total - at);
    if (ys) memcpy(&last_y, ys + at, total - at);
    bytes last = combine(kind, size, last_x, last_y);
    memcpy(out + at, &last, total - at);
}
