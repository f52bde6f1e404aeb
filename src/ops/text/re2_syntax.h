/* RE2's syntax, which ONNX names, rewritten in PCRE2's. The two look alike, but give some spellings
 * different meanings, and PCRE2 takes much that RE2 refuses. */
#ifndef PL_OPS_TEXT_RE2_SYNTAX_H
#define PL_OPS_TEXT_RE2_SYNTAX_H

#include "base/text.h"

/* Appends a group that matches the same texts as `pattern`, or fails and names the byte at which
 * that is wrong. Nothing captures and repeats are all greedy, which makes no difference to the
 * longest match. The result needs PCRE2_UTF and PCRE2_ALT_CIRCUMFLEX. */
plait_status pl_translate_re2(plait_string pattern, pl_text *out_text);

#endif
