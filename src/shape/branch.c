#include "shape/branch.h"

#include "base/memory.h"
#include "shape/prove.h"
#include "shape/prover.h"

const pl_branch *pl_branch_find(const pl_symbols *symbols, const void *key) {
    return pl_map_find(&symbols->branches, &key, sizeof key);
}

pl_branch *pl_branch_start(pl_algebra *algebra, const void *key, pl_dim predicate) {
    pl_symbols *symbols = algebra->symbols;
    pl_branch *branch = pl_map_find(&symbols->branches, &key, sizeof key);
    if (!branch) branch = pl_arena_alloc(algebra->env, &symbols->arena, 1, sizeof *branch);
    if (!branch) return NULL;
    *branch = (pl_branch){key, predicate};
    return pl_map_store(algebra->env, &symbols->branches, &branch->key, sizeof key, branch)
               ? NULL
               : branch;
}

static void keep_scope(pl_algebra *algebra, pl_branch *branch, const pl_assumption *scope) {
    pl_symbols *symbols = algebra->symbols;
    branch->is_reachable = !pl_is_lost(scope->predicate);
    if (!branch->is_reachable || pl_dim_is_static(scope->predicate)) return;
    for (int i = scope->first_condition; i < symbols->condition_count; i++)
        if (!symbols->conditions[i].assumed &&
            pl_arena_grow(algebra->env, &symbols->arena, &branch->conditions, (size_t)branch->count,
                          sizeof(pl_condition)) == PLAIT_OK)
            branch->conditions[branch->count++] = symbols->conditions[i];
}

void pl_branch_unassume(pl_algebra *algebra, pl_branch *branch) {
    const pl_symbols *symbols = algebra->symbols;
    if (branch && symbols->lost_scopes == 0)
        keep_scope(algebra, branch, &symbols->scopes[symbols->scope_count - 1]);
    pl_unassume(algebra);
}

/* Demands a condition again, for the node that first did. */
static bool demand_again(pl_algebra *algebra, const pl_condition *condition) {
    const char *blamed = algebra->symbols->blamed;
    algebra->symbols->blamed = condition->node;
    bool can_hold = pl_demand(algebra, &condition->clause);
    algebra->symbols->blamed = blamed;
    return can_hold;
}

/* Demands a condition that is in force again, without the literals that cannot hold. */
static void restate(pl_algebra *algebra, const pl_condition *condition) {
    pl_condition shorter = {.node = condition->node};
    for (int i = 0; i < condition->clause.count; i++)
        if (!pl_refute_literal(algebra, condition->clause.literals[i]))
            pl_clause_add(&shorter.clause, condition->clause.literals[i]);
    if (shorter.clause.count < condition->clause.count) demand_again(algebra, &shorter);
}

pl_branch_entry pl_branch_enter(pl_algebra *algebra, const pl_branch *branch) {
    pl_branch_entry entry = {algebra->symbols->condition_count, .refuted = -1};
    entry.is_taken = branch->is_reachable && pl_suppose(algebra, branch->predicate);
    for (int i = 0; entry.is_taken && i < branch->count && entry.refuted < 0; i++)
        if (!demand_again(algebra, &branch->conditions[i])) entry.refuted = i;
    /* Later conditions may have ruled out some literals of an earlier one. */
    for (int i = 0; entry.is_taken && i < branch->count && entry.refuted < 0; i++)
        if (branch->conditions[i].clause.count > 1) restate(algebra, &branch->conditions[i]);
    return entry;
}

void pl_require_branch(pl_algebra *algebra, const pl_branch *branch) {
    for (int i = 0; i < branch->count; i++)
        demand_again(algebra, &branch->conditions[i]);
}

/* Marks each condition of `branch` that holds wherever `other` can run. */
static void mark_shared(pl_algebra *algebra, const pl_branch *branch, const pl_branch *other,
                        bool *out_shared) {
    pl_branch_entry entry = pl_branch_enter(algebra, other);
    for (int i = 0; i < branch->count; i++)
        out_shared[i] = pl_prove_clause(algebra, &branch->conditions[i].clause);
    pl_conditions_rewind(algebra->symbols, entry.first_condition);
}

void pl_require_either_branch(pl_algebra *algebra, const pl_branch *a, const pl_branch *b) {
    if (a->count == 0 || b->count == 0) return;
    bool *shared = pl_alloc(algebra->env, (size_t)a->count + (size_t)b->count, sizeof *shared);
    if (!shared) return;
    mark_shared(algebra, a, b, shared);
    mark_shared(algebra, b, a, shared + a->count);
    for (int i = 0; i < a->count + b->count; i++)
        if (shared[i])
            demand_again(algebra, i < a->count ? &a->conditions[i] : &b->conditions[i - a->count]);
    pl_free(shared);
}

const char *pl_branch_print(pl_text *text, const pl_branch *branch, int index) {
    return pl_condition_print(text, &(pl_symbols){.conditions = branch->conditions}, index);
}
