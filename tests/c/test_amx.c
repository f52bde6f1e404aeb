/* The AMX kernel, on a model of its instructions that fails a test wherever they would fault. This
 * program has its own copy of kernels/amx.c, which the rest of the library then calls. */
#include "base/os.h"
#include "support/rounding.h"
#include "support/suite.h"

#include <string.h>

#if defined(__x86_64__)

enum { TILE_COUNT = 8, MOST_ROWS = 16, MOST_BYTES = 64 };

typedef struct model_tile {
    int rows, bytes; /* 0 unless it is configured. */
    union {
        float floats[MOST_BYTES / 4];
        uint16_t halves[MOST_BYTES / 2];
    } row[MOST_ROWS];
} model_tile;

static _Thread_local model_tile tiles[TILE_COUNT];
static bool is_permitted = true, swaps_pairs;

static void require(bool condition, const char *what) {
    if (!condition) ck_abort_msg("AMX would fault: %s", what);
}

static void model_release(void) {
    memset(tiles, 0, sizeof tiles);
}

/* Byte 0 is the palette, bytes 16 on are the rows' sizes in 16 bits, and 48 on their numbers. */
static void model_configure(const void *address) {
    uint8_t given[64];
    memcpy(given, address, sizeof given);
    require(given[0] == 1, "the palette is not 1");
    model_release();
    for (int i = 0; i < TILE_COUNT; i++) {
        model_tile *t = &tiles[i];
        t->bytes = given[16 + 2 * i] | given[17 + 2 * i] << 8;
        t->rows = given[48 + i];
        require(t->rows <= MOST_ROWS && t->bytes <= MOST_BYTES, "a tile is too large");
        require((t->rows == 0) == (t->bytes == 0), "only one size of a tile is 0");
        given[16 + 2 * i] = given[17 + 2 * i] = given[48 + i] = 0;
    }
    for (int i = 1; i < PL_COUNT(given); i++)
        require(given[i] == 0, "a reserved byte is set");
}

static model_tile *configured(int number) {
    require(number < TILE_COUNT && tiles[number].rows > 0, "a tile is not configured");
    return &tiles[number];
}

static void model_zero(model_tile *t) {
    memset(t->row, 0, sizeof t->row);
}

static void model_load(model_tile *t, const void *from, int64_t stride) {
    for (int i = 0; i < t->rows; i++)
        memcpy(&t->row[i], (const char *)from + i * stride, (size_t)t->bytes);
}

static void model_store(const model_tile *t, void *to, int64_t stride) {
    for (int i = 0; i < t->rows; i++)
        memcpy((char *)to + i * stride, &t->row[i], (size_t)t->bytes);
}

static float widened(uint16_t half) {
    float number;
    memcpy(&number, &(uint32_t){(uint32_t)half << 16}, sizeof number);
    return number;
}

static void model_multiply(model_tile *c, const model_tile *a, const model_tile *b) {
    require(c != a && c != b && a != b, "two operands are one tile");
    require(c->rows == a->rows && c->bytes == b->bytes && a->bytes == 4 * b->rows,
            "the tiles' sizes do not agree");
    for (int i = 0; i < c->rows; i++)
        for (int k = 0; k < a->bytes / 2; k++)
            for (int j = 0; j < c->bytes / 4; j++)
                c->row[i].floats[j] += widened(a->row[i].halves[k ^ swaps_pairs]) *
                                       widened(b->row[k / 2].halves[2 * j + k % 2]);
}

#define PL_KERNELS_AMX_INSTRUCTIONS_H
#define PL_LDTILECFG(address) model_configure(address)
#define PL_TILERELEASE() model_release()
#define PL_TILEZERO(tile) model_zero(configured(tile))
#define PL_TILELOADD(tile, address, stride) model_load(configured(tile), address, stride)
#define PL_TILESTORED(tile, address, stride) model_store(configured(tile), address, stride)
#define PL_TDPBF16PS(c, a, b) model_multiply(configured(c), configured(a), configured(b))
#define pl_os_permit_amx() is_permitted
#include "kernels/amx.c"

START_TEST(tiles_are_trusted_only_if_they_are_permitted_and_right) {
    is_permitted = _i != 1;
    swaps_pairs = _i == 2;
    try_tiles();
    ck_assert(is_usable == (_i == 0));
    is_permitted = true;
    swaps_pairs = false;
}

/* Packing for the kernel takes AVX-512's conversions, which have no model. */
START_TEST(the_kernel_is_right_and_releases_its_tiles) {
    pl_kernels kernels = *pl_kernels_with(~0u);
    if (!pl_cpu_has(kernels.features, PL_CPU_AVX512 | PL_CPU_BF16)) return;
    kernels.features |= PL_CPU_AMX;
    const pl_gemm_kernel *kernel = pl_gemm_kernel_for(&kernels, PLAIT_BFLOAT16, PLAIT_BFLOAT16);
    ck_assert(pl_cpu_has(kernel->needs, PL_CPU_AMX));
    test_rounding_kernel(&kernels, kernel);
    ck_assert_int_eq(tiles[0].rows, 0);
    is_usable = false;
    ck_assert(pl_gemm_kernel_for(&kernels, PLAIT_BFLOAT16, PLAIT_BFLOAT16)->needs == PL_CPU_BF16);
}

#endif

void pl_add_tests(TCase *tests) {
#if defined(__x86_64__)
    tcase_add_loop_test(tests, tiles_are_trusted_only_if_they_are_permitted_and_right, 0, 3);
    tcase_add_test(tests, the_kernel_is_right_and_releases_its_tiles);
#endif
}
