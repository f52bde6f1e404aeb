/* Holding a value to the shape that the caller expects. */
#include "base/memory.h"
#include "base/spelling.h"
#include "passes/check/parts.h"
#include "shape/parse.h"
#include "shape/prove.h"
#include "shape/symbols.h"

#include <inttypes.h>
#include <string.h>

typedef struct expectation {
    pl_algebra algebra;
    pl_report *report;
    pl_expected_shape given;
    const pl_edge *edge;
    int rank;
    pl_dim dims[PLAIT_MAX_RANK];
    bool is_free[PLAIT_MAX_RANK]; /* The size was given as "?". */
} expectation;

/* Reading */

static pl_dim find_size(void *user, const char *name) {
    expectation *e = user;
    pl_dim size;
    pl_find_input_size(e->algebra.env, e->report->typed, name, &size);
    return size;
}

static bool take(const char **text, char token) {
    *text += strspn(*text, " \t");
    if (**text != token) return false;
    *text += token != '\0';
    return true;
}

static plait_status parse_sizes(expectation *e) {
    pl_env *env = e->algebra.env;
    const char *at = e->given.sizes;
    char end = take(&at, '[') ? ']' : '\0';
    for (; !take(&at, end); e->rank++) {
        if (e->rank > 0 && !take(&at, ','))
            return pl_fail(env, PLAIT_INVALID_DATA, "expected a comma at '%.40s'", at);
        if (e->rank == PLAIT_MAX_RANK)
            return pl_fail(env, PLAIT_INVALID_DATA, "it has more than %d sizes", PLAIT_MAX_RANK);
        e->is_free[e->rank] = take(&at, '?');
        if (!e->is_free[e->rank])
            e->dims[e->rank] = pl_parse_next_size(&e->algebra, &at, find_size, e);
        PL_TRY(pl_status(env));
    }
    return take(&at, '\0') ? PLAIT_OK
                           : pl_fail(env, PLAIT_INVALID_DATA, "expected the end at '%.40s'", at);
}

static plait_status fail_on_value_name(pl_env *env, const pl_graph *graph, const char *name) {
    pl_guess guess = {.typed = name};
    for (int i = 0; i < pl_graph_output_count(graph); i++)
        pl_guess_consider(&guess, graph->ports[i].name);
    for (const pl_node *node = graph->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i]) pl_guess_consider(&guess, node->outputs[i]->name);
    pl_fail(env, PLAIT_INVALID_ARGUMENT, "the main graph has no value called '%s'", name);
    return pl_error_suggest(env, &guess);
}

/* Judging */

static void report_miss(expectation *e, pl_findings *findings, const char *detail) {
    pl_label wanted = {""};
    for (int axis = 0; axis < e->rank; axis++)
        pl_label_printf(&wanted, "%s%s", axis ? ", " : "",
                        e->is_free[axis] ? "?" : pl_dim_label(e->dims[axis]).text);
    pl_add_finding(e->algebra.env, e->report, findings,
                   e->edge->producer ? pl_node_name(e->edge->producer) : "",
                   "'%.200s' is expected to have the shape [%s], but is %s%s", e->given.value,
                   wanted.text, pl_type_label(&e->edge->type).text, detail);
}

/* Says at which accepted sizes two formulas part, if it finds any. */
static pl_outcome find_difference(expectation *e, int axis, pl_label *out_words) {
    const pl_symbols *symbols = e->algebra.symbols;
    pl_dim actual = e->edge->type.dims[axis], wanted = e->dims[axis];
    int64_t *values = pl_alloc(e->algebra.env, (size_t)pl_symbol_count(symbols), sizeof *values);
    int64_t has, needs;
    pl_outcome outcome =
        values ? pl_find_unequal_sizes(&e->algebra, actual, wanted, values) : PL_UNDECIDED;
    bool found = outcome == PL_FOUND && pl_dim_evaluate(actual, values, &has) &&
                 pl_dim_evaluate(wanted, values, &needs) && has != needs;
    if (found)
        pl_label_printf(out_words, "; axis %d is %" PRId64 ", not %" PRId64, axis, has, needs);
    for (int i = 0, said = 0; found && i < pl_symbol_count(symbols); i++)
        if (pl_dim_mentions(symbols, actual, i) || pl_dim_mentions(symbols, wanted, i))
            pl_label_printf(out_words, ", %s%s = %" PRId64, said++ ? "" : "at ",
                            pl_symbol_at(symbols, i)->name, values[i]);
    pl_free(values);
    return outcome == PL_FOUND && !found ? PL_UNDECIDED : outcome;
}

/* A demand can take an equality apart, and so proves more than a question does. */
static bool is_proved(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (pl_prove_eq(algebra, a, b)) return true;
    if (!pl_dim_is_static(pl_dim_sub(algebra, a, b))) return false;
    int count = pl_condition_count(algebra->symbols);
    bool holds = pl_require_eq(algebra, a, b) && pl_condition_count(algebra->symbols) == count;
    pl_conditions_rewind(algebra->symbols, count);
    return holds;
}

static void judge_sizes(expectation *e) {
    pl_label doubt = {""}, miss = {""};
    for (int axis = 0; axis < e->rank && !*miss.text; axis++) {
        pl_dim actual = e->edge->type.dims[axis];
        if (e->is_free[axis] || is_proved(&e->algebra, actual, e->dims[axis])) continue;
        if (!pl_dim_is_static(actual))
            pl_label_printf(&miss, "; axis %d depends on data, or cannot be followed", axis);
        else if (!actual.expr && !e->dims[axis].expr)
            pl_label_printf(&miss, "; axis %d differs", axis);
        else if (find_difference(e, axis, &miss) == PL_UNDECIDED && !*doubt.text)
            pl_label_printf(&doubt,
                            "; axis %d differs at no size that was tried, but is not proved", axis);
    }
    if (*miss.text)
        report_miss(e, &e->report->errors, miss.text);
    else if (*doubt.text)
        report_miss(e, &e->report->warnings, doubt.text);
}

plait_status pl_check_expected_shape(pl_env *env, pl_report *report, pl_expected_shape expected) {
    expectation e = {{env, report->typed->symbols},
                     report,
                     expected,
                     pl_map_get(&report->values, expected.value)};
    if (!e.edge) return fail_on_value_name(env, report->source->graph, expected.value);
    if (parse_sizes(&e)) {
        if (pl_error_is_recoverable(env)) env->error.status = PLAIT_INVALID_ARGUMENT;
        return pl_error_prefix(env, "the expected shape of '%s'", expected.value);
    }
    if (pl_type_is_ranked(&e.edge->type) && e.edge->type.rank == e.rank)
        judge_sizes(&e);
    else
        report_miss(&e, &report->errors, "");
    return pl_status(env);
}
