/* Threads, and the library's lock. */
#include "base/os.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>

typedef struct handles {
    pthread_t id;
    sem_t permits;
} handles;

_Static_assert(sizeof(handles) <= sizeof((pl_os_thread){0}.handles), "the handles must fit");

static handles *handles_of(pl_os_thread *thread) {
    return (handles *)(void *)thread->handles;
}

static void *enter(void *argument) {
    pl_os_thread *thread = argument;
    thread->run(thread->user);
    return NULL;
}

bool pl_os_thread_start(pl_os_thread *thread, void (*run)(void *user), void *user) {
    handles *own = handles_of(thread);
    thread->run = run;
    thread->user = user;
    if (sem_init(&own->permits, 0, 0) != 0) return false;
    /* A new thread inherits the signal mask of the one that starts it. A fault whose signal is
     * blocked ends the process, so those are left for their handlers. */
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(&own->id, NULL, enter, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code == 0) return true;
    sem_destroy(&own->permits);
    errno = code;
    return false;
}

void pl_os_thread_join(pl_os_thread *thread) {
    pthread_join(handles_of(thread)->id, NULL);
    sem_destroy(&handles_of(thread)->permits);
}

void pl_os_thread_park(pl_os_thread *thread) {
    while (sem_wait(&handles_of(thread)->permits) != 0) {
    }
}

void pl_os_thread_unpark(pl_os_thread *thread) {
    sem_post(&handles_of(thread)->permits);
}

void pl_os_yield(void) {
    sched_yield();
}

/* The lock */

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned fork_count; /* Changes only while a child has one thread. */

static void before_fork(void) {
    pthread_mutex_lock(&mutex);
}

static void enter_child(void) {
    fork_count++;
    pl_os_unlock();
}

static void watch_forks(void) {
    pthread_atfork(before_fork, pl_os_unlock, enter_child);
}

void pl_os_lock(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&mutex);
}

void pl_os_unlock(void) {
    pthread_mutex_unlock(&mutex);
}

void pl_os_once(atomic_bool *is_done, void (*initialise)(void)) {
    if (atomic_load(is_done)) return;
    pl_os_lock();
    if (!atomic_load(is_done)) initialise();
    atomic_store(is_done, true);
    pl_os_unlock();
}

unsigned pl_os_fork_count(void) {
    return fork_count;
}
