#include "fuzzer.h"
#include "support/exercise.h"

#include <stdlib.h>

/* A graph that a pass leaves broken is a finding too. */
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    return setenv("PLAIT_VERIFY", "1", 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    exercise_untrusted_model(data, size);
    return 0;
}
