/* Guessing which name a user meant. */
#ifndef PL_BASE_SPELLING_H
#define PL_BASE_SPELLING_H

#include "base/env.h"

/* See plait_spelling_distance(). */
int pl_spelling_distance(const char *typed, const char *name);

/* A search for the name nearest to `typed`. Start it as `pl_guess guess = {.typed = name}`. */
typedef struct pl_guess {
    const char *typed;
    const char *best; /* NULL until a name is near enough. */
    int distance;
} pl_guess;

void pl_guess_consider(pl_guess *guess, const char *name);

/* Adds "; did you mean 'NAME'?" to the error, if a name was near enough. Returns the status. */
plait_status pl_error_suggest(pl_env *env, const pl_guess *guess);

#endif
