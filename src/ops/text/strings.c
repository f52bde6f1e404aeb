/* Operators that join, match and normalise strings. */
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/ml/column.h"
#include "ops/text/poll.h"
#include "ops/text/regex.h"

#include <string.h>

#ifdef PL_WITH_UTF8PROC
#include <utf8proc.h>
#endif

/* StringConcat */

static plait_status run_concat(pl_run *c) {
    const pl_tensor *y = c->out[0];
    pl_tensor sides[] = {pl_tensor_broadcast(c->in[0], y->rank, y->dims),
                         pl_tensor_broadcast(c->in[1], y->rank, y->dims)};
    plait_string *joined = y->data;
    int64_t count = pl_tensor_count(y);
    size_t total = 0;
    for (int64_t i = 0; i < 2 * count; i++)
        if (__builtin_add_overflow(
                total, ((const plait_string *)pl_tensor_at(&sides[i % 2], i / 2))->size, &total))
            total = SIZE_MAX;
    char *next = pl_run_scratch(c, total, 1);
    for (int64_t i = 0; next && i < count; i++) {
        joined[i].data = next;
        for (int side = 0; side < 2; side++) {
            const plait_string *part = pl_tensor_at(&sides[side], i);
            if (part->size) memcpy(next, part->data, part->size);
            next += part->size;
        }
        joined[i].size = (size_t)(next - joined[i].data);
    }
    return pl_status(c->env);
}

/* RegexFullMatch */

static plait_status prepare_match(pl_prepare *c) {
    const pl_attr *pattern = pl_attr_find(c->node, "pattern");
    c->state = pl_prepare_regex(c, pattern ? pattern->s : (plait_string){"", 0}, true);
    return pl_status(c->env);
}

static plait_status run_match(pl_run *c) {
    const plait_string *texts = c->in[0]->data;
    bool *matches = c->out[0]->data;
    pl_matcher *matcher = pl_matcher_create(c->env);
    int64_t count = pl_tensor_count(c->in[0]);
    size_t unpolled = 0;
    for (int64_t i = 0; i < count && !pl_poll_before(c->env, texts[i], &unpolled); i++)
        matches[i] = pl_regex_search(matcher, c->state, texts[i], 0, &(plait_string){0});
    pl_matcher_destroy(matcher);
    return pl_status(c->env);
}

/* StringNormalizer. Case is changed a character at a time. */

enum { KEEP, LOWER, UPPER };

/* No character takes more than this many times its bytes in the other case. */
enum { CASE_GROWTH = 2 };

/* Writes the first character of `rest`, which is not ASCII, in a case, and moves both past it. */
static plait_status recase_character(pl_env *env, int action, plait_string *rest, char **to) {
#ifdef PL_WITH_UTF8PROC
    int32_t code;
    utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)rest->data, (utf8proc_ssize_t)rest->size, &code);
    if (size < 0) return pl_fail(env, PLAIT_INVALID_DATA, "a string is not valid UTF-8");
    /* The capital of the sharp s is not what upper-case text uses. */
    if (action == LOWER || code != 0xDF)
        code = (action == LOWER ? utf8proc_tolower : utf8proc_toupper)(code);
    *to += utf8proc_encode_char(code, (uint8_t *)*to);
    *rest = (plait_string){rest->data + size, rest->size - (size_t)size};
    return PLAIT_OK;
#else
    return pl_fail(env, PLAIT_UNSUPPORTED,
                   "changing the case of text beyond ASCII needs a build with PLAIT_WITH_UTF8PROC");
#endif
}

/* `text` in a case, written to `room` unless it is kept as it is. */
static plait_string recase(pl_env *env, int action, plait_string text, char *room) {
    if (action == KEEP) return text;
    char *to = room, first = action == LOWER ? 'A' : 'a';
    while (text.size > 0) {
        char letter = *text.data;
        if (letter & 0x80) {
            if (recase_character(env, action, &text, &to)) break;
            continue;
        }
        *to++ = (char)(letter >= first && letter < first + 26 ? letter ^ ('a' - 'A') : letter);
        text = (plait_string){text.data + 1, text.size - 1};
    }
    return (plait_string){room, (size_t)(to - room)};
}

static int action_of(const pl_node *node) {
    return pl_attr_choice(node, "case_change_action",
                          (const char *[]){"NONE", "LOWER", "UPPER", NULL});
}

/* The case in which texts are compared with the stop words. */
static int comparison_of(const pl_node *node) {
    return pl_attr_int(node, "is_case_sensitive", 0) || !pl_attr_strings(node, "stopwords").count
               ? KEEP
               : LOWER;
}

/* Only Turkish and Azerbaijani pair letters differently: their i and I each have another partner.
 */
static bool pairs_own_cases(const char *locale) {
    return strcspn(locale, "_-.") == 2 && (!strncmp(locale, "tr", 2) || !strncmp(locale, "az", 2));
}

static void infer_normalizer(pl_infer *c) {
    const pl_type *x = c->in[0];
    const char *locale = pl_attr_string(c->node, "locale", "");
    if (pairs_own_cases(locale) && (action_of(c->node) != KEEP || comparison_of(c->node) != KEEP))
        pl_fail(c->env, PLAIT_UNSUPPORTED, "the cases of the locale '%s' are not supported",
                locale);
    if (!pl_infer_rank(c, 0, 1, 2) ||
        !pl_infer_check(c, action_of(c->node) >= 0,
                        "case_change_action is not NONE, LOWER or UPPER"))
        return;
    if (x->rank == 2) pl_infer_equal(c, x->dims[0], pl_dim_of(1), "the rows given and allowed");
    pl_infer_like(c, 0, 0);
    c->out[0].dims[x->rank - 1] = pl_attr_strings(c->node, "stopwords").count
                                      ? pl_dim_unknown(c->algebra)
                                      : pl_dim_max(c->algebra, x->dims[x->rank - 1], pl_dim_of(1));
}

static plait_status prepare_normalizer(pl_prepare *c) {
    pl_strings given = pl_attr_strings(c->node, "stopwords");
    plait_string *words = pl_prepare_alloc(c, (size_t)given.count, sizeof *words);
    for (int64_t i = 0; i < given.count && !pl_failed(c->env); i++) {
        char *room = pl_arena_alloc(c->env, c->arena, given.items[i].size, CASE_GROWTH);
        if (room) words[i] = recase(c->env, comparison_of(c->node), given.items[i], room);
    }
    PL_TRY(pl_status(c->env));
    c->state = pl_prepare_index(
        c, &(pl_tensor){PLAIT_STRING, 1, words, .dims = {given.count}, .strides = {1}});
    return pl_status(c->env);
}

static plait_status run_normalizer(pl_run *c) {
    const pl_tensor *x = c->in[0];
    const plait_string *texts = x->data;
    int64_t count = pl_tensor_count(x), kept_count = 0;
    size_t total = 0;
    for (int64_t i = 0; i < count; i++)
        total += texts[i].size;
    plait_string *kept = pl_run_scratch(c, (size_t)count, sizeof *kept);
    char *room = pl_run_scratch(c, total, CASE_GROWTH);
    int action = action_of(c->node), comparison = comparison_of(c->node);
    for (int64_t i = 0; i < count && !pl_failed(c->env); i++) {
        plait_string compared = recase(c->env, comparison, texts[i], room);
        if (pl_index_find(c->state, PLAIT_STRING, &compared) >= 0) continue;
        kept[kept_count] = recase(c->env, action, texts[i], room);
        room += kept[kept_count++].size;
    }
    PL_TRY(pl_status(c->env));
    /* With nothing kept, the result is one empty string. */
    int64_t dims[] = {1, pl_max(kept_count, 1)};
    PL_TRY(pl_run_allocate(c, 0, x->rank, dims + 2 - x->rank));
    memcpy(c->out[0]->data, kept, (size_t)kept_count * sizeof *kept);
    return PLAIT_OK;
}

/* Stop words are dropped. The first of two axes must have size 1, so it is no batch. */
static int track_normalizer(const pl_site *s) {
    return s->axis == s->rank - 1 && !pl_attr_strings(s->node, "stopwords").count ? 0
                                                                                  : PL_AXIS_LOST;
}

const pl_op pl_text_strings_ops[] = {
    {"StringConcat", .infer = pl_infer_elementwise, .run = run_concat, .axes = &pl_axes_broadcast},
    {"RegexFullMatch", .infer = pl_infer_same_shape, .prepare = prepare_match, .run = run_match,
     .axes = &pl_axes_kept},
    {"StringNormalizer", .infer = infer_normalizer, .prepare = prepare_normalizer,
     .run = run_normalizer, .axes = PL_AXES(track_normalizer, PL_INPUT(0))},
    {0},
};
