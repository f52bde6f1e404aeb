/* The micro-kernel for bfloat16 on Intel's AMX. It exists only on x86-64. */
#ifndef PL_KERNELS_AMX_H
#define PL_KERNELS_AMX_H

#include <stdbool.h>
#include <stdint.h>

/* The most rows and columns of a block, and the step of its depth. */
enum { PL_AMX_HEIGHT = 32, PL_AMX_WIDTH = 64, PL_AMX_DEPTH = 32 };

/* sums = A B. Both operands are padded with zeros to a whole step of the depth. */
typedef struct pl_amx_block {
    int height, width;
    int64_t depth;
    const char *a;    /* Rows of bfloat16. */
    int64_t a_stride; /* In bytes. */
    const char *b;    /* A row of PL_AMX_WIDTH pairs for each two rows of B. */
    float *sums;      /* Rows of PL_AMX_WIDTH, which may be written past the width. */
    /* Bytes to bring into the second cache meanwhile. They need not exist. */
    uintptr_t fetch;
    int64_t fetch_size;
} pl_amx_block;

/* For a CPU with PL_CPU_AMX: whether the system lets this process use the tiles, and a trial block
 * comes out right. The first call finds that out. The functions below need it to be true. */
bool pl_amx_is_usable(void);

/* Sets up this thread's tiles for blocks of one height. */
void pl_amx_configure(int height);

void pl_amx_multiply(const pl_amx_block *block);

/* Clears the tiles, so that the system need not save them when it switches threads. */
void pl_amx_release(void);

#endif
