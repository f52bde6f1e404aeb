#include "generate/reach.h"

#include "base/memory.h"
#include "ir/edit.h"
#include "passes/analyse.h"
#include "passes/caches.h"
#include "shape/caveat.h"
#include "shape/symbols.h"

#include <stdio.h>
#include <string.h>

void pl_reach_bound(pl_reach *reach, int64_t limit, const char *format, ...) {
    if (limit <= 0 || limit >= reach->limit) return;
    reach->limit = limit;
    va_list args;
    va_start(args, format);
    vsnprintf(reach->reason.text, sizeof reach->reason.text, format, args);
    va_end(args);
}

typedef struct gauge {
    pl_env *env;
    const pl_symbols *symbols;
    const pl_signature *signature;
    const pl_graph *graph;
    bool has_past;
    int64_t *values; /* By symbol. Those of a source keep values that suit the model. */
} gauge;

static void suppose(gauge *g, int64_t past, int64_t count) {
    pl_decoder_pass pass = {past, count, .capacity = past + count};
    for (int i = 0; i < pl_symbol_count(g->symbols); i++) {
        const pl_symbol *symbol = pl_symbol_at(g->symbols, i);
        if (symbol->input < 0 || symbol->input >= g->signature->count) continue;
        const pl_model_feed *feed = &g->signature->feeds[symbol->input];
        if (pl_is_made(feed) || pl_is_passed_on(feed))
            g->values[i] = pl_feed_shape(feed, pass).dims[symbol->axis];
    }
}

/* Tests of a number of positions. Each gives the node that cannot take so many, or NULL. */
typedef const char *trial(gauge *g, int64_t total);

static const char *breaks_condition(gauge *g, int64_t total) {
    int64_t count = g->has_past ? 1 : total;
    suppose(g, total - count, count);
    int broken = pl_conditions_check(g->symbols, g->values);
    if (broken < 0) return NULL;
    pl_text words = {.env = g->env};
    const char *node = pl_condition_print(&words, g->symbols, broken);
    pl_free(words.data);
    return node ? node : "";
}

/* A caveat takes positions to count from 0, so it is asked about one run that reads them all. */
static const char *overruns_table(gauge *g, int64_t total) {
    suppose(g, 0, total);
    for (int i = 0; i < pl_caveat_count(g->symbols); i++) {
        const pl_caveat *caveat = pl_caveat_at(g->symbols, i);
        int64_t index, applies;
        if (pl_dim_is_concrete(caveat->size) && pl_dim_evaluate(caveat->index, g->values, &index) &&
            pl_dim_evaluate(caveat->predicate, g->values, &applies) && applies >= 1 &&
            index >= caveat->size.n)
            return caveat->node;
    }
    return NULL;
}

/* Which branch an If takes at a step, if the sizes decide that; or else -1. */
static int branch_at(gauge *g, const pl_node *node, int64_t total) {
    const pl_type *condition = &pl_input(node, 0)->type;
    int64_t truth;
    suppose(g, total - 1, 1);
    bool is_decided = condition->contents && pl_type_count(condition) == 1 &&
                      pl_dim_is_static(condition->contents->value) &&
                      pl_dim_evaluate(condition->contents->value, g->values, &truth);
    return is_decided ? truth != 0 : -1;
}

static const char *changes_branch(gauge *g, int64_t total) {
    for (const pl_node *node = g->graph->first; node; node = node->next)
        if (pl_node_is(node, "If") && branch_at(g, node, total) != branch_at(g, node, 2))
            return pl_node_name(node);
    return NULL;
}

/* The most positions that pass a test, by doubling and then bisecting; or 0 if `most` do. A test
 * that even two positions fail is about something else. */
static int64_t last_to_pass(gauge *g, trial *fails, int64_t most) {
    int64_t good = 2, bad = 4;
    if (fails(g, good)) return 0;
    for (; !fails(g, bad); bad *= 2) {
        if (bad >= most) return 0;
        good = bad;
    }
    while (bad - good > 1) {
        int64_t middle = good + (bad - good) / 2;
        *(fails(g, middle) ? &bad : &good) = middle;
    }
    return good;
}

static void bound_by(gauge *g, trial *fails, pl_reach *reach) {
    int64_t limit = last_to_pass(g, fails, reach->limit);
    if (limit > 0) pl_reach_bound(reach, limit, "node '%s' takes no more", fails(g, limit + 1));
}

static bool accepts(gauge *g, int64_t past, int64_t count) {
    suppose(g, past, count);
    return pl_conditions_check(g->symbols, g->values) < 0;
}

/* A cache whose next length is a formula that stops growing keeps only a window. */
static void find_window(gauge *g, pl_model_feed *feed) {
    const pl_type *next = &pl_graph_output(g->graph, feed->output)->type;
    int64_t length;
    suppose(g, PL_MOST_POSITIONS, 1);
    if (!pl_type_is_ranked(next) || !pl_dim_is_static(next->dims[feed->axis]) ||
        !pl_dim_evaluate(next->dims[feed->axis], g->values, &length) || length <= 0 ||
        length >= PL_MOST_POSITIONS)
        return;
    feed->role = PL_ROLE_STATE;
    feed->window = length;
}

static void bound_by_inputs(const pl_signature *signature, bool has_past, pl_reach *reach) {
    pl_reach_bound(reach, signature->positions, "its table of positions has no more rows");
    for (const pl_model_feed *feed = signature->feeds; feed < signature->feeds + signature->count;
         feed++)
        if (feed->span == PL_SPAN_FIXED &&
            (feed->role == PL_ROLE_MASK ? feed->shape.dims[feed->axis] > 1
                                        : feed->role == PL_ROLE_IDS && !has_past))
            pl_reach_bound(reach, feed->shape.dims[feed->axis], "input '%s' has that fixed length",
                           feed->name);
}

static plait_status measure(pl_env *env, const pl_model *typed, pl_signature *signature,
                            pl_reach *out_reach) {
    gauge g = {env, typed->symbols, signature, typed->graph};
    int symbol_count = pl_symbol_count(g.symbols);
    if (!(g.values = pl_alloc(env, (size_t)symbol_count, sizeof *g.values))) return pl_status(env);
    if (!pl_find_sizes(&(pl_algebra){env, typed->symbols}, 1, g.values))
        for (int i = 0; i < symbol_count; i++)
            g.values[i] = 1;
    for (int i = 0; i < signature->count; i++) {
        g.has_past |= pl_is_passed_on(&signature->feeds[i]);
        if (signature->feeds[i].role == PL_ROLE_CACHE) find_window(&g, &signature->feeds[i]);
    }

    bool is_free = signature->feeds[signature->ids].span == PL_SPAN_NEW;
    *out_reach = (pl_reach){
        PL_MOST_POSITIONS,
        {"no more can be counted"},
        .starts_with_many = is_free && (accepts(&g, 0, 2) || !accepts(&g, 0, 1)),
        .goes_on_with_many = is_free && (accepts(&g, 2, 2) || !accepts(&g, 2, 1)),
    };
    bound_by_inputs(signature, g.has_past, out_reach);
    bound_by(&g, breaks_condition, out_reach);
    bound_by(&g, overruns_table, out_reach);
    if (g.has_past) out_reach->turn = last_to_pass(&g, changes_branch, out_reach->limit);
    pl_free(g.values);
    return pl_status(env);
}

/* Fusions are expanded here, since only then do the tables inside them show. */
plait_status pl_reach_find(pl_env *env, const pl_model *model, pl_signature *signature,
                           pl_reach *out_reach) {
    pl_model *typed;
    PL_TRY(pl_analyse(env, model, &(pl_analysis_options){.defaults_are_constant = true}, &typed));
    if (pl_require_no_fault(env, typed) == PLAIT_OK) measure(env, typed, signature, out_reach);
    pl_model_release(typed);
    return pl_status(env);
}

/* Such a cache is full at some point, unless it lets old positions go. */
void pl_reach_bound_by_buffers(pl_reach *reach, const pl_signature *signature,
                               const pl_graph *compiled) {
    for (const pl_model_feed *feed = signature->feeds; feed < signature->feeds + signature->count;
         feed++) {
        if (feed->role != PL_ROLE_STATE || feed->axis >= 0) continue;
        pl_cache_pair cache = pl_find_cache(compiled, feed->output);
        if (cache.use != PL_CACHE_OVERWRITES || cache.axis < 0 || cache.axis >= feed->shape.rank)
            continue;
        const pl_node *writer = pl_graph_output(compiled, feed->output)->producer;
        if (strcmp(pl_attr_string(writer, "mode", ""), "circular") != 0)
            pl_reach_bound(reach, feed->shape.dims[cache.axis], "input '%s' has room for no more",
                           feed->name);
    }
}
