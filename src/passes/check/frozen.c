/* Sizes that are declared dynamic, and that the graph forces to one value or pins to a few. */
#include "passes/check/parts.h"
#include "shape/symbols.h"

#include <inttypes.h>

/* Following a size to the weights takes a pass over the graph, so it is done for only so many. */
enum { MOST_FOLLOWED_SIZES = 16, MOST_ENLARGEMENTS = 12 };

typedef struct finder {
    pl_env *env;
    pl_report *report;
    bool can_run;   /* A repair is verified by running the model. */
    bool has_sizes; /* Whether `sizes` meet the conditions. */
    int64_t *sizes; /* For each symbol. */
    int followed;
} finder;

/* The first condition that fails when the symbol is larger than it can be. Its node is where a run
 * would stop. */
static int find_forcing_condition(finder *f, int symbol, int64_t size) {
    const pl_symbols *symbols = f->report->typed->symbols;
    int last = pl_condition_count(symbols) - 1, found = last;
    f->sizes[symbol] = size < INT64_MAX ? size + 1 : 0;
    for (int i = last; i >= 0; i--)
        if (pl_condition_mentions(symbols, i, symbol) && !pl_condition_holds(symbols, i, f->sizes))
            found = i;
    f->sizes[symbol] = size;
    return found;
}

/* Says whether fixing the model may help, and returns that. */
static bool advise(finder *f, int symbol, int64_t size, pl_label *out_advice) {
    if (size == 0) return false;
    const pl_node *node = f->has_sizes && f->followed++ < MOST_FOLLOWED_SIZES
                              ? pl_find_binding_weights(f->env, f->report, symbol, f->sizes)
                              : NULL;
    if (node)
        pl_label_printf(out_advice, "; the weights of %s suit no other size, so declare it fixed",
                        pl_node_label(node).text);
    else if (f->can_run)
        pl_label_printf(out_advice, "; fixing the model can free that size");
    return !node && f->can_run;
}

/* `effect` is what the condition does to the symbol, whose size in `sizes` is an accepted one. */
static plait_status report_frozen_size(finder *f, int index, int condition, const char *effect) {
    const pl_model *typed = f->report->typed;
    const pl_symbol *symbol = pl_symbol_at(typed->symbols, index);
    const char *input = typed->graph->inputs[symbol->input]->name;
    pl_label advice = {""};
    bool may_be_freed = advise(f, index, f->sizes[index], &advice);
    pl_finding *error = pl_add_finding(
        f->env, f->report, &f->report->errors, pl_condition_node(typed->symbols, condition),
        "%s (axis %d of input '%s') is declared dynamic, but this node needs %s, which %s%s",
        symbol->name, symbol->axis, input, pl_condition_label(typed->symbols, condition).text,
        effect, advice.text);
    if (error && may_be_freed)
        error->dynamic = pl_arena_printf(f->env, &f->report->arena, "%s:%d=%s", input, symbol->axis,
                                         symbol->name);
    return pl_status(f->env);
}

static plait_status find_sizes(finder *f) {
    pl_algebra algebra = {f->env, f->report->typed->symbols};
    if (f->sizes) return PLAIT_OK;
    f->sizes = pl_arena_alloc(f->env, &f->report->arena, (size_t)pl_symbol_count(algebra.symbols),
                              sizeof *f->sizes);
    if (f->sizes) f->has_sizes = pl_find_sizes(&algebra, 1, f->sizes);
    return pl_status(f->env);
}

static plait_status judge_symbol(finder *f, int symbol) {
    pl_symbols *symbols = f->report->typed->symbols;
    int64_t size;
    if (pl_symbol_is_forced(symbols, symbol, &size)) {
        pl_label effect = {""};
        pl_label_printf(&effect, "forces it to %" PRId64, size);
        PL_TRY(find_sizes(f));
        return report_frozen_size(f, symbol, find_forcing_condition(f, symbol, size), effect.text);
    }
    int condition = pl_find_pinning_condition(&(pl_algebra){f->env, symbols}, symbol);
    if (condition < 0) return pl_status(f->env);
    PL_TRY(find_sizes(f));
    /* At its least the size may shrink to 1 on the way, and then cannot be followed. */
    for (int i = 0; i < MOST_ENLARGEMENTS && f->has_sizes && f->followed < MOST_FOLLOWED_SIZES; i++)
        if (!pl_enlarge_size(&(pl_algebra){f->env, symbols}, symbol, f->sizes)) break;
    return report_frozen_size(f, symbol, condition, "pins it to a few values");
}

plait_status pl_report_frozen_sizes(pl_env *env, pl_report *report) {
    finder f = {env, report, !report->cannot_run && !report->lacks_operators};
    /* A range says which sizes are wanted, so it is no fault that no others run. */
    for (int i = 0; i < pl_symbol_count(report->typed->symbols); i++)
        if (!pl_range_is_proved(report, i)) PL_TRY(judge_symbol(&f, i));
    return PLAIT_OK;
}
