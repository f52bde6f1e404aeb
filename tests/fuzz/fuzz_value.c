#include "fuzzer.h"
#include "support/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    exercise_untrusted_value(data, size);
    return 0;
}
