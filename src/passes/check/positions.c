/* Warning of tables that are indexed by positions which depend on data. GPT-2 is given its
 * positions and RoBERTa counts them from its tokens, so no condition on sizes is true of every run,
 * but the usual ones do have a longest sequence. */
#include "base/memory.h"
#include "passes/check/parts.h"
#include "shape/caveat.h"
#include "shape/prove.h"
#include "shape/symbols.h"

#define PREMISE "the positions depend on data; if they count every token, "

static void print_conditions_from(pl_text *text, const pl_symbols *symbols, int first) {
    int count = 0, end = pl_condition_count(symbols);
    for (int i = first; i < end; i++)
        count += !pl_condition_is_superseded(symbols, i);
    for (int i = first; i < end; i++) {
        if (pl_condition_is_superseded(symbols, i)) continue;
        pl_text_printf(text, "%s", count == 1 ? "" : text->size > 0 ? " and (" : "(");
        pl_condition_print(text, symbols, i);
        pl_text_printf(text, "%s", count == 1 ? "" : ")");
    }
}

/* Makes the caveat a demand, so that it is put in plain words, and is not repeated by a later one
 * that it implies. */
static void warn(pl_algebra *algebra, pl_report *report, const pl_caveat *caveat) {
    int first = pl_condition_count(algebra->symbols);
    pl_dim last = pl_dim_affine(algebra, caveat->size, 1, -1);
    pl_label size = pl_dim_label(caveat->size);
    if (!pl_require_le_if(algebra, caveat->predicate, caveat->index, last)) {
        pl_add_finding(algebra->env, report, &report->warnings, caveat->node,
                       PREMISE "index %s does not fit a table of %s",
                       pl_dim_label(caveat->index).text, size.text);
        return;
    }
    pl_text bound = {.env = algebra->env};
    print_conditions_from(&bound, algebra->symbols, first);
    if (bound.data)
        pl_add_finding(algebra->env, report, &report->warnings, caveat->node,
                       PREMISE "a table of %s needs %s", size.text, bound.data);
    pl_free(bound.data);
}

plait_status pl_warn_of_positions(pl_env *env, pl_report *report) {
    pl_symbols *symbols = report->typed->symbols;
    int conditions = pl_condition_count(symbols);
    for (int i = 0; i < pl_caveat_count(symbols) && !pl_failed(env); i++)
        warn(&(pl_algebra){env, symbols}, report, pl_caveat_at(symbols, i));
    pl_conditions_rewind(symbols, conditions);
    return pl_status(env);
}
