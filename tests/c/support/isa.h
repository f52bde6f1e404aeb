/* The tables of kernels that this CPU runs, for tests that loop over them. */
#ifndef PL_TESTS_ISA_H
#define PL_TESTS_ISA_H

#include "kernels/kernels.h"
#include "support/suite.h"

/* Table number `index`, of which the portable one is the first, or NULL past the last. */
const pl_kernels *test_kernels(int index);
int test_kernel_count(void);

#endif
