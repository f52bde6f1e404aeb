#include "cli/profile.h"

#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>

enum { SLOWEST_LISTED = 10 };

typedef struct entry {
    plait_step last;
    double seconds; /* Over all the runs. */
    int steps;
    double thread_seconds; /* Each step's time, times the threads that it had work for. */
} entry;

/* The same inputs take the same steps on every run, so a step is known by its position. */
struct cli_profile {
    entry *entries;
    size_t next, count, capacity;
    int64_t runs;
};

static void observe(void *user, const plait_step *step) {
    cli_profile *p = user;
    if (p->next == p->capacity) {
        p->capacity = 2 * p->capacity + 256;
        entry *entries = cli_alloc(p->capacity, sizeof *entries);
        if (p->count) memcpy(entries, p->entries, p->count * sizeof *entries);
        p->entries = entries;
    }
    entry *e = &p->entries[p->next++];
    double seconds = e->seconds + step->end - step->start;
    *e = (entry){*step, seconds, 1, seconds * step->threads};
    if (p->next > p->count) p->count = p->next;
}

cli_profile *cli_profile_attach(plait_run_options *options) {
    options->observe = observe;
    options->observe_user = cli_alloc(1, sizeof(cli_profile));
    return options->observe_user;
}

void cli_profile_next_run(cli_profile *profile) {
    profile->next = 0;
    profile->runs++;
}

static int slowest_first(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

/* Prints the slowest `most` of some entries, which it sorts. */
static void print_entries(const cli_profile *p, entry *entries, size_t count, size_t most,
                          bool grouped) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += entries[i].seconds;
    qsort(entries, count, sizeof *entries, slowest_first);
    cli_table table = {grouped ? "lrrrr" : "llrrr", .headed = true};
    cli_table_row(&table, (const char *[]){"operator", grouped ? "steps" : "node", "time", "share",
                                           "threads"});
    for (const entry *e = entries; e < entries + count && e < entries + most; e++) {
        cli_table_add(&table, e->last.op_type);
        cli_table_add(&table, grouped ? cli_format("%d", e->steps) : e->last.name);
        cli_table_add(&table, cli_seconds_text(e->seconds / (double)p->runs));
        cli_table_add(&table, cli_format("%.1f%%", total > 0 ? 100 * e->seconds / total : 0));
        double threads = e->seconds > 0 ? e->thread_seconds / e->seconds : e->last.threads;
        cli_table_add(&table, cli_format("%.0f", threads));
    }
    putchar('\n');
    cli_table_print(&table, stdout);
}

void cli_profile_print(const cli_profile *profile) {
    entry *steps = cli_alloc(profile->count, sizeof *steps);
    entry *operators = cli_alloc(profile->count, sizeof *operators);
    size_t operator_count = 0;
    for (size_t i = 0; i < profile->count; i++) {
        steps[i] = profile->entries[i];
        size_t k = 0;
        while (k < operator_count && strcmp(operators[k].last.op_type, steps[i].last.op_type) != 0)
            k++;
        operator_count += k == operator_count;
        entry *sum = &operators[k];
        *sum = (entry){steps[i].last, sum->seconds + steps[i].seconds, sum->steps + 1,
                       sum->thread_seconds + steps[i].thread_seconds};
    }
    print_entries(profile, operators, operator_count, operator_count, true);
    print_entries(profile, steps, profile->count, SLOWEST_LISTED, false);
}

void cli_profile_save(const cli_profile *profile, const char *path) {
    json_t *events = json_array(), *trace = json_pack("{so}", "traceEvents", events);
    for (size_t i = 0; i < profile->next; i++) {
        const plait_step *step = &profile->entries[i].last;
        json_array_append_new(
            events, json_pack("{ss ss sf sf si si s{ss sf}}", "name", cli_escape(step->op_type),
                              "ph", "X", "ts", 1e6 * (step->start - profile->entries[0].last.start),
                              "dur", 1e6 * (step->end - step->start), "pid", 1, "tid", 1, "args",
                              "node", cli_escape(step->name), "threads", step->threads));
    }
    char *text = json_dumps(trace, JSON_REAL_PRECISION(9));
    json_decref(trace);
    if (!text) cli_fail("out of memory");
    cli_defer(free, text);
    cli_check(plait_file_write(cli_context, path, text, strlen(text), &cli_error));
    cli_note("wrote %s", path);
}
