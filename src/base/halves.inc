/* Between float32 and the floats of 16 bits, given bits_of() and float_of(). Devices compile this
 * text too. */

/* A choice with no branch, which would stop a loop from being vectorised. */
static inline uint32_t choose(bool condition, uint32_t yes, uint32_t no) {
    uint32_t mask = -(uint32_t)condition;
    return (yes & mask) | (no & ~mask);
}

static inline float from_float16(uint32_t bits) {
    uint32_t rest = bits & 0x7FFF;
    uint32_t normal = (rest << 13) + choose(rest >= 0x7C00, 224u << 23, 112u << 23);
    uint32_t subnormal = bits_of((float)(int32_t)rest * 0x1p-24f);
    return float_of((bits & 0x8000) << 16 | choose(rest < 0x400, subnormal, normal));
}

static inline uint32_t to_float16(float value) {
    uint32_t bits = bits_of(value), rest = bits & 0x7FFFFFFF;
    uint32_t normal = (rest - (112u << 23) + 0xFFF + (rest >> 13 & 1)) >> 13;
    /* Adding 0.5 makes the float32's last place worth a float16's least subnormal, so the addition
     * does the rounding. */
    uint32_t subnormal = bits_of(float_of(rest) + 0.5f) - bits_of(0.5f);
    uint32_t finite = choose(rest < bits_of(0x1p-14f), subnormal, normal);
    uint32_t special = choose(rest > bits_of(INFINITY), 0x7E00, 0x7C00);
    return (bits >> 16 & 0x8000) | choose(rest < bits_of(0x1p16f), finite, special);
}

static inline uint32_t to_bfloat16(float value) {
    uint32_t bits = bits_of(value), rounded = bits + 0x7FFF + (bits >> 16 & 1);
    return choose((bits & 0x7FFFFFFF) > bits_of(INFINITY), bits | 0x400000, rounded) >> 16;
}
