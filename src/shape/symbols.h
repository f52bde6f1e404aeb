/* The symbols of one model, and the conditions that its operators place on them. */
#ifndef PL_SHAPE_SYMBOLS_H
#define PL_SHAPE_SYMBOLS_H

#include "shape/dim.h"
#include "shape/span.h"

plait_status pl_symbols_create(pl_env *env, pl_symbols **out_symbols);
void pl_symbols_destroy(pl_symbols *symbols);

/* A size of an input, at least 0. */
typedef struct pl_symbol {
    const char *name; /* A Python identifier, unique in the model. */
    int input, axis;  /* Where it first appears. */
} pl_symbol;

/* A new input symbol, named after `hint`, which may be any text. Symbols are numbered from 0. */
pl_dim pl_symbol_add(pl_algebra *algebra, const char *hint, int input, int axis);

int pl_symbol_count(const pl_symbols *symbols);
const pl_symbol *pl_symbol_at(const pl_symbols *symbols, int index);

/* The number of the input symbol that `a` is, or -1 if it is anything else. */
int pl_dim_symbol(pl_dim a);

/* Whether the input symbols alone decide `a`. */
bool pl_dim_is_static(pl_dim a);

/* Whether a symbol occurs in `a`. */
bool pl_dim_mentions(const pl_symbols *symbols, pl_dim a, int symbol);

/* The value of a static size when symbol i is values[i]. False on overflow or division by zero.
 * Allocates nothing, and may be called from many threads. */
bool pl_dim_evaluate(pl_dim a, const int64_t *values, int64_t *out_value);

/* Appends `a` as a Python expression, in full. */
void pl_dim_print(pl_text *text, pl_dim a);

/* Names the node that demands come from, until the next call. The name outlives `symbols`. */
void pl_conditions_blame(pl_symbols *symbols, const char *node_name);

/* Conditions are numbered in the order found. Rewinding to an earlier count forgets the later ones
 * and all that was concluded from them. */
int pl_condition_count(const pl_symbols *symbols);
void pl_conditions_rewind(pl_symbols *symbols, int count);

/* Once all demands are in, restates each condition in the light of all the others, or drops it. */
void pl_conditions_finish(pl_algebra *algebra);

/* Puts the conditions from `first` on in plain words where that is proved to mean the same: a
 * product of quotients may come down to "h % 16 <= 1" and "w % 16 <= 1". Returns whether it changed
 * any. */
bool pl_conditions_untangle(pl_algebra *algebra, int first);

/* Sets out_implied[i - first] for those conditions in force, from `first` on, that follow from the
 * ones it leaves unset. They stay in force, since proofs learn from them. */
void pl_mark_implied_conditions(pl_algebra *algebra, int first, bool *out_implied);

/* The first condition that fails when symbol i is values[i], or -1. Conditions that depend on data
 * are passed over. Allocates nothing, and may be called from many threads. */
int pl_conditions_check(const pl_symbols *symbols, const int64_t *values);

/* Searches for values of the symbols that meet every condition, each as little above `least` as it
 * can be. False if it finds none, or after an error. */
bool pl_find_sizes(pl_algebra *algebra, int64_t least, int64_t *out_values);

/* Changes `values` as little as it can so that condition `index` fails. If possible no other does,
 * nor any that an earlier node had, so that a run at those sizes fails at this condition's node. */
bool pl_find_failing_sizes(pl_algebra *algebra, int index, int64_t *values);

/* Searches for values of the symbols that meet every condition, and at which two static sizes
 * differ. */
pl_outcome pl_find_unequal_sizes(pl_algebra *algebra, pl_dim a, pl_dim b, int64_t *out_values);

/* Changes accepted `values` into others, in which a symbol is larger by over a half. False if it
 * finds none. */
bool pl_enlarge_size(pl_algebra *algebra, int symbol, int64_t *values);

/* Whether the node of that name was the first to demand some equality. */
bool pl_demands_equality(const pl_symbols *symbols, const char *node_name);

/* Whether a symbol occurs in a condition. */
bool pl_condition_mentions(const pl_symbols *symbols, int index, int symbol);

/* Whether the conditions leave a symbol only one value, or only 0 and 1. The greatest goes to
 * `out_size`. */
bool pl_symbol_is_forced(const pl_symbols *symbols, int symbol, int64_t *out_size);

/* A condition that pins a symbol to a few values by equations, as "n == 1 or n == 128" and
 * "h*w == 64" do; or -1. */
int pl_find_pinning_condition(pl_algebra *algebra, int symbol);

/* Whether other conditions have taken this one's place. pl_conditions_check() passes over such a
 * one. */
bool pl_condition_is_superseded(const pl_symbols *symbols, int index);

/* Whether a condition is part of a branch's predicate, and so no demand. */
bool pl_condition_is_assumed(const pl_symbols *symbols, int index);

/* Whether a condition, superseded or not, holds when symbol i is values[i]. */
bool pl_condition_holds(const pl_symbols *symbols, int index, const int64_t *values);

/* Appends a condition as a Python expression, and returns the node that needs it. */
const char *pl_condition_print(pl_text *text, const pl_symbols *symbols, int index);

/* The same for a message, and the node by itself. */
pl_label pl_condition_label(const pl_symbols *symbols, int index);
const char *pl_condition_node(const pl_symbols *symbols, int index);

#endif
