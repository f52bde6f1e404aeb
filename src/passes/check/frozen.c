/* Sizes that are declared dynamic, and that the graph forces to one value. */
#include "base/memory.h"
#include "passes/check/parts.h"
#include "shape/symbols.h"

#include <inttypes.h>

/* Following a size to the weights takes a pass over the graph, so it is done for only so many. */
enum { MOST_FOLLOWED_SIZES = 16 };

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

static plait_status report_frozen_size(finder *f, int index, int64_t size) {
    const pl_model *typed = f->report->typed;
    const pl_symbol *symbol = pl_symbol_at(typed->symbols, index);
    const char *input = typed->graph->inputs[symbol->input]->name;
    pl_text words = {.env = f->env};
    const char *node =
        pl_condition_print(&words, typed->symbols, find_forcing_condition(f, index, size));
    pl_label advice = {""};
    bool may_be_freed = advise(f, index, size, &advice);
    pl_finding *error = pl_add_finding(
        f->env, f->report, &f->report->errors, node,
        "%s (axis %d of input '%s') is declared dynamic, but this node needs %s, which forces it "
        "to %" PRId64 "%s",
        symbol->name, symbol->axis, input, words.data ? words.data : "", size, advice.text);
    pl_free(words.data);
    if (error && may_be_freed)
        error->dynamic = pl_arena_printf(f->env, &f->report->arena, "%s:%d=%s", input, symbol->axis,
                                         symbol->name);
    return pl_status(f->env);
}

plait_status pl_report_frozen_sizes(pl_env *env, pl_report *report) {
    pl_symbols *symbols = report->typed->symbols;
    finder f = {env, report, report->errors.count == 0 && !report->lacks_operators};
    for (int i = 0; i < pl_symbol_count(symbols); i++) {
        int64_t size;
        if (!pl_symbol_is_forced(symbols, i, &size)) continue;
        if (!f.sizes) {
            f.sizes =
                pl_arena_alloc(env, &report->arena, (size_t)pl_symbol_count(symbols), sizeof size);
            if (!f.sizes) return pl_status(env);
            f.has_sizes = pl_find_sizes(&(pl_algebra){env, symbols}, 1, f.sizes);
        }
        PL_TRY(report_frozen_size(&f, i, size));
    }
    return PLAIT_OK;
}
