/* Listing conditions, each with sizes that break it. */
#include "base/memory.h"
#include "passes/check/parts.h"
#include "shape/symbols.h"

#include <string.h>

void pl_add_example(pl_env *env, pl_report *report, pl_example *example, int symbol, int64_t size) {
    if (pl_arena_grow(env, &report->arena, &example->sizes, (size_t)example->count,
                      sizeof(pl_fixed_size)) == PLAIT_OK)
        example->sizes[example->count++] =
            (pl_fixed_size){pl_symbol_at(report->typed->symbols, symbol)->name, size};
}

static plait_status find_example(pl_env *env, pl_report *report, int condition, int64_t *sizes,
                                 pl_example *out_example) {
    pl_symbols *symbols = report->typed->symbols;
    if (!pl_find_failing_sizes(&(pl_algebra){env, symbols}, condition, sizes))
        return pl_status(env);
    for (int i = 0; i < pl_symbol_count(symbols); i++)
        if (pl_condition_mentions(symbols, condition, i))
            pl_add_example(env, report, out_example, i, sizes[i]);
    return pl_status(env);
}

static const char *spell(pl_env *env, pl_report *report, pl_legend *legend, int condition) {
    pl_text words = {.env = env};
    pl_condition_print_briefly(&words, legend, report->typed->symbols, condition);
    const char *kept = words.data ? pl_arena_string(env, &report->arena, words.data) : NULL;
    pl_free(words.data);
    return kept;
}

/* Whether an earlier subgraph, chosen in the same way, had the same condition. Notes it if not. */
static bool is_repeated(pl_env *env, pl_report *report, const pl_requirement *requirement) {
    char *key =
        pl_arena_printf(env, &report->arena, "%s if %s", requirement->condition, requirement->when);
    return !key || pl_map_get(&report->listed_if, key) ||
           pl_map_put(env, &report->listed_if, key, key);
}

/* The search for an example starts from `sizes`, and changes them. */
static plait_status add_requirement(pl_env *env, pl_report *report, int condition, int64_t *sizes,
                                    pl_requirements *list, const char *when) {
    pl_requirement requirement = {spell(env, report, NULL, condition),
                                  pl_condition_node(report->typed->symbols, condition), when,
                                  spell(env, report, &report->legend, condition)};
    PL_TRY(pl_status(env));
    if (when && is_repeated(env, report, &requirement)) return pl_status(env);
    PL_TRY(find_example(env, report, condition, sizes, &requirement.fails_at));
    PL_TRY(
        pl_arena_grow(env, &report->arena, &list->items, (size_t)list->count, sizeof requirement));
    list->items[list->count++] = requirement;
    return PLAIT_OK;
}

bool pl_is_listed(const pl_symbols *symbols, int condition) {
    return !pl_condition_is_superseded(symbols, condition) &&
           !pl_condition_is_assumed(symbols, condition);
}

plait_status pl_list_conditions(pl_env *env, pl_report *report, int first, const char *when,
                                pl_requirements *list) {
    pl_symbols *symbols = report->typed->symbols;
    while (first < pl_condition_count(symbols) && !pl_is_listed(symbols, first))
        first++;
    if (first == pl_condition_count(symbols)) return PLAIT_OK;
    size_t count = (size_t)pl_symbol_count(symbols);
    int64_t *accepted = pl_alloc(env, 2 * count, sizeof *accepted);
    bool *is_implied =
        pl_alloc_zeroed(env, (size_t)(pl_condition_count(symbols) - first), sizeof(bool));
    if (accepted && is_implied) {
        pl_find_sizes(&(pl_algebra){env, symbols}, 2, accepted);
        pl_mark_implied_conditions(&(pl_algebra){env, symbols}, first, is_implied);
    }
    for (int i = first;
         accepted && is_implied && i < pl_condition_count(symbols) && !pl_failed(env); i++)
        if (pl_is_listed(symbols, i) && !is_implied[i - first])
            add_requirement(env, report, i,
                            memcpy(accepted + count, accepted, count * sizeof *accepted), list,
                            when);
    pl_free(accepted);
    pl_free(is_implied);
    return pl_status(env);
}
