#include "support/flaky.h"

#include <stdlib.h>

static void *allocate(void *user, size_t size) {
    flaky *self = user;
    self->made++;
    if (--self->countdown == 0) return NULL;
    self->live++;
    return malloc(size);
}

static void deallocate(void *user, void *memory, size_t size) {
    ((flaky *)user)->live--;
    free(memory);
}

plait_status flaky_context(flaky *state, plait_context **out_context, plait_error *error) {
    return plait_context_create(&(plait_allocator){allocate, deallocate, state}, 0, out_context,
                                error);
}
