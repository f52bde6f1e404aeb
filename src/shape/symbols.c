/* Naming input symbols, and evaluating sizes and conditions once the symbols have values. */
#include "base/memory.h"
#include "shape/prover.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 64 };

plait_status pl_symbols_create(pl_env *env, pl_symbols **out_symbols) {
    *out_symbols = pl_alloc_zeroed(env, 1, sizeof(pl_symbols));
    if (!*out_symbols) return pl_status(env);
    **out_symbols = (pl_symbols){.context = env->context, .blamed = "", .epoch = 1};
    return PLAIT_OK;
}

void pl_symbols_destroy(pl_symbols *symbols) {
    if (!symbols) return;
    pl_map_free(&symbols->interned);
    pl_map_free(&symbols->names);
    pl_map_free(&symbols->branches);
    pl_arena_free(&symbols->arena);
    pl_free(symbols->variables);
    pl_free(symbols->conditions);
    pl_free(symbols->facts);
    pl_free(symbols->scopes);
    pl_free(symbols);
}

/* Names */

/* Whether Python, or the printing of sizes, has its own use for the name. */
static bool is_reserved(const char *name) {
    static const char words[] =
        " False None True and as assert async await break class continue def del elif else except"
        " finally for from global if import in is lambda max min nonlocal not or pass raise return"
        " try while with yield __debug__ ";
    char spaced[LONGEST_NAME + 32];
    snprintf(spaced, sizeof spaced, " %s ", name);
    if (strstr(words, spaced)) return true;
    size_t prefix = strlen(PL_UNKNOWN_PREFIX);
    return strncmp(name, PL_UNKNOWN_PREFIX, prefix) == 0 && name[prefix] &&
           strspn(name + prefix, "0123456789") == strlen(name + prefix);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Keeps the letters, digits and underscores of `hint`, with an underscore for each gap. */
static void make_identifier(const char *hint, char *out_name) {
    int length = 0;
    for (bool gap = false; *hint && length < LONGEST_NAME - 2; hint++) {
        char letter = (char)(*hint | 0x20);
        bool kept = is_digit(*hint) || *hint == '_' || (letter >= 'a' && letter <= 'z');
        if (kept && (length == 0 ? is_digit(*hint) : gap)) out_name[length++] = '_';
        if (kept) out_name[length++] = *hint;
        gap = !kept;
    }
    strcpy(out_name + length, length > 0 ? "" : "size");
}

static const char *claim_name(pl_algebra *algebra, const char *hint) {
    pl_symbols *symbols = algebra->symbols;
    char stem[LONGEST_NAME + 1], name[LONGEST_NAME + 16];
    make_identifier(hint, stem);
    strcpy(name, stem);
    for (int suffix = symbols->variable_count;
         is_reserved(name) || pl_map_get(&symbols->names, name);)
        snprintf(name, sizeof name, "%s_%d", stem, suffix++);
    char *kept = pl_arena_string(algebra->env, &symbols->arena, name);
    return kept && pl_map_put(algebra->env, &symbols->names, kept, kept) == PLAIT_OK ? kept : NULL;
}

pl_dim pl_symbol_add(pl_algebra *algebra, const char *hint, int input, int axis) {
    pl_symbols *symbols = algebra->symbols;
    int index = symbols->variable_count;
    const char *name = claim_name(algebra, hint);
    if (!name || pl_reserve(algebra->env, &symbols->variables, &symbols->variable_capacity,
                            (size_t)index + 1, sizeof(pl_variable)) != PLAIT_OK)
        return pl_lost();
    pl_dim self = pl_raw_atom(algebra, PL_EXPR_SYMBOL, pl_dim_of(index), pl_dim_of(0));
    if (pl_is_lost(self)) return self;
    ((pl_expr *)self.expr)->name = name;
    symbols->variables[symbols->variable_count++] =
        (pl_variable){{name, input, axis}, self, self, {0, INT64_MAX}, 1, 0};
    return self;
}

int pl_symbol_count(const pl_symbols *symbols) {
    return symbols->variable_count;
}

const pl_symbol *pl_symbol_at(const pl_symbols *symbols, int index) {
    return &symbols->variables[index].symbol;
}

int pl_dim_symbol(pl_dim a) {
    return pl_dim_has_kind(a, PL_EXPR_SYMBOL) ? a.expr->symbol : -1;
}

bool pl_dim_is_static(pl_dim a) {
    return !a.expr || a.expr->is_static;
}

bool pl_dim_mentions(const pl_symbols *symbols, pl_dim a, int symbol) {
    return pl_mentions(a, symbols->variables[symbol].self.expr);
}

/* Evaluation */

static bool evaluate_sum(const pl_expr *sum, const int64_t *values, int64_t *out_value) {
    *out_value = 0;
    for (int i = 0; i < sum->count; i++) {
        int64_t product = sum->terms[i].coefficient, factor;
        for (int j = 0; j < sum->terms[i].degree; j++)
            if (!pl_dim_evaluate(pl_dim_from(sum->terms[i].atoms[j]), values, &factor) ||
                __builtin_mul_overflow(product, factor, &product))
                return false;
        if (__builtin_add_overflow(*out_value, product, out_value)) return false;
    }
    return true;
}

bool pl_dim_evaluate(pl_dim a, const int64_t *values, int64_t *out_value) {
    const pl_expr *expr = a.expr;
    if (!expr || expr->kind == PL_EXPR_SYMBOL) {
        *out_value = expr ? values[expr->symbol] : a.n;
        return true;
    }
    if (!expr->is_static) return false;
    if (expr->kind == PL_EXPR_SUM) return evaluate_sum(expr, values, out_value);
    int64_t left, right;
    return pl_dim_evaluate(expr->a, values, &left) && pl_dim_evaluate(expr->b, values, &right) &&
           pl_atom_apply(expr->kind, left, right, out_value);
}

/* Conditions */

void pl_conditions_blame(pl_symbols *symbols, const char *node_name) {
    symbols->blamed = node_name;
}

int pl_condition_count(const pl_symbols *symbols) {
    return symbols->condition_count;
}

const char *pl_condition_node(const pl_symbols *symbols, int index) {
    return symbols->conditions[index].node;
}

bool pl_condition_is_superseded(const pl_symbols *symbols, int index) {
    return symbols->conditions[index].superseded_by != 0;
}

bool pl_condition_is_assumed(const pl_symbols *symbols, int index) {
    return symbols->conditions[index].assumed;
}

bool pl_condition_holds(const pl_symbols *symbols, int index, const int64_t *values) {
    return pl_clause_holds(&symbols->conditions[index].clause, values);
}

bool pl_demands_equality(const pl_symbols *symbols, const char *node_name) {
    for (int i = 0; i < symbols->condition_count; i++) {
        const pl_condition *condition = &symbols->conditions[i];
        for (int j = 0; j < condition->clause.count; j++)
            if (condition->clause.literals[j].is_equality &&
                strcmp(condition->node, node_name) == 0)
                return true;
    }
    return false;
}

bool pl_condition_mentions(const pl_symbols *symbols, int index, int symbol) {
    return pl_clause_mentions(&symbols->conditions[index].clause,
                              symbols->variables[symbol].self.expr);
}

bool pl_symbol_is_forced(const pl_symbols *symbols, int symbol, int64_t *out_size) {
    pl_range range = symbols->variables[symbol].range;
    *out_size = range.high;
    return range.high <= 1 || range.low == range.high;
}

bool pl_clause_holds(const pl_clause *clause, const int64_t *values) {
    for (int i = 0; i < clause->count; i++) {
        int64_t value;
        if (pl_dim_evaluate(clause->literals[i].value, values, &value) &&
            (clause->literals[i].is_equality ? value == 0 : value >= 0))
            return true;
    }
    return false;
}

int pl_conditions_check(const pl_symbols *symbols, const int64_t *values) {
    for (int i = 0; i < symbols->condition_count; i++)
        if (!pl_condition_is_superseded(symbols, i) &&
            !pl_clause_holds(&symbols->conditions[i].clause, values))
            return i;
    return -1;
}
