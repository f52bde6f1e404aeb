/* Replays the inputs on which the fuzzers once made plait crash, hang or leak. */
#include "support/exercise.h"
#include "support/suite.h"

#include "base/file.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

static glob_t findings;

START_TEST(finding_is_survived) {
    const char *path = findings.gl_pathv[_i];
    pl_buffer *file = pl_file_read(test_env, path);
    ck_assert_ptr_nonnull(file);
    if (strstr(path, "/findings/model/"))
        exercise_untrusted_model(file->data, file->size);
    else if (strstr(path, "/findings/value/"))
        exercise_untrusted_value(file->data, file->size);
    else
        exercise_untrusted_file(file->data, file->size);
    pl_buffer_release(file);
}

void pl_add_tests(TCase *tests) {
    if (glob(PLAIT_SOURCE_DIR "/tests/fuzz/findings/*/*", 0, NULL, &findings) != 0) abort();
    tcase_add_loop_test(tests, finding_is_survived, 0, (int)findings.gl_pathc);
}
