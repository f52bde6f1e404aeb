/* What the formulas of integer_functions.inc may call. Devices compile this text too. */

static inline bool is_negative(uint64_t x, uint64_t sign) {
    return (x & sign) != 0;
}

static inline uint64_t magnitude(uint64_t x, uint64_t sign) {
    return is_negative(x, sign) ? -x : x;
}

static inline bool is_less(uint64_t x, uint64_t y, uint64_t sign) {
    return (x ^ sign) < (y ^ sign);
}

static inline uint64_t quotient(uint64_t x, uint64_t y, uint64_t sign) {
    uint64_t size = y ? magnitude(x, sign) / magnitude(y, sign) : 0;
    return is_negative(x ^ y, sign) ? -size : size;
}

static inline uint64_t rest_of(uint64_t x, uint64_t y, uint64_t sign, bool floored) {
    uint64_t rest = y ? x - quotient(x, y, sign) * y : 0;
    return floored && rest && is_negative(rest ^ y, sign) ? rest + y : rest;
}

static uint64_t power(uint64_t x, uint64_t y, uint64_t sign) {
    if (is_negative(y, sign) && magnitude(x, sign) != 1) return 0;
    uint64_t result = 1;
    for (; y; y >>= 1, x *= x)
        if (y & 1) result *= x;
    return result;
}

/* Copies of the sign come in from the left. A negative distance counts as a long one. */
static inline uint64_t shift_right(uint64_t x, uint64_t distance, uint64_t sign) {
    uint64_t fill = is_negative(x, sign) ? UINT64_MAX : 0;
    return distance < 64 ? ((x ^ fill) >> distance) ^ fill : fill;
}

static inline uint64_t clip(uint64_t x, uint64_t low, uint64_t high, uint64_t sign) {
    if (is_less(x, low, sign)) x = low;
    return is_less(high, x, sign) ? high : x;
}
