/* Regular expressions over UTF-8, in the syntax of RE2. As there, matching never backtracks. */
#ifndef PL_OPS_TEXT_REGEX_H
#define PL_OPS_TEXT_REGEX_H

#include "ops/core/run.h"

typedef struct pl_regex pl_regex;
typedef struct pl_matcher pl_matcher;

/* Compiles a pattern that lasts as long as the compiled node; NULL on failure. With `whole` it
 * matches only all of a text. */
const pl_regex *pl_prepare_regex(pl_prepare *c, plait_string pattern, bool whole);

/* The working memory for one thread's matches; NULL on failure. */
pl_matcher *pl_matcher_create(pl_env *env);

/* Ignores NULL. */
void pl_matcher_destroy(pl_matcher *matcher);

/* Finds the longest of the earliest matches from byte `from` on. False if there is none, or on an
 * error. A search from 0 checks the text's encoding, and later ones in that text rely on it. */
bool pl_regex_search(pl_matcher *matcher, const pl_regex *regex, plait_string text, size_t from,
                     plait_string *out_match);

#endif
