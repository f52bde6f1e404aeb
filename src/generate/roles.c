/* Which input is which. Names decide where they follow a convention, and otherwise the flow does.
 */
#include "base/memory.h"
#include "generate/survey.h"
#include "shape/prove.h"
#include "shape/symbols.h"

#include <string.h>

typedef struct caster {
    pl_survey *s;
    pl_model_feed *feeds;
    int input_count, output_count;
    pl_walker walker;
    pl_usage *usages; /* By input. */
    bool *taken;      /* By output. */
    pl_label *stems;  /* By output. */
} caster;

static const pl_edge *input_at(const caster *c, int input) {
    return c->s->typed->inputs[input];
}

static const pl_type *output_type(const caster *c, int output) {
    return &pl_graph_output(c->s->typed, output)->type;
}

static bool has_role(const caster *c, pl_role role) {
    for (int i = 0; i < c->input_count; i++)
        if (c->feeds[i].role == role) return true;
    return false;
}

static bool is_list_of_integers(const pl_type *type) {
    return pl_dtype_is_integer(type->dtype) && (type->rank == 1 || type->rank == 2);
}

/* Outputs */

static void index_stems(const pl_graph *graph, pl_label *out_stems) {
    for (int i = 0; i < pl_graph_output_count(graph); i++)
        out_stems[i] = pl_name_stem(graph->ports[i].name);
}

static int find_stem(const pl_label *stems, int count, const char *name) {
    pl_label stem = pl_name_stem(name);
    for (int i = 0; *stem.text && i < count; i++)
        if (strcmp(stems[i].text, stem.text) == 0) return i;
    return -1;
}

/* A merged decoder returns constants, or its inputs, for what it has no need to make again. */
static bool is_made_anew(const pl_edge *output) {
    while (pl_node_is(output->producer, "Identity"))
        output = pl_input(output->producer, 0);
    return output->producer && !pl_constant(output);
}

/* A model may return its ids with the next one added, but that makes them no state. */
static bool may_be_state(const caster *c, int input) {
    return !c->feeds[input].role &&
           !(c->usages[input].rows > 0 && input_at(c, input)->type.rank == 2);
}

static void pair(caster *c, int input, int output) {
    if (output < 0) return;
    c->feeds[input].role = PL_ROLE_STATE;
    c->feeds[input].output = output;
    c->taken[output] = true;
}

static void pair_by_name(caster *c, int input) {
    int output = find_stem(c->stems, c->output_count, c->feeds[input].name);
    if (output >= 0 && !c->taken[output] &&
        pl_can_feed(output_type(c, output), &input_at(c, input)->type))
        pair(c, input, output);
}

static void carry(pl_model_feed *feed, pl_part part, int output) {
    feed->role = PL_ROLE_CARRIED;
    feed->part = part;
    feed->output = output;
}

static plait_status carry_by_name(caster *c, pl_part part) {
    if (!c->s->parts->models[part]) return PLAIT_OK;
    const pl_graph *graph = c->s->parts->models[part]->graph;
    pl_label *stems = pl_alloc(c->s->env, (size_t)pl_graph_output_count(graph), sizeof *stems);
    if (!stems) return pl_status(c->s->env);
    index_stems(graph, stems);
    for (pl_model_feed *feed = c->feeds; feed < c->feeds + c->input_count; feed++) {
        int output = feed->role ? -1 : find_stem(stems, pl_graph_output_count(graph), feed->name);
        if (output >= 0) carry(feed, part, output);
    }
    pl_free(stems);
    return PLAIT_OK;
}

static bool may_be_logits(const caster *c, int output) {
    const pl_type *type = output_type(c, output);
    return !c->taken[output] && pl_type_is_ranked(type) && pl_dtype_is_float(type->dtype) &&
           type->rank >= 1 && type->rank <= 3;
}

/* Those so named; or failing that, the first of the outputs with the longest rows. */
static plait_status find_logits(caster *c) {
    pl_signature *signature = c->s->signature;
    int64_t best = -1;
    for (int i = 0; i < c->output_count; i++) {
        if (!may_be_logits(c, i)) continue;
        const pl_type *type = output_type(c, i);
        int64_t width = type->dims[type->rank - 1].n;
        int64_t score = pl_name_has(c->s->typed->ports[i].name, "logit") ? INT64_MAX : width;
        if (score <= best) continue;
        best = score;
        signature->logits = i;
        signature->vocabulary = width > 0 ? width : c->s->parts->config.vocabulary;
    }
    if (best < 0 || signature->vocabulary <= 0)
        return pl_fail(c->s->env, PLAIT_UNSUPPORTED,
                       "no output gives logits: floats of shape [batch, sequence, vocabulary], "
                       "whose last size is known");
    c->taken[signature->logits] = true;
    return PLAIT_OK;
}

/* The ids */

/* The last axis, unless the names of the sizes say that the batch is last. */
static int length_axis(const caster *c, int input) {
    const pl_declared *declared = c->s->written->inputs[input]->declared;
    bool is_batch_last = declared->rank == 2 && pl_name_has(declared->dims[1].name, "batch");
    return is_batch_last ? 0 : declared->rank - 1;
}

/* The axis of the logits whose size follows the length of an input, or -1. */
static int logits_axis_for(caster *c, int input) {
    const pl_type *logits = output_type(c, c->s->signature->logits);
    pl_dim length = input_at(c, input)->type.dims[length_axis(c, input)];
    int symbol = pl_dim_symbol(length);
    for (int axis = logits->rank - 2; axis >= 0; axis--)
        if (pl_prove_eq(&c->s->algebra, logits->dims[axis], length) ||
            (symbol >= 0 && pl_dim_mentions(c->s->algebra.symbols, logits->dims[axis], symbol)))
            return axis;
    return -1;
}

/* 0 if an input cannot be the decoder's ids. Each clue outweighs all that follow it. */
static int likeness_to_ids(caster *c, int input) {
    const pl_model_feed *feed = &c->feeds[input];
    int64_t rows = c->usages[input].rows, vocabulary = c->s->signature->vocabulary;
    bool is_named = feed->role == PL_ROLE_IDS;
    if (!is_list_of_integers(&input_at(c, input)->type) ||
        !(is_named || (!feed->role && c->usages[input].indexes)))
        return 0;
    return 32 * pl_name_has(feed->name, "decoder") + 16 * (logits_axis_for(c, input) >= 0) +
           8 * is_named + 4 * (rows == vocabulary) + 2 * (rows >= vocabulary) + 1;
}

static plait_status find_ids(caster *c) {
    pl_signature *signature = c->s->signature;
    int best = 0;
    for (int i = 0; i < c->input_count; i++) {
        int likeness = likeness_to_ids(c, i);
        if (c->feeds[i].role == PL_ROLE_IDS) c->feeds[i].role = PL_ROLE_UNKNOWN;
        if (likeness <= best) continue;
        best = likeness;
        signature->ids = i;
    }
    if (best == 0) {
        pl_label names = {""};
        for (int i = 0; i < c->input_count; i++)
            pl_label_printf(&names, "%s'%s'", i > 0 ? ", " : "", c->feeds[i].name);
        return pl_fail(c->s->env, PLAIT_UNSUPPORTED,
                       "no input takes token ids, as integers of shape [batch, sequence] that look "
                       "up a table; the inputs are %s",
                       names.text);
    }
    c->feeds[signature->ids].role = PL_ROLE_IDS;
    c->feeds[signature->ids].axis = length_axis(c, signature->ids);
    signature->embeddings = c->usages[signature->ids].rows;
    return PLAIT_OK;
}

/* Logits of rank 3 whose length inference has lost are taken to lie as the ids do. */
static void find_logits_axis(caster *c) {
    pl_signature *signature = c->s->signature;
    const pl_type *logits = output_type(c, signature->logits);
    int ids = signature->ids, axis = c->feeds[ids].axis;
    signature->logits_axis = logits_axis_for(c, ids);
    if (signature->logits_axis < 0 && logits->rank == input_at(c, ids)->type.rank + 1 &&
        !pl_dim_is_concrete(logits->dims[axis]))
        signature->logits_axis = axis;
    for (int i = 0; i < c->input_count; i++)
        if (c->feeds[i].role == PL_ROLE_ONES && pl_name_has(c->feeds[i].name, "logits"))
            signature->logits_axis = -1;
    if (pl_dim_is(input_at(c, ids)->type.dims[axis], 1)) signature->logits_axis = -1;
}

/* The other inputs */

static bool is_as_long_as_ids(caster *c, int input) {
    int ids = c->s->signature->ids;
    return input_at(c, input)->type.rank > 0 &&
           (pl_same_input_size(c->s, input, length_axis(c, input), ids, c->feeds[ids].axis) ||
            logits_axis_for(c, input) >= 0);
}

/* Whether an input that nothing else explains could be what an encoder in this graph reads. */
static bool may_be_source(caster *c, int input) {
    const pl_type *type = &input_at(c, input)->type;
    const char *name = c->feeds[input].name;
    if (pl_dtype_is_float(type->dtype))
        return type->rank >= 3 && !pl_name_has(name, "past") && !pl_name_has(name, "cache");
    return is_list_of_integers(type) && c->usages[input].rows > 2 &&
           (pl_role_by_name(&c->s->parts->config, name, type->dtype) == PL_ROLE_IDS ||
            (!has_role(c, PL_ROLE_STATE) && !is_as_long_as_ids(c, input) && type->rank == 2 &&
             !pl_dim_is(type->dims[1], 1)));
}

static pl_role role_by_flow(caster *c, int input) {
    const pl_type *type = &input_at(c, input)->type;
    pl_usage usage = c->usages[input];
    if (pl_dtype_is_integer(type->dtype) && (usage.indexes || usage.rotates)) {
        if (may_be_source(c, input)) return PL_ROLE_SOURCE;
        bool is_per_token = type->rank > 0 && (is_as_long_as_ids(c, input) ||
                                               !pl_dim_is_concrete(type->dims[type->rank - 1]));
        if (!is_per_token) return PL_ROLE_UNKNOWN;
        return usage.rows == 2 ? PL_ROLE_ZEROS : PL_ROLE_POSITIONS;
    }
    bool has_length = type->rank > 0 && !pl_dim_is(type->dims[type->rank - 1], 1);
    if (usage.is_truth && has_length && type->rank != 3) return PL_ROLE_MASK;
    return may_be_source(c, input) ? PL_ROLE_SOURCE : PL_ROLE_UNKNOWN;
}

static void cast_by_flow(caster *c, int input) {
    pl_role role = role_by_flow(c, input);
    /* Two tables that each token looks up by the same number make no sense. */
    if (role == PL_ROLE_POSITIONS && c->usages[input].rows > 0 && c->s->signature->positions > 0)
        return;
    c->feeds[input].role = role;
    if (role == PL_ROLE_POSITIONS) c->s->signature->positions = c->usages[input].rows;
    if (role == PL_ROLE_SOURCE && c->s->parts->models[PL_ENCODER] &&
        pl_dtype_is_float(input_at(c, input)->type.dtype))
        carry(&c->feeds[input], PL_ENCODER, 0);
}

static bool masks_source(caster *c, int input) {
    if (!has_role(c, PL_ROLE_SOURCE) && !has_role(c, PL_ROLE_CARRIED)) return false;
    const char *name = c->feeds[input].name;
    if (pl_name_has(name, "decoder")) return false;
    if (pl_name_has(name, "encoder") || pl_name_has(c->feeds[c->s->signature->ids].name, "decoder"))
        return true;
    for (int i = 0; i < c->input_count; i++)
        if ((c->feeds[i].role == PL_ROLE_SOURCE || c->feeds[i].role == PL_ROLE_CARRIED) &&
            input_at(c, i)->type.rank > 1 && input_at(c, input)->type.rank == 2 &&
            pl_same_input_size(c->s, input, 1, i, 1))
            return true;
    return false;
}

/* The whole */

static void pair_by_flow(caster *c, bool only_moved) {
    for (int i = 0; i < c->input_count; i++) {
        const pl_type *type = &input_at(c, i)->type;
        if (!may_be_state(c, i) || pl_name_has(c->feeds[i].name, "encoder") ||
            (!only_moved && !pl_dtype_is_float(type->dtype)))
            continue;
        pair(c, i, pl_nearest_output(&c->walker, input_at(c, i), c->taken, only_moved));
    }
}

static void find_usages(caster *c) {
    for (int i = 0; i < c->input_count; i++) {
        if (c->feeds[i].role == PL_ROLE_DEFAULT) continue;
        c->usages[i] = pl_usage_of(&c->walker, input_at(c, i));
        if (c->feeds[i].role == PL_ROLE_POSITIONS) c->s->signature->positions = c->usages[i].rows;
    }
}

static plait_status cast_decoder(caster *c) {
    index_stems(c->s->typed, c->stems);
    for (int i = 0; i < c->output_count; i++)
        c->taken[i] = !is_made_anew(pl_graph_output(c->s->typed, i));
    for (int i = 0; i < c->input_count; i++)
        if (may_be_state(c, i)) pair_by_name(c, i);
    for (pl_part part = c->s->part; part > 0; part--)
        PL_TRY(carry_by_name(c, part - 1));
    pair_by_flow(c, true);
    PL_TRY(find_logits(c));
    if (c->s->part == PL_DECODER) pair_by_flow(c, false);

    PL_TRY(find_ids(c));
    find_logits_axis(c);
    for (int i = 0; i < c->input_count; i++)
        if (!c->feeds[i].role) cast_by_flow(c, i);
    for (int i = 0; i < c->input_count; i++) {
        if (c->feeds[i].role == PL_ROLE_MASK && masks_source(c, i))
            c->feeds[i].role = PL_ROLE_SOURCE_MASK;
        if (!c->feeds[i].role)
            return pl_refuse_input(c->s, i,
                                   "it is not the ids, a mask or the positions, no output gives "
                                   "its next value, and it has no default");
    }
    return PLAIT_OK;
}

static void cast_encoder(caster *c) {
    for (int i = 0; i < c->input_count; i++) {
        pl_model_feed *feed = &c->feeds[i];
        if (feed->role == PL_ROLE_DEFAULT) continue;
        pl_usage usage = c->usages[i];
        bool is_mask = feed->role == PL_ROLE_MASK ||
                       (usage.is_truth && !usage.indexes && !pl_dtype_is_float(feed->shape.dtype));
        feed->role = is_mask ? PL_ROLE_SOURCE_MASK : PL_ROLE_SOURCE;
    }
}

plait_status pl_find_roles(pl_survey *s) {
    caster c = {s, s->signature->feeds, s->typed->input_count, pl_graph_output_count(s->typed)};
    c.usages = pl_alloc_zeroed(s->env, (size_t)c.input_count, sizeof *c.usages);
    c.taken = pl_alloc_zeroed(s->env, (size_t)c.output_count, sizeof *c.taken);
    c.stems = pl_alloc(s->env, (size_t)c.output_count, sizeof *c.stems);
    if (pl_walker_init(s->env, s->typed->model, &c.walker) == PLAIT_OK) {
        find_usages(&c);
        if (s->part == PL_ENCODER)
            cast_encoder(&c);
        else
            cast_decoder(&c);
    }
    pl_walker_free(&c.walker);
    pl_free(c.usages);
    pl_free(c.taken);
    pl_free(c.stems);
    return pl_status(s->env);
}
