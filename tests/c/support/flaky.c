#include "support/flaky.h"

#include <stdlib.h>

static void *allocate(void *user, size_t size) {
    flaky *self = user;
    if (--self->countdown == 0) return NULL;
    self->live++;
    return malloc(size);
}

static void deallocate(void *user, void *memory, size_t size) {
    ((flaky *)user)->live--;
    free(memory);
}

plait_allocator flaky_allocator(flaky *state) {
    return (plait_allocator){allocate, deallocate, state};
}
