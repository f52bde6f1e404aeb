#include "train/warnings.h"

#include <stdio.h>
#include <string.h>

plait_status pl_warn(pl_env *env, pl_warnings *warnings, const char *format, ...) {
    char text[2 * PL_PATH_SIZE + 100]; /* The longest has two paths. */
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    for (int i = 0; i < warnings->count; i++)
        if (strcmp(warnings->items[i], text) == 0) return PLAIT_OK;
    const char *kept = pl_arena_string(env, &warnings->arena, text);
    if (!kept) return pl_status(env);
    PL_TRY(pl_arena_grow(env, &warnings->arena, &warnings->items, (size_t)warnings->count,
                         sizeof kept));
    warnings->items[warnings->count++] = kept;
    return PLAIT_OK;
}
