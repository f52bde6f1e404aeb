/* Operators that cut each string into tokens, which go along a new last axis. */
#include "base/memory.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/text/poll.h"
#include "ops/text/regex.h"

#include <string.h>

/* The tokens of one string after another. They point into the input. */
typedef struct tokens {
    pl_env *env;
    plait_string *items;
    size_t count, capacity;
} tokens;

static void add_token(tokens *t, plait_string token) {
    if (!pl_reserve(t->env, &t->items, &t->capacity, t->count + 1, sizeof *t->items))
        t->items[t->count++] = token;
}

static plait_string part_of(plait_string text, size_t begin, size_t end) {
    return begin < end ? (plait_string){text.data + begin, end - begin} : (plait_string){"", 0};
}

typedef void cutter(void *user, plait_string text, tokens *out);

/* Cuts each string, pads the rows to the longest, and counts their tokens in any second output. */
static plait_status cut_strings(pl_run *c, cutter *cut, void *user, plait_string padding) {
    const pl_tensor *x = c->in[0];
    int64_t rows = pl_tensor_count(x), dims[PLAIT_MAX_RANK + 1] = {0};
    int64_t *counts = c->out[1] ? c->out[1]->data : pl_run_scratch(c, (size_t)rows, sizeof *counts);
    memcpy(dims, x->dims, (size_t)x->rank * sizeof *dims);
    tokens all = {c->env};
    const plait_string *texts = x->data;
    size_t unpolled = 0;
    for (int64_t i = 0; i < rows && !pl_poll_before(c->env, texts[i], &unpolled); i++) {
        size_t before = all.count;
        cut(user, texts[i], &all);
        counts[i] = (int64_t)(all.count - before);
        dims[x->rank] = pl_max(dims[x->rank], counts[i]);
    }
    if (!pl_failed(c->env) && c->out[0] && !pl_run_allocate(c, 0, x->rank + 1, dims)) {
        plait_string *to = c->out[0]->data;
        const plait_string *from = all.items;
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < dims[x->rank]; j++)
                *to++ = j < counts[i] ? *from++ : padding;
    }
    pl_free(all.items);
    return pl_status(c->env);
}

static void infer_tokens(pl_infer *c) {
    pl_infer_like(c, 0, 0);
    pl_infer_append(c, 0, pl_dim_unknown(c->algebra));
}

/* StringSplit */

static void infer_split(pl_infer *c) {
    infer_tokens(c);
    pl_infer_like(c, 1, 0);
    c->out[1].dtype = PLAIT_INT64;
}

typedef struct splitter {
    plait_string delimiter;
    int64_t most_cuts; /* Negative for no limit. */
} splitter;

static bool is_blank(char letter) {
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

static void split_at_blanks(void *user, plait_string text, tokens *out) {
    int64_t most_cuts = ((const splitter *)user)->most_cuts;
    while (text.size > 0 && is_blank(text.data[text.size - 1]))
        text.size--;
    size_t end = 0;
    for (int64_t cuts = 0; end < text.size; cuts++) {
        size_t begin = end;
        while (is_blank(text.data[begin]))
            begin++;
        for (end = begin; end < text.size && (cuts == most_cuts || !is_blank(text.data[end]));)
            end++;
        add_token(out, part_of(text, begin, end));
    }
}

static void split_at_delimiter(void *user, plait_string text, tokens *out) {
    const splitter *s = user;
    size_t begin = 0;
    for (int64_t cuts = 0; cuts != s->most_cuts && begin < text.size; cuts++) {
        const char *found =
            memmem(text.data + begin, text.size - begin, s->delimiter.data, s->delimiter.size);
        if (!found) break;
        add_token(out, part_of(text, begin, (size_t)(found - text.data)));
        begin = (size_t)(found - text.data) + s->delimiter.size;
    }
    add_token(out, part_of(text, begin, text.size));
}

static plait_status run_split(pl_run *c) {
    const pl_attr *delimiter = pl_attr_find(c->node, "delimiter");
    splitter s = {delimiter ? delimiter->s : (plait_string){0},
                  pl_attr_int(c->node, "maxsplit", -1)};
    return cut_strings(c, s.delimiter.size ? split_at_delimiter : split_at_blanks, &s,
                       (plait_string){"", 0});
}

/* Tokenizer, which scikit-learn's text pipelines are exported with */

/* Tokens are the matches of `token` if that is set, or else what the separators leave. */
typedef struct tokenizer {
    const pl_regex *token, **separators;
    int64_t separator_count, shortest;
    bool marks;
} tokenizer;

static void infer_tokenizer(pl_infer *c) {
    bool has_pattern = *pl_attr_string(c->node, "tokenexp", "");
    if (pl_infer_rank(c, 0, 1, 2) &&
        pl_infer_check(c, has_pattern != (pl_attr_strings(c->node, "separators").count > 0),
                       "it needs either tokenexp or separators") &&
        pl_infer_check(c, pl_attr_int(c->node, "mincharnum", 1) > 0, "mincharnum must be positive"))
        infer_tokens(c);
}

/* These two spellings make a token of every character, a line feed too. */
static bool cuts_into_characters(const pl_node *node) {
    pl_strings separators = pl_attr_strings(node, "separators");
    return strcmp(pl_attr_string(node, "tokenexp", ""), ".") == 0 ||
           (separators.count == 1 && separators.items[0].size == 0);
}

static plait_status prepare_tokenizer(pl_prepare *c) {
    pl_strings separators = pl_attr_strings(c->node, "separators");
    tokenizer *t = pl_arena_alloc(c->env, c->arena, 1, sizeof *t);
    if (!t) return pl_status(c->env);
    c->state = t;
    t->shortest = pl_attr_int(c->node, "mincharnum", 1);
    t->marks = pl_attr_int(c->node, "mark", 0);
    if (cuts_into_characters(c->node))
        t->token = pl_prepare_regex(c, (plait_string){"(?s).", 5}, false);
    else if (*pl_attr_string(c->node, "tokenexp", ""))
        t->token = pl_prepare_regex(c, pl_attr_find(c->node, "tokenexp")->s, false);
    else
        t->separator_count = separators.count;
    t->separators = pl_prepare_alloc(c, (size_t)t->separator_count, sizeof(const pl_regex *));
    for (int64_t i = 0; i < t->separator_count && !pl_failed(c->env); i++)
        t->separators[i] = pl_prepare_regex(c, separators.items[i], false);
    return pl_status(c->env);
}

typedef struct tokenizing {
    const tokenizer *rules;
    pl_matcher *matcher;
} tokenizing;

static bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

static size_t next_character(plait_string text, size_t at) {
    for (at++; at < text.size && continues_character(text.data[at]);)
        at++;
    return at;
}

static bool add_if_long_enough(const tokenizing *t, plait_string token, tokens *out) {
    int64_t characters = 0;
    for (size_t i = 0; i < token.size; i++)
        characters += !continues_character(token.data[i]);
    if (characters >= t->rules->shortest) add_token(out, token);
    return characters >= t->rules->shortest;
}

static void add_matches(const tokenizing *t, plait_string text, tokens *out) {
    plait_string match;
    for (size_t at = 0;
         at < text.size && pl_regex_search(t->matcher, t->rules->token, text, at, &match);) {
        at = (size_t)(match.data - text.data);
        at = add_if_long_enough(t, match, out) ? at + match.size : next_character(text, at);
    }
}

/* A separator that matches nothing at all takes one character with it. */
static void add_pieces(const tokenizing *t, const pl_regex *separator, plait_string text,
                       tokens *out) {
    plait_string match;
    size_t at = 0;
    while (at < text.size && pl_regex_search(t->matcher, separator, text, at, &match)) {
        size_t found = (size_t)(match.data - text.data);
        add_if_long_enough(t, part_of(text, at, found), out);
        at = match.size ? found + match.size : next_character(text, found);
    }
    add_if_long_enough(t, part_of(text, at, text.size), out);
}

/* Each separator in turn replaces the pieces so far, at the end of the list, by finer ones. */
static void add_separated(const tokenizing *t, plait_string text, tokens *out) {
    size_t first = out->count;
    add_token(out, text);
    for (int64_t k = 0; k < t->rules->separator_count && !pl_failed(out->env); k++) {
        size_t end = out->count;
        for (size_t i = first; i < end; i++)
            add_pieces(t, t->rules->separators[k], out->items[i], out);
        memmove(out->items + first, out->items + end, (out->count - end) * sizeof *out->items);
        out->count -= end - first;
    }
}

static void tokenize(void *user, plait_string text, tokens *out) {
    const tokenizing *t = user;
    if (t->rules->marks) add_token(out, (plait_string){"\2", 1});
    (t->rules->token ? add_matches : add_separated)(t, text, out);
    if (t->rules->marks) add_token(out, (plait_string){"\3", 1});
}

static plait_status run_tokenizer(pl_run *c) {
    const pl_attr *padding = pl_attr_find(c->node, "pad_value");
    tokenizing t = {c->state, pl_matcher_create(c->env)};
    if (t.matcher) cut_strings(c, tokenize, &t, padding ? padding->s : (plait_string){"", 0});
    pl_matcher_destroy(t.matcher);
    return pl_status(c->env);
}

const pl_op pl_text_tokens_ops[] = {
    {"StringSplit", .infer = infer_split, .run = run_split, .axes = &pl_axes_batch_first},
    {"Tokenizer", PL_MICROSOFT_DOMAIN, .infer = infer_tokenizer, .prepare = prepare_tokenizer,
     .run = run_tokenizer, .axes = &pl_axes_batch_first},
    {0},
};
