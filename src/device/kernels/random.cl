typedef struct range {
    int count;
    float low, width;
} range;

/* The operands are the destination, and the stream's state. */
KERNEL(draw_uniform, range, 2) {
    int i = item_of_thread();
    if (i >= p.count) return;
    uint64_t bits = bits_at(state_after(*OPERAND(const uint64_t, 1), (uint64_t)i + 1));
    OPERAND(float, 0)[i] = fma((float)(int)(bits >> 40) * 0x1p-24f, p.width, p.low);
}
