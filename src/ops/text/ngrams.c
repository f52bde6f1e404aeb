/* TfIdfVectorizer: counts the n-grams of each row that are in a pool. */
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/ml/column.h"

#include <string.h>

enum { TF, IDF, TFIDF };

static int mode_of(const pl_node *node) {
    return pl_attr_choice(node, "mode", (const char *[]){"TF", "IDF", "TFIDF", NULL});
}

/* The pool's n-grams form a tree, in which each is the child of itself without its last token. */
typedef struct gram {
    struct edge {
        int64_t parent, token; /* The parent's number, or -1; and the token's place in the pool. */
    } edge;
    int64_t column; /* -1 if it is only the start of others. */
    float weight;
} gram;

typedef struct pool {
    const pl_key_index *tokens;
    gram *grams;
    int64_t gram_count;
    pl_map *by_edge;
    int64_t shortest, longest, most_skips;
    bool adds_up;
} pool;

/* The end of the pool's n-grams of length `index` + 1, which begin at counts.items[index]. */
static int64_t section_end(pl_ints counts, int64_t index, int64_t pool_size) {
    return index + 1 < counts.count ? counts.items[index + 1] : pool_size;
}

/* Why the pool cannot be read, or NULL. */
static const char *pool_fault(const pl_node *node) {
    pl_ints counts = pl_attr_ints(node, "ngram_counts");
    int64_t size = pl_column(node, "pool_").dims[0], grams = 0;
    for (int64_t i = 0; i < counts.count; i++) {
        int64_t begin = counts.items[i], end = section_end(counts, i, size);
        if (begin < 0 || end < begin || end > size || (end - begin) % (i + 1) != 0)
            return "ngram_counts does not divide the pool into whole n-grams";
        grams += (end - begin) / (i + 1);
    }
    if (grams == 0 || grams != pl_attr_ints(node, "ngram_indexes").count)
        return "ngram_indexes must have one entry for each n-gram of the pool";
    int64_t weights = pl_attr_floats(node, "weights").count;
    return weights == 0 || weights == grams ? NULL : "weights must have one entry for each n-gram";
}

static void infer_ngrams(pl_infer *c) {
    const pl_node *node = c->node;
    const char *fault = pool_fault(node);
    int64_t shortest = pl_attr_int(node, "min_gram_length", 0), last = 0;
    pl_ints columns = pl_attr_ints(node, "ngram_indexes");
    for (int64_t i = 0; i < columns.count; i++) {
        if (columns.items[i] < 0) fault = "ngram_indexes has a negative entry";
        last = pl_max(last, columns.items[i]);
    }
    if (mode_of(node) < 0) fault = "mode is not TF, IDF or TFIDF";
    if (shortest < 1 || shortest > pl_attr_int(node, "max_gram_length", 0) ||
        pl_attr_int(node, "max_skip_count", 0) < 0)
        fault = "the lengths of n-grams must be positive and in order, and skips not negative";
    if ((pl_column(node, "pool_").dtype == PLAIT_STRING) != (c->in[0]->dtype == PLAIT_STRING))
        fault = "the pool does not suit the input's type";
    if (fault) pl_infer_fail(c, "%s", fault);
    if (!pl_infer_rank(c, 0, 1, 2)) return;
    pl_infer_set(c, 0, c->in[0]->rank - 1, c->in[0]->dims);
    pl_infer_append(c, 0, pl_dim_affine(c->algebra, pl_dim_of(last), 1, 1));
}

static gram *child_of(const pool *p, const gram *parent, int64_t token) {
    struct edge edge = {parent ? parent - p->grams : -1, token};
    return token < 0 ? NULL : pl_map_find(p->by_edge, &edge, sizeof edge);
}

static plait_status add_gram(pl_env *env, pool *p, const pl_tensor *tokens, int64_t begin,
                             int64_t length, int64_t column, float weight) {
    gram *parent = NULL;
    for (int64_t i = begin; i < begin + length; i++) {
        int64_t token = pl_index_find(p->tokens, tokens->dtype, pl_tensor_at(tokens, i));
        gram *child = child_of(p, parent, token);
        if (!child) {
            child = &p->grams[p->gram_count++];
            *child = (gram){{parent ? parent - p->grams : -1, token}, -1};
            PL_TRY(pl_map_store(env, p->by_edge, &child->edge, sizeof child->edge, child));
        }
        if (i == begin + length - 1) *child = (gram){child->edge, column, weight};
        parent = child;
    }
    return PLAIT_OK;
}

static plait_status prepare_ngrams(pl_prepare *c) {
    const char *fault = pool_fault(c->node);
    if (fault) return pl_fail(c->env, PLAIT_INVALID_MODEL, "%s", fault);
    pl_tensor tokens = pl_column(c->node, "pool_");
    pool *p = pl_arena_alloc(c->env, c->arena, 1, sizeof *p);
    if (!p) return pl_status(c->env);
    p->tokens = pl_prepare_index(c, &tokens);
    p->grams = pl_prepare_alloc(c, (size_t)tokens.dims[0], sizeof *p->grams);
    p->by_edge = pl_prepare_map(c);
    PL_TRY(pl_status(c->env));
    p->shortest = pl_attr_int(c->node, "min_gram_length", 1);
    p->longest = pl_attr_int(c->node, "max_gram_length", 1);
    p->most_skips = p->longest > 1 ? pl_attr_int(c->node, "max_skip_count", 0) : 0;
    p->adds_up = mode_of(c->node) != IDF;
    pl_ints counts = pl_attr_ints(c->node, "ngram_counts");
    const int64_t *columns = pl_attr_ints(c->node, "ngram_indexes").items;
    pl_floats weights =
        mode_of(c->node) == TF ? (pl_floats){0} : pl_attr_floats(c->node, "weights");
    for (int64_t i = 0, k = 0; i < counts.count; i++)
        for (int64_t at = counts.items[i]; at < section_end(counts, i, tokens.dims[0]);
             at += i + 1, k++)
            PL_TRY(add_gram(c->env, p, &tokens, at, i + 1, columns[k],
                            weights.count ? weights.items[k] : 1));
    c->state = p;
    return PLAIT_OK;
}

static plait_status count_row(const pl_run *c, const int64_t *tokens, int64_t length,
                              float *counts) {
    const pool *p = c->state;
    for (int64_t skips = 0; skips <= pl_min(p->most_skips, length); skips++) {
        PL_TRY(pl_poll(c->env));
        for (int64_t start = 0; start < length; start++) {
            const gram *g = NULL;
            for (int64_t n = 1, at = start; n <= p->longest && at < length; n++, at += skips + 1) {
                if (!(g = child_of(p, g, tokens[at]))) break;
                /* A single token is the same at any skip, and counts once. */
                if (g->column >= 0 && n >= p->shortest && (n > 1 || skips == 0))
                    counts[g->column] = g->weight + (p->adds_up ? counts[g->column] : 0);
            }
        }
    }
    return PLAIT_OK;
}

static plait_status run_ngrams(pl_run *c) {
    const pl_tensor *x = c->in[0];
    const pool *p = c->state;
    int64_t length = x->dims[x->rank - 1], width = c->out[0]->dims[x->rank - 1];
    int64_t *tokens = pl_run_scratch(c, (size_t)length, sizeof *tokens);
    if (!tokens) return pl_status(c->env);
    float *counts = memset(c->out[0]->data, 0, pl_tensor_bytes(c->out[0]));
    const char *next = x->data;
    size_t size = pl_dtype_size(x->dtype);
    for (int64_t row = 0; row < pl_product(x->dims, 0, x->rank - 1); row++, counts += width) {
        for (int64_t i = 0; i < length; i++, next += size)
            tokens[i] = pl_index_find(p->tokens, x->dtype, next);
        PL_TRY(count_row(c, tokens, length, counts));
    }
    return PLAIT_OK;
}

const pl_op pl_text_ngrams_ops[] = {
    {"TfIdfVectorizer", .infer = infer_ngrams, .prepare = prepare_ngrams, .run = run_ngrams,
     .axes = &pl_axes_per_row},
    {0},
};
