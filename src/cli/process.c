/* The life of the process: its memory, its limits, its messages and its end. */
#include "cli/cli.h"
#include "cli/terminal.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

plait_error cli_error;
plait_context *cli_context;

typedef struct deferred {
    struct deferred *next;
    void (*release)(void *object);
    void *object;
} deferred;

static deferred *to_release;
const char *cli_command_name;
static volatile sig_atomic_t interrupted;
static double timeout, deadline;

static void *require_memory(void *memory) {
    if (memory) return memory;
    fputs("plait: error: out of memory\n", stderr);
    exit(CLI_FAULT);
}

void cli_defer(void (*release)(void *object), void *object) {
    deferred *entry = require_memory(malloc(sizeof *entry));
    *entry = (deferred){to_release, release, object};
    to_release = entry;
}

const void *cli_mark(void) {
    return to_release;
}

void cli_release_since(const void *mark) {
    while (to_release != mark) {
        deferred *entry = to_release;
        to_release = entry->next;
        entry->release(entry->object);
        free(entry);
    }
}

void *cli_alloc(size_t count, size_t size) {
    /* A message needs less than this, so a spent budget can still be reported. */
    enum { LEAST_BUDGETED = 1 << 16 };
    if (count > LEAST_BUDGETED / size) {
        plait_value *bytes;
        cli_check(plait_tensor_create(cli_context, PLAIT_UINT8, 2,
                                      (int64_t[]){(int64_t)count, (int64_t)size}, NULL, &bytes,
                                      &cli_error));
        return plait_tensor_data(cli_keep_value(bytes));
    }
    void *memory = require_memory(calloc(count ? count : 1, size));
    cli_defer(free, memory);
    return memory;
}

static char *format_list(const char *format, va_list args) {
    char *text;
    if (vasprintf(&text, format, args) < 0) text = NULL;
    cli_defer(free, require_memory(text));
    return text;
}

char *cli_format(const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = format_list(format, args);
    va_end(args);
    return text;
}

static void release_model(void *model) {
    plait_model_release(model);
}

static void release_session(void *session) {
    plait_session_release(session);
}

static void release_value(void *value) {
    plait_value_release(value);
}

static void release_json(void *json) {
    json_decref(json);
}

plait_model *cli_keep_model(plait_model *model) {
    cli_defer(release_model, model);
    return model;
}

plait_session *cli_keep_session(plait_session *session) {
    cli_defer(release_session, session);
    return session;
}

plait_value *cli_keep_value(plait_value *value) {
    cli_defer(release_value, value);
    return value;
}

char *cli_keep_text(char *text_from_plait) {
    cli_defer(plait_free, text_from_plait);
    return text_from_plait;
}

json_t *cli_parse_report(const char *json) {
    json_error_t error;
    json_t *report = json_loads(json, JSON_ALLOW_NUL, &error);
    if (!report) cli_fail("cannot read the library's report: %s", error.text);
    cli_defer(release_json, report);
    return report;
}

static void report(cli_style style, const char *label, const char *format, va_list args) {
    cli_progress_end();
    fflush(stdout);
    char message[sizeof cli_error.message * 2];
    vsnprintf(message, sizeof message, format, args);
    fprintf(stderr, "plait: %s %s\n", cli_paint(stderr, style, label), cli_escape(message));
}

void cli_fail(const char *format, ...) {
    va_list args;
    va_start(args, format);
    report(CLI_RED, "error:", format, args);
    va_end(args);
    cli_exit(CLI_FAULT);
}

void cli_usage(const char *format, ...) {
    va_list args;
    va_start(args, format);
    report(CLI_RED, "error:", format, args);
    va_end(args);
    fprintf(stderr, "See 'plait%s%s --help'.\n", cli_command_name ? " " : "",
            cli_command_name ? cli_command_name : "");
    cli_exit(CLI_USAGE);
}

void cli_warn(const char *format, ...) {
    va_list args;
    va_start(args, format);
    report(CLI_YELLOW, "warning:", format, args);
    va_end(args);
}

void cli_note(const char *format, ...) {
    va_list args;
    va_start(args, format);
    report(CLI_DIM, "note:", format, args);
    va_end(args);
}

void cli_check_about(const char *subject, plait_status status) {
    if (status == PLAIT_OK) return;
    /* A signal also fails whatever call was waiting for a pipe. */
    if (status == PLAIT_INTERRUPTED || status == PLAIT_IO_ERROR || interrupted) cli_poll();
    cli_fail("%s%s%s", subject ? subject : "", subject ? ": " : "", cli_error.message);
}

void cli_check(plait_status status) {
    cli_check_about(NULL, status);
}

void cli_check_with_hint(plait_status status, const char *hint) {
    if (status == PLAIT_INVALID_DATA && hint) cli_fail("%s (%s)", cli_error.message, hint);
    cli_check(status);
}

double cli_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool should_stop(void *user) {
    return interrupted || (deadline > 0 && cli_now() > deadline);
}

plait_interrupt cli_interrupt(void) {
    return (plait_interrupt){.cancelled = should_stop};
}

void cli_poll(void) {
    if (interrupted) cli_fail("interrupted");
    if (should_stop(NULL)) cli_fail("timed out after %g s", timeout);
}

void cli_poll_at(int64_t step) {
    if (step % 4096 == 0) cli_poll();
}

/* Reads a size such as "512M" or "1.5GiB". */
static size_t parse_bytes(const char *text) {
    static const char prefixes[] = "KMGT";
    char *unit;
    double bytes = strtod(text, &unit);
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) bytes *= (double)((uint64_t)1024 << 10 * (prefix - prefixes));
    const char *rest = prefix ? unit + 1 : unit;
    bool known_unit = !*rest || strcasecmp(rest, "B") == 0 || strcasecmp(rest, "iB") == 0;
    if (!known_unit || !(bytes >= 1 && bytes < (double)SIZE_MAX))
        cli_usage("--max-memory takes a size such as 512M or 2G, not '%s'", text);
    return (size_t)bytes;
}

static void note_interrupt(int signal_number) {
    interrupted = 1;
}

static void wake(int signal_number) {
}

/* Work that waits for a pipe cannot look at the clock, so from the deadline on signals wake it. */
static void set_deadline(void) {
    deadline = cli_now() + timeout;
    if (timeout >= INT32_MAX) return;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = wake}, NULL);
    int64_t microseconds = (int64_t)(timeout * 1e6) + 1;
    struct itimerval timer = {.it_interval.tv_usec = 100000,
                              .it_value = {microseconds / 1000000, microseconds % 1000000}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

void cli_start(const cli_args *args) {
    /* The first Ctrl-C lets the work stop cleanly, and a second ends it at once. */
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    /* Passing the limit on a file's size then fails like a full disk, leaving no draft behind. */
    signal(SIGXFSZ, SIG_IGN);

    timeout = cli_number(args, "timeout", 0);
    if (timeout < 0) cli_usage("--timeout cannot be negative");
    if (timeout > 0) set_deadline();
    const char *budget = cli_text(args, "max-memory", NULL);
    if (budget)
        cli_check(plait_context_create(NULL, parse_bytes(budget), &cli_context, &cli_error));
}

void cli_exit(int status) {
    cli_progress_end();
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "plait: error: cannot write the results: %s\n", strerror(errno));
        status = CLI_FAULT;
    }
    cli_release_since(NULL);
    plait_context_release(cli_context);
    /* Dying of the signal is what tells a calling script to stop too. */
    if (interrupted) raise(SIGINT);
    exit(status);
}
