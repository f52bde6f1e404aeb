#include "support/threads.h"

#include "support/suite.h"

#include <glob.h>
#include <pthread.h>
#include <unistd.h>

static int count_tasks(void) {
    glob_t tasks;
    ck_assert_int_eq(glob("/proc/self/task/*", 0, NULL, &tasks), 0);
    int count = (int)tasks.gl_pathc;
    globfree(&tasks);
    return count;
}

static void *count_others(void *out_count) {
    *(int *)out_count = count_tasks() - 1;
    return NULL;
}

/* ThreadSanitizer starts its own thread with the program's first, so a new thread counts. */
int count_threads(void) {
    int count;
    pthread_t counter;
    ck_assert_int_eq(pthread_create(&counter, NULL, count_others, &count), 0);
    pthread_join(counter, NULL);
    return count;
}

/* Linux lists a thread for a moment after it has been joined. */
void expect_threads(int count) {
    for (double give_up = pl_now() + 10; count_tasks() > count && pl_now() < give_up;)
        usleep(1000);
    ck_assert_int_eq(count_tasks(), count);
}
