/* What every C test program shares. */
#ifndef PL_TESTS_SUITE_H
#define PL_TESTS_SUITE_H

#include "base/env.h"

#include <check.h>

/* Each test program defines this, to add its tests. */
void pl_add_tests(TCase *tests);

/* A fresh environment for each test. The test fails if it leaves memory from it allocated. */
extern pl_env *test_env;

/* Fails the test, with the error's message, unless `call` succeeds. */
#define ck_assert_ok(call) ck_assert_msg((call) == PLAIT_OK, "%s", test_env->error.message)

/* Fails the test unless the error has this status and its message holds `words`; then clears it. */
void expect_error(plait_status status, const char *words);

#endif
