/* What the mock and the kernels that it has compiled share. */
#ifndef PL_TESTS_CUDA_GROUP_H
#define PL_TESTS_CUDA_GROUP_H

enum { MOCK_WARP = 32, MOCK_MOST_THREADS = 1024 };

typedef struct mock_index {
    unsigned x, y, z;
} mock_index;

/* A module exports one as `mock_state`. */
typedef struct mock_group {
    mock_index thread, block, grid;
    void (*meet_warp)(void);
    void (*meet_group)(void);
} mock_group;

/* A module exports one for each kernel, as `mock_kernel_NAME`. */
typedef struct mock_kernel {
    int parameter_bytes, operand_count;
    void (*call)(const void *parameters, char *const *operands);
} mock_kernel;

#endif
