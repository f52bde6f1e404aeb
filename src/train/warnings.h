/* What a trainer has to tell its user. */
#ifndef PL_TRAIN_WARNINGS_H
#define PL_TRAIN_WARNINGS_H

#include "base/arena.h"

/* A zeroed list is empty. It is freed through its arena. */
typedef struct pl_warnings {
    pl_arena arena;
    const char **items;
    int count;
} pl_warnings;

/* Adds a warning, unless the list has it already. */
plait_status pl_warn(pl_env *env, pl_warnings *warnings, const char *format, ...) PL_PRINTF(3, 4);

#endif
