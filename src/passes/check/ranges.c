/* Holding a model to the ranges of sizes at which the caller needs it to run. */
#include "base/memory.h"
#include "passes/check/parts.h"
#include "shape/symbols.h"

#include <inttypes.h>
#include <string.h>

/* Reading */

static plait_status read_range(pl_env *env, pl_report *report, pl_size_range range) {
    pl_size_span span = range.span;
    if (span.low < 0 || span.high < span.low || span.step < 1)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "the range of %s must have 0 <= low <= high, and a step of at least 1",
                       range.name);
    pl_dim size;
    PL_TRY(pl_find_input_size(env, report->typed, range.name, &size));
    int symbol = pl_dim_symbol(size);
    if (symbol < 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "%s is fixed at %s, so it cannot have a range",
                       range.name, pl_dim_label(size).text);
    if (report->spans[symbol].step > 0)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "%s is given two ranges", range.name);
    report->spans[symbol] = span;
    return PLAIT_OK;
}

plait_status pl_read_ranges(pl_env *env, pl_report *report, const pl_contract *contract) {
    if (contract->range_count == 0) return PLAIT_OK;
    size_t count = (size_t)pl_symbol_count(report->typed->symbols);
    report->spans = pl_arena_alloc(env, &report->arena, count, sizeof(pl_size_span));
    report->is_unproved = pl_arena_alloc(env, &report->arena, count, sizeof(bool));
    for (int i = 0; i < contract->range_count && !pl_failed(env); i++)
        read_range(env, report, contract->ranges[i]);
    return pl_status(env);
}

/* Judging */

typedef struct judge {
    pl_algebra algebra;
    pl_report *report;
    const char *when; /* What chooses the subgraph whose conditions are judged, or NULL. */
    int first;        /* The number of its first condition. */
    int64_t *sizes;   /* For each symbol. */
    bool *is_shown;   /* For each symbol: whether the finding is about it. */
} judge;

static void show_symbols_of(judge *j, int condition) {
    for (int i = 0; i < pl_symbol_count(j->algebra.symbols); i++)
        j->is_shown[i] = pl_condition_mentions(j->algebra.symbols, condition, i);
}

/* "h = 5, w = 8" */
static pl_label sizes_label(const judge *j) {
    pl_label label = {""};
    for (int i = 0; i < pl_symbol_count(j->algebra.symbols); i++)
        if (j->is_shown[i])
            pl_label_printf(&label, "%s%s = %" PRId64, *label.text ? ", " : "",
                            pl_symbol_at(j->algebra.symbols, i)->name, j->sizes[i]);
    return label;
}

/* "h = 4..64:2, w = 8..16" */
static pl_label ranges_label(const judge *j) {
    pl_label label = {""};
    for (int i = 0; i < pl_symbol_count(j->algebra.symbols); i++) {
        pl_size_span span = j->report->spans[i];
        if (!j->is_shown[i] || span.step == 0) continue;
        pl_label_printf(&label, "%s%s = %" PRId64 "..%" PRId64, *label.text ? ", " : "",
                        pl_symbol_at(j->algebra.symbols, i)->name, span.low, span.high);
        if (span.step > 1) pl_label_printf(&label, ":%" PRId64, span.step);
    }
    return label;
}

/* Reports `verdict` on the ranges of the symbols that are shown, at a condition's node. */
static pl_finding *add_verdict(judge *j, pl_findings *findings, int condition, const char *verdict,
                               const char *tail) {
    const pl_symbols *symbols = j->algebra.symbols;
    for (int i = 0; i < pl_symbol_count(symbols); i++)
        j->report->is_unproved[i] |= j->is_shown[i];
    bool has_when = j->when && *j->when;
    return pl_add_finding(j->algebra.env, j->report, findings,
                          pl_condition_node(symbols, condition),
                          "the range %s %s; this node needs %s%s%.200s%s", ranges_label(j).text,
                          verdict, pl_condition_label(symbols, condition).text,
                          has_when ? ", when " : "", has_when ? j->when : "", tail);
}

static void add_failure(judge *j, pl_findings *findings, int condition, const char *tail) {
    pl_label verdict = {""};
    pl_label_printf(&verdict, "fails at %s", sizes_label(j).text);
    pl_finding *finding = add_verdict(j, findings, condition, verdict.text, tail);
    for (int i = 0; finding && i < pl_symbol_count(j->algebra.symbols); i++)
        if (j->is_shown[i])
            pl_add_example(j->algebra.env, j->report, &finding->fails_at, i, j->sizes[i]);
}

static void add_doubt(judge *j, int condition) {
    add_verdict(j, &j->report->warnings, condition,
                "could not be proved to run, and is too long to try in full", "");
}

static bool has_only_shown_symbols(const judge *j, int condition) {
    for (int i = 0; i < pl_symbol_count(j->algebra.symbols); i++)
        if (!j->is_shown[i] && pl_condition_mentions(j->algebra.symbols, condition, i))
            return false;
    return true;
}

/* A run stops at the first node that refuses it, whose own condition may have been superseded. */
static int first_to_fail(const judge *j, int condition) {
    const pl_symbols *symbols = j->algebra.symbols;
    for (int i = j->first; i < condition; i++)
        if (!pl_condition_is_assumed(symbols, i) && !pl_condition_holds(symbols, i, j->sizes) &&
            has_only_shown_symbols(j, i))
            return pl_condition_node(symbols, i) == pl_condition_node(symbols, condition)
                       ? condition
                       : i;
    return condition;
}

static void judge_own_condition(judge *j, int condition) {
    pl_outcome outcome = pl_find_breach(&j->algebra, j->report->spans, condition, j->sizes);
    show_symbols_of(j, condition);
    if (outcome == PL_FOUND) add_failure(j, &j->report->errors, first_to_fail(j, condition), "");
    if (outcome == PL_UNDECIDED) add_doubt(j, condition);
}

static pl_bearing bearing_of(judge *j, int condition) {
    return pl_is_listed(j->algebra.symbols, condition)
               ? pl_condition_bearing(&j->algebra, j->report->spans, condition)
               : PL_ON_OTHERS;
}

static void show_shared_symbols(judge *j) {
    const pl_symbols *symbols = j->algebra.symbols;
    memset(j->is_shown, 0, (size_t)pl_symbol_count(symbols) * sizeof(bool));
    for (int condition = 0; condition < pl_condition_count(symbols); condition++) {
        if (bearing_of(j, condition) < PL_TIES) continue;
        for (int i = 0; i < pl_symbol_count(symbols); i++)
            j->is_shown[i] |=
                j->report->spans[i].step > 0 && pl_condition_mentions(symbols, condition, i);
    }
}

/* `shared` is any condition on sizes of both kinds. Returns whether other sizes always suit. */
static bool judge_suiting(judge *j, int shared) {
    pl_outcome outcome = pl_find_unsuited(&j->algebra, j->report->spans, j->sizes, &shared);
    show_shared_symbols(j);
    /* What fails outside a subgraph has been reported there. */
    if (outcome == PL_FOUND && shared >= j->first)
        add_failure(j, &j->report->errors, shared, "; no choice of the other sizes helps");
    if (outcome == PL_UNDECIDED) add_doubt(j, shared);
    return outcome == PL_NONE_EXIST;
}

static void warn_of_dependence(judge *j, int condition) {
    static const char advice[] = "; give the other sizes in that a range or a number";
    pl_outcome outcome = pl_find_breach(&j->algebra, j->report->spans, condition, j->sizes);
    show_symbols_of(j, condition);
    if (outcome == PL_FOUND) add_failure(j, &j->report->warnings, condition, advice);
    if (outcome == PL_UNDECIDED)
        add_verdict(j, &j->report->warnings, condition, "may depend on other sizes", advice);
}

static void judge_conditions(judge *j) {
    int end = pl_condition_count(j->algebra.symbols), shared = -1;
    for (int i = j->first; i < end && !pl_failed(j->algebra.env); i++) {
        pl_bearing bearing = bearing_of(j, i);
        if (bearing == PL_ON_SPANS) judge_own_condition(j, i);
        if (bearing >= PL_TIES && shared < 0) shared = i;
    }
    if (shared < 0 || !judge_suiting(j, shared)) return;
    for (int i = shared; i < end && !pl_failed(j->algebra.env); i++)
        if (bearing_of(j, i) == PL_ON_BOTH) warn_of_dependence(j, i);
}

plait_status pl_check_ranges(pl_env *env, pl_report *report, int first, const char *when) {
    if (!report->spans) return PLAIT_OK;
    size_t count = (size_t)pl_symbol_count(report->typed->symbols);
    judge j = {{env, report->typed->symbols},
               report,
               when,
               first,
               pl_alloc(env, count, sizeof(int64_t)),
               pl_alloc(env, count, sizeof(bool))};
    if (j.sizes && j.is_shown) judge_conditions(&j);
    pl_free(j.sizes);
    pl_free(j.is_shown);
    return pl_status(env);
}

bool pl_range_is_proved(const pl_report *report, int symbol) {
    return report->spans && report->spans[symbol].step > 0 && !report->is_unproved[symbol] &&
           !report->cannot_run;
}
