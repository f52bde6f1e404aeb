/* The threads of a group, as fibers. One warp runs all the way to a barrier before the next one
 * starts, so that a barrier that is missing shows. The fibers are started once by makecontext(),
 * and then switched by the compiler's own jumps, which need no system call. */
#include "parts.h"

#include <ucontext.h>

typedef enum place { AT_WARP, AT_BARRIER, AT_END } place;

typedef struct fiber {
    void *registers[5];
    char *stack;
    place place;
} fiber;

static fiber fibers[MOCK_MOST_THREADS], scheduler, *running;
static void (*thread_body)(const void *);
static const void *thread_user;

__attribute__((noinline)) static void jump(fiber *to) {
    __builtin_longjmp(to->registers, 1);
}

__attribute__((noinline)) static void stop_at(place where) {
    running->place = where;
    if (!__builtin_setjmp(running->registers)) jump(&scheduler);
}

static void serve(void) {
    for (;;) {
        thread_body(thread_user);
        stop_at(AT_END);
    }
}

static void start(fiber *f) {
    enum { STACK_BYTES = 1 << 16 };
    ucontext_t context;
    getcontext(&context);
    f->stack = malloc(STACK_BYTES);
    context.uc_stack = (stack_t){.ss_sp = f->stack, .ss_size = STACK_BYTES};
    makecontext(&context, serve, 0);
    setcontext(&context);
}

__attribute__((noinline)) static place resume(fiber *f) {
    running = f;
    if (!__builtin_setjmp(scheduler.registers)) (f->stack ? jump : start)(f);
    return running->place;
}

static void meet_warp(void) {
    stop_at(AT_WARP);
}

static void meet_group(void) {
    stop_at(AT_BARRIER);
}

/* Runs a warp until it can go no further alone. Returns the set of places where its threads are. */
static unsigned run_warp(mock_group *group, int first) {
    unsigned places;
    do {
        places = 0;
        for (int thread = first; thread < first + MOCK_WARP; thread++) {
            group->thread.x = (unsigned)thread;
            places |= 1u << resume(&fibers[thread]);
        }
    } while (places == 1u << AT_WARP);
    return places;
}

bool run_group(mock_group *group, int threads, void (*body)(const void *), const void *user) {
    thread_body = body;
    thread_user = user;
    group->meet_warp = meet_warp;
    group->meet_group = meet_group;
    unsigned places;
    do {
        places = 0;
        for (int first = 0; first < threads; first += MOCK_WARP)
            places |= run_warp(group, first);
    } while (places == 1u << AT_BARRIER);
    if (places == 1u << AT_END) return true;
    for (int thread = 0; thread < threads; thread++) {
        free(fibers[thread].stack);
        fibers[thread].stack = NULL;
    }
    return false;
}
