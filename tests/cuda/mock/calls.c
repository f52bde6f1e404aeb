/* Counting calls and objects, and failing on demand. */
#include "parts.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

int lock(void) {
    return pthread_mutex_lock(&mutex);
}

void unlock(const int *held) {
    pthread_mutex_unlock(&mutex);
}

long setting(const char *name, long otherwise) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

typedef struct tally {
    char name[48];
    long calls;
} tally;

static tally *tally_of(const char *name) {
    static tally all[256];
    tally *each = all;
    while (*each->name && strcmp(each->name, name) != 0)
        each++;
    if (!*each->name) snprintf(each->name, sizeof each->name, "%s", name);
    return each;
}

void count_call(const char *name) {
    tally_of(name)->calls++;
}

long mock_cuda_calls(const char *name) {
    int held = lock();
    long calls = tally_of(name)->calls;
    unlock(&held);
    return calls;
}

int refusal_of(const char *function, need needs) {
    char name[48];
    int length = snprintf(name, sizeof name, "%.*s", (int)strcspn(function, "_"), function);
    count_call(name);
    const char *list = getenv("MOCK_CUDA_FAIL"), *found = list ? strstr(list, name) : NULL;
    if (found && found[length] == '=') return (int)strtol(found + length + 1, NULL, 10);
    return (int)check_context(needs);
}

static atomic_long objects;

void *create(size_t size) {
    objects++;
    return calloc(1, size);
}

void destroy(void *object) {
    objects--;
    free(object);
}

long mock_cuda_objects(void) {
    return objects;
}
