/* Listing conditions, each with sizes that break it. */
#include "base/memory.h"
#include "passes/check/parts.h"
#include "shape/symbols.h"

#include <string.h>

static plait_status add_example(pl_env *env, pl_report *report, int condition, int64_t *sizes,
                                pl_requirement *requirement) {
    pl_symbols *symbols = report->typed->symbols;
    if (!pl_find_failing_sizes(&(pl_algebra){env, symbols}, condition, sizes))
        return pl_status(env);
    for (int i = 0; i < pl_symbol_count(symbols); i++) {
        if (!pl_condition_mentions(symbols, condition, i)) continue;
        PL_TRY(pl_arena_grow(env, &report->arena, &requirement->example,
                             (size_t)requirement->example_count, sizeof(pl_fixed_size)));
        requirement->example[requirement->example_count++] =
            (pl_fixed_size){pl_symbol_at(symbols, i)->name, sizes[i]};
    }
    return PLAIT_OK;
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
    pl_text words = {.env = env};
    pl_requirement requirement = {
        .node = pl_condition_print(&words, report->typed->symbols, condition), .when = when};
    if (words.data) requirement.condition = pl_arena_string(env, &report->arena, words.data);
    pl_free(words.data);
    PL_TRY(pl_status(env));
    if (when && is_repeated(env, report, &requirement)) return pl_status(env);
    PL_TRY(add_example(env, report, condition, sizes, &requirement));
    PL_TRY(
        pl_arena_grow(env, &report->arena, &list->items, (size_t)list->count, sizeof requirement));
    list->items[list->count++] = requirement;
    return PLAIT_OK;
}

static bool is_listed(const pl_symbols *symbols, int condition) {
    return !pl_condition_is_superseded(symbols, condition) &&
           !pl_condition_is_assumed(symbols, condition);
}

plait_status pl_list_conditions(pl_env *env, pl_report *report, int first, const char *when,
                                pl_requirements *list) {
    pl_symbols *symbols = report->typed->symbols;
    while (first < pl_condition_count(symbols) && !is_listed(symbols, first))
        first++;
    if (first == pl_condition_count(symbols)) return PLAIT_OK;
    size_t count = (size_t)pl_symbol_count(symbols);
    int64_t *accepted = pl_alloc(env, 2 * count, sizeof *accepted);
    if (!accepted) return pl_status(env);
    pl_find_sizes(&(pl_algebra){env, symbols}, 2, accepted);
    for (int i = first; i < pl_condition_count(symbols) && !pl_failed(env); i++)
        if (is_listed(symbols, i))
            add_requirement(env, report, i,
                            memcpy(accepted + count, accepted, count * sizeof *accepted), list,
                            when);
    pl_free(accepted);
    return pl_status(env);
}
