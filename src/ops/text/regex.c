#include "ops/text/regex.h"

#ifdef PL_WITH_PCRE2

#include "base/memory.h"
#include "ops/text/re2_syntax.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { FIRST_WORKSPACE = 1024, LARGEST_WORKSPACE = 1 << 20 };

struct pl_regex {
    pcre2_code *code;
};

struct pl_matcher {
    pl_env *env;
    pcre2_general_context *memory;
    pcre2_match_context *context;
    pcre2_match_data *match;
    int *workspace;
    size_t capacity;
};

static void *allocate(size_t size, void *env) {
    return pl_alloc(env, size, 1);
}

/* This one outlives the call that it was set up in, and so must not use its environment. */
static void deallocate(void *memory, void *env) {
    pl_free(memory);
}

static void free_code(void *code) {
    pcre2_code_free(code);
}

static pl_label describe(int error) {
    pl_label label = {0};
    pcre2_get_error_message(error, (PCRE2_UCHAR *)label.text, sizeof label.text);
    return label;
}

/* `text` is the translation of `pattern`, which messages name. */
static pcre2_code *compile(pl_env *env, plait_string pattern, const pl_text *text, bool whole) {
    pcre2_general_context *memory = pcre2_general_context_create(allocate, deallocate, env);
    pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
    pcre2_code *code = NULL;
    if (context) {
        pcre2_set_newline(context, PCRE2_NEWLINE_LF);
        pcre2_set_compile_extra_options(context, PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);
        uint32_t options = PCRE2_UTF | PCRE2_ALT_CIRCUMFLEX | (whole ? PCRE2_ANCHORED : 0);
        int error;
        size_t offset;
        code = pcre2_compile((PCRE2_SPTR)text->data, text->size, options, &error, &offset, context);
        if (!code)
            pl_fail(env, PLAIT_INVALID_MODEL, "the pattern '%.200s' cannot be compiled: %s",
                    pattern.data, describe(error).text);
    }
    pcre2_compile_context_free(context);
    pcre2_general_context_free(memory);
    return code;
}

const pl_regex *pl_prepare_regex(pl_prepare *c, plait_string pattern, bool whole) {
    pl_regex *regex = pl_arena_alloc(c->env, c->arena, 1, sizeof *regex);
    pl_text text = {.env = c->env};
    pl_translate_re2(pattern, &text);
    /* PCRE2_ENDANCHORED would take a shorter match, if a longer one fails only at the text's end.
     */
    if (whole) pl_text_printf(&text, "\\z");
    if (regex && !pl_failed(c->env)) {
        regex->code = compile(c->env, pattern, &text, whole);
        if (regex->code) pl_arena_defer(c->env, c->arena, free_code, regex->code);
    }
    pl_free(text.data);
    return pl_failed(c->env) ? NULL : regex;
}

pl_matcher *pl_matcher_create(pl_env *env) {
    pl_matcher *m = pl_alloc_zeroed(env, 1, sizeof *m);
    if (!m) return NULL;
    m->env = env;
    m->memory = pcre2_general_context_create(allocate, deallocate, env);
    if (m->memory) {
        m->context = pcre2_match_context_create(m->memory);
        m->match = pcre2_match_data_create(1, m->memory);
        pl_reserve(env, &m->workspace, &m->capacity, FIRST_WORKSPACE, sizeof *m->workspace);
    }
    if (!pl_failed(env)) return m;
    pl_matcher_destroy(m);
    return NULL;
}

void pl_matcher_destroy(pl_matcher *m) {
    if (!m) return;
    pcre2_match_data_free(m->match);
    pcre2_match_context_free(m->context);
    pcre2_general_context_free(m->memory);
    pl_free(m->workspace);
    pl_free(m);
}

bool pl_regex_search(pl_matcher *m, const pl_regex *regex, plait_string text, size_t from,
                     plait_string *out_match) {
    const char *data = text.size ? text.data : "";
    int result;
    do {
        result = pcre2_dfa_match(regex->code, (PCRE2_SPTR)data, text.size, from,
                                 from ? PCRE2_NO_UTF_CHECK : 0, m->match, m->context, m->workspace,
                                 m->capacity);
    } while (
        result == PCRE2_ERROR_DFA_WSSIZE && m->capacity < LARGEST_WORKSPACE &&
        !pl_reserve(m->env, &m->workspace, &m->capacity, 2 * m->capacity, sizeof *m->workspace));
    if (result < 0 && result != PCRE2_ERROR_NOMATCH)
        pl_fail(m->env, PLAIT_INVALID_DATA, "a text cannot be matched: %s", describe(result).text);
    if (result < 0) return false;
    const size_t *ends = pcre2_get_ovector_pointer(m->match);
    *out_match = (plait_string){data + ends[0], ends[1] - ends[0]};
    return true;
}

#else

static void *refuse(pl_env *env) {
    pl_fail(env, PLAIT_UNSUPPORTED, "regular expressions need a build with PLAIT_WITH_PCRE2");
    return NULL;
}

const pl_regex *pl_prepare_regex(pl_prepare *c, plait_string pattern, bool whole) {
    return refuse(c->env);
}

pl_matcher *pl_matcher_create(pl_env *env) {
    return refuse(env);
}

void pl_matcher_destroy(pl_matcher *matcher) {
}

bool pl_regex_search(pl_matcher *matcher, const pl_regex *regex, plait_string text, size_t from,
                     plait_string *out_match) {
    return false;
}

#endif
