/* A tile is 16 rows of 64 bytes. Four hold a square of sums, two the upper and the lower rows of A,
 * and two the left and the right columns of B, so each tile that is loaded is multiplied twice. */
#include "kernels/amx.h"

#include "base/integer.h"
#include "base/os.h"
#include "kernels/amx_instructions.h"

#include <string.h>

#if defined(__x86_64__)

enum { UPPER_LEFT, UPPER_RIGHT, LOWER_LEFT, LOWER_RIGHT, UPPER_A, LOWER_A, LEFT_B, RIGHT_B, TILES };

enum {
    ROWS = 16,
    COLUMNS = 16, /* Of floats, or of pairs. */
    ROW_BYTES = COLUMNS * sizeof(float),
    PANEL_STRIDE = PL_AMX_WIDTH * sizeof(float),
};

/* The operand of LDTILECFG. */
typedef struct configuration {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
} configuration;

void pl_amx_configure(int height) {
    configuration c = {.palette = 1};
    int upper = height < ROWS ? height : ROWS;
    c.rows[UPPER_LEFT] = c.rows[UPPER_RIGHT] = c.rows[UPPER_A] = (uint8_t)upper;
    c.rows[LOWER_LEFT] = c.rows[LOWER_RIGHT] = c.rows[LOWER_A] = (uint8_t)(height - upper);
    c.rows[LEFT_B] = c.rows[RIGHT_B] = PL_AMX_DEPTH / 2;
    for (int tile = 0; tile < TILES; tile++)
        c.row_bytes[tile] = c.rows[tile] ? ROW_BYTES : 0;
    PL_LDTILECFG(&c);
}

void pl_amx_release(void) {
    PL_TILERELEASE();
}

/* A tile of no rows may not even be named in an instruction. */
static void multiply_square(const pl_amx_block *block, int column) {
    const bool is_tall = block->height > ROWS;
    const int64_t stride = block->a_stride, depth = block->depth;
    const char *a = block->a, *b = block->b + column * sizeof(float);
    float *sums = block->sums + column;
    uintptr_t fetch = block->fetch + (uintptr_t)(block->fetch_size * column / PL_AMX_WIDTH);
    int64_t lines = pl_ceil_div(block->fetch_size / 2 / ROW_BYTES, pl_max(depth / PL_AMX_DEPTH, 1));
    PL_TILEZERO(UPPER_LEFT);
    PL_TILEZERO(UPPER_RIGHT);
    if (is_tall) {
        PL_TILEZERO(LOWER_LEFT);
        PL_TILEZERO(LOWER_RIGHT);
    }
    for (int64_t level = 0; level < depth; level += PL_AMX_DEPTH) {
        PL_TILELOADD(UPPER_A, a, stride);
        PL_TILELOADD(LEFT_B, b, PANEL_STRIDE);
        PL_TDPBF16PS(UPPER_LEFT, UPPER_A, LEFT_B);
        PL_TILELOADD(RIGHT_B, b + ROW_BYTES, PANEL_STRIDE);
        PL_TDPBF16PS(UPPER_RIGHT, UPPER_A, RIGHT_B);
        if (is_tall) {
            PL_TILELOADD(LOWER_A, a + ROWS * stride, stride);
            PL_TDPBF16PS(LOWER_LEFT, LOWER_A, LEFT_B);
            PL_TDPBF16PS(LOWER_RIGHT, LOWER_A, RIGHT_B);
        }
        for (int64_t line = 0; line < lines; line++, fetch += ROW_BYTES)
            __builtin_prefetch((const void *)fetch, 0, 2);
        a += ROW_BYTES;
        b += PL_AMX_DEPTH / 2 * PANEL_STRIDE;
    }
    PL_TILESTORED(UPPER_LEFT, sums, PANEL_STRIDE);
    PL_TILESTORED(UPPER_RIGHT, sums + COLUMNS, PANEL_STRIDE);
    if (is_tall) {
        PL_TILESTORED(LOWER_LEFT, sums + ROWS * PL_AMX_WIDTH, PANEL_STRIDE);
        PL_TILESTORED(LOWER_RIGHT, sums + ROWS * PL_AMX_WIDTH + COLUMNS, PANEL_STRIDE);
    }
}

void pl_amx_multiply(const pl_amx_block *block) {
    for (int column = 0; column < block->width; column += 2 * COLUMNS)
        multiply_square(block, column);
}

/* The trial */

enum { TRIAL_HEIGHT = ROWS + 3, TRIAL_DEPTH = 2 * PL_AMX_DEPTH };

/* Small whole numbers, so that every sum is exact, with no symmetry for a mistake to hide in. */
static int trial_element(int row, int column) {
    return (row * 31 + column * 17 + row * column) % 67 - 33;
}

static uint16_t bfloat16_of(int number) {
    uint32_t bits;
    memcpy(&bits, &(float){(float)number}, sizeof bits);
    return (uint16_t)(bits >> 16);
}

static bool passes_trial(void) {
    uint16_t a[TRIAL_HEIGHT][TRIAL_DEPTH], b[TRIAL_DEPTH / 2][PL_AMX_WIDTH][2];
    float sums[TRIAL_HEIGHT][PL_AMX_WIDTH] = {0};
    for (int k = 0; k < TRIAL_DEPTH; k++) {
        for (int i = 0; i < TRIAL_HEIGHT; i++)
            a[i][k] = bfloat16_of(trial_element(i, k));
        for (int j = 0; j < PL_AMX_WIDTH; j++)
            b[k / 2][j][k % 2] = bfloat16_of(trial_element(k, j));
    }
    pl_amx_configure(TRIAL_HEIGHT);
    pl_amx_multiply(&(pl_amx_block){TRIAL_HEIGHT, PL_AMX_WIDTH, TRIAL_DEPTH, (const char *)a,
                                    sizeof a[0], (const char *)b, (float *)sums});
    pl_amx_release();
    for (int i = 0; i < TRIAL_HEIGHT; i++)
        for (int j = 0; j < PL_AMX_WIDTH; j++) {
            int wanted = 0;
            for (int k = 0; k < TRIAL_DEPTH; k++)
                wanted += trial_element(i, k) * trial_element(k, j);
            if (sums[i][j] != (float)wanted) return false;
        }
    return true;
}

static bool is_usable;

static void try_tiles(void) {
    is_usable = pl_os_permit_amx() && passes_trial();
}

bool pl_amx_is_usable(void) {
    static atomic_bool is_tried;
    pl_os_once(&is_tried, try_tiles);
    return is_usable;
}

#endif
