#include "shape/brief.h"

#include "base/memory.h"
#include "shape/prover.h"

/* In characters, once its own long parts are named. An expression of less weight is never long. */
enum { LONGEST_ATOM = 36, LONGEST_SUM = 60, LEAST_WEIGHT = 6 };

void pl_legend_free(pl_legend *legend) {
    pl_map_free(&legend->seen);
    pl_arena_free(&legend->arena);
}

static const char *new_name(pl_env *env, pl_legend *legend) {
    pl_label name = {""};
    pl_label_printf(&name, "part%d", legend->count + 1);
    while (pl_map_get(&legend->symbols->names, name.text))
        pl_label_printf(&name, "_");
    return pl_arena_string(env, &legend->arena, name.text);
}

const char *pl_legend_name(pl_env *env, pl_legend *legend, const pl_expr *expr) {
    if (!expr || expr->weight < LEAST_WEIGHT || pl_failed(env)) return NULL;
    pl_named_part *part = pl_map_find(&legend->seen, &expr->id, sizeof expr->id);
    if (part) return part->name;
    part = pl_arena_alloc(env, &legend->arena, 1, sizeof *part);
    if (!part) return NULL;
    pl_text formula = {.env = env};
    pl_part_print(&formula, legend, expr);
    if (formula.size > (expr->kind == PL_EXPR_SUM ? LONGEST_SUM : LONGEST_ATOM) &&
        pl_arena_grow(env, &legend->arena, &legend->parts, (size_t)legend->count, sizeof *part) ==
            PLAIT_OK) {
        *part = (pl_named_part){expr, new_name(env, legend),
                                pl_arena_string(env, &legend->arena, formula.data)};
        legend->parts[legend->count++] = *part;
    }
    pl_free(formula.data);
    pl_map_store(env, &legend->seen, &expr->id, sizeof expr->id, part);
    return part->name;
}
