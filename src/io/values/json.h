/* JSON as Jansson's tree, in a build that has that library. */
#ifndef PL_IO_VALUES_JSON_H
#define PL_IO_VALUES_JSON_H

#include "base/env.h"
#include "plait/files.h"

#ifdef PL_WITH_JSON

#include <jansson.h>

/* The tree of a file's text, or NULL on failure. `options` may be NULL. Jansson's allocator is the
 * whole process's, so the budget cannot see what it takes. The caller holds `out_reserve`, which is
 * as large and is never touched, for as long as the tree, and then calls pl_free() on it. */
json_t *pl_parse_json(pl_env *env, plait_string file, const plait_read_options *options,
                      void **out_reserve);

#endif

#endif
