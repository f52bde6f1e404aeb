/* SplitMix64, whose numbers can be drawn in any order. Devices compile this text too. */

static inline uint64_t state_after(uint64_t state, uint64_t draws) {
    return state + draws * 0x9E3779B97F4A7C15u;
}

/* The number whose draw has led to a state. */
static inline uint64_t bits_at(uint64_t state) {
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9u;
    state = (state ^ state >> 27) * 0x94D049BB133111EBu;
    return state ^ state >> 31;
}
