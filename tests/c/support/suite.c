#include "support/suite.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static pl_env environment;
pl_env *test_env = &environment;

static void set_up(void) {
    pl_env_init(test_env, NULL);
    ck_assert_ok(pl_context_create(test_env, NULL, 0, &test_env->context));
}

static void tear_down(void) {
    ck_assert_uint_eq(pl_context_used(test_env->context), 0);
    pl_context_release(test_env->context);
}

void expect_error(plait_status status, const char *words) {
    const char *message = test_env->error.message;
    ck_assert_msg(pl_status(test_env) == status, "status %d: %s", pl_status(test_env), message);
    ck_assert_msg(strstr(message, words), "no '%s' in: %s", words, message);
    pl_env_init(test_env, test_env->context);
}

int main(int argc, char **argv) {
    setenv("PLAIT_VERIFY", "1", 0);
    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_set_timeout(tests, 300);
    pl_add_tests(tests);
    Suite *suite = suite_create(argv[0]);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
