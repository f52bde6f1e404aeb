/* Reading sizes as pl_dim_print() writes them: Python over + - * // %, min and max. */
#ifndef PL_SHAPE_PARSE_H
#define PL_SHAPE_PARSE_H

#include "shape/dim.h"

/* The size that a name stands for. If there is none, it records an error. */
typedef pl_dim pl_size_lookup(void *user, const char *name);

/* Reads one formula from `*text`, and moves that past it and the spaces after it. Bad syntax is
 * PLAIT_INVALID_DATA. */
pl_dim pl_parse_next_size(pl_algebra *algebra, const char **text, pl_size_lookup *lookup,
                          void *user);

/* The same for a text that is one formula. */
pl_dim pl_parse_size(pl_algebra *algebra, const char *text, pl_size_lookup *lookup, void *user);

#endif
