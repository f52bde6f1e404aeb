/* The public resolver, and that reshaping is free. */
#include "plait/plait.h"
#include "support/suite.h"

#include <string.h>

START_TEST(the_resolver_writes_nothing_on_failure) {
    const int64_t shape[] = {2, 3, 4};
    int64_t result[PLAIT_MAX_RANK] = {0};
    int rank = 0;
    plait_error error;
    ck_assert(!plait_resolve_reshape(PLAIT_DIALECT_MXNET, shape, 3, (int64_t[]){-3, -2}, 2, result, &rank, &error));
    ck_assert(rank == 2 && result[0] == 6 && result[1] == 4);
    ck_assert(plait_resolve_reshape(PLAIT_DIALECT_TORCH, shape, 3, (int64_t[]){-1, 5, -2}, 3, result, &rank, &error));
    ck_assert(rank == 2 && result[0] == 6 && strstr(error.message, "torch dialect: entry 2"));
    ck_assert(!plait_resolve_flatten(PLAIT_DIALECT_SINGA, shape, 3, 0, result, &rank, &error));
    ck_assert(rank == 1 && result[0] == 24);
    ck_assert(plait_resolve_flatten(PLAIT_DIALECT_KERAS, shape, 3, 0, result, &rank, &error));
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, the_resolver_writes_nothing_on_failure);
}
