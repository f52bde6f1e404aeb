#include "kernels/int8.h"

#include "base/integer.h"

size_t pl_int8_packed_size(const pl_kernels *kernels, int64_t k, int64_t n) {
    return (size_t)pl_round_up(n, kernels->int8->panel_width) *
           ((size_t)pl_round_up(k, 4) + sizeof(int32_t));
}

pl_int8_weights pl_int8_pack(const pl_kernels *kernels, pl_matrix b, bool is_unsigned, int64_t k,
                             int64_t n, void *room) {
    int64_t width = kernels->int8->panel_width, depth = pl_round_up(k, 4);
    pl_int8_weights packed = {k, n, room, (int32_t *)room + pl_round_up(n, width) * depth / 4};
    uint8_t flip = is_unsigned ? 0x80 : 0;
    for (int64_t column = 0; column < n; column += width) {
        for (int64_t i = 0; i < k; i++) {
            const uint8_t *from =
                (const uint8_t *)b.data + i * b.row_stride + column * b.column_stride;
            int8_t *to = packed.panels + column * depth + (i - i % 4) * width + i % 4;
            for (int64_t j = 0, count = pl_min(width, n - column); j < count; j++) {
                int8_t weight = (int8_t)(from[j * b.column_stride] ^ flip);
                to[4 * j] = weight;
                packed.sums[column + j] =
                    (int32_t)((uint32_t)packed.sums[column + j] + (uint32_t)weight);
            }
        }
    }
    return packed;
}
