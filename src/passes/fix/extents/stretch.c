/* The repair of heights, widths and lengths from end to end: the inputs, the nodes, and what must
 * hold of the result. */
#include "base/memory.h"
#include "ir/clone.h"
#include "ops/core/axes.h"
#include "ops/core/typing.h"
#include "passes/clean.h"
#include "passes/fix/extents/extents.h"
#include "passes/verify.h"
#include "shape/symbols.h"

#include <string.h>

enum { PICTURE_RANK = 4 };

typedef struct job {
    pl_stretcher s;
    const pl_frozen_size *sizes;
    pl_model *analysed; /* The frozen model, typed. */
    int64_t *others;    /* A size that works for each of its symbols. */
    pl_map symbols;     /* From the name of a size to its pl_dim. */
} job;

static int rank_as_declared(const pl_edge *input) {
    const pl_declared *declared = input->declared;
    return declared && declared->kind == PL_TYPE_TENSOR && declared->rank <= PLAIT_MAX_RANK
               ? declared->rank
               : PL_UNKNOWN_RANK;
}

/* Which freed size an axis of an input is, or -1. */
static int freed_size_at(const job *j, const pl_edge *input, int axis) {
    const pl_declared_dim *dim = &input->declared->dims[axis];
    for (int i = 0; dim->size < 0 && dim->name && i < j->s.result->freed_count; i++)
        if (strcmp(dim->name, j->sizes[i].name) == 0) return i;
    return -1;
}

/* The frozen model */

static plait_status freeze(job *j, const pl_model *model, const pl_analysis_options *options) {
    pl_env *env = j->s.f.env;
    pl_stretch *r = j->s.result;
    PL_TRY(pl_model_clone(env, model, &r->frozen));
    for (int i = 0; i < model->graph->input_count; i++)
        for (int axis = 0; axis < rank_as_declared(model->graph->inputs[i]); axis++) {
            int size = freed_size_at(j, model->graph->inputs[i], axis);
            if (size >= 0)
                PL_TRY(pl_declare_size(env, r->frozen->graph->inputs[i], axis, j->sizes[size].size,
                                       NULL));
        }
    PL_TRY(pl_analyse(env, r->frozen, &(pl_analysis_options){options->defaults_are_constant},
                      &j->analysed));
    PL_TRY(pl_require_no_fault(env, j->analysed));
    j->others = pl_alloc(env, (size_t)pl_symbol_count(j->analysed->symbols), sizeof *j->others);
    if (j->others && !pl_find_telling_sizes(env, j->analysed, j->others))
        pl_fail(env, PLAIT_INVALID_MODEL,
                "no values of the other sizes were found at which it runs");
    j->s.padding = pl_padding_of(j->analysed);
    return pl_status(env);
}

/* The inputs */

static pl_dim add_symbol(job *j, const char *name, int input, int axis, int64_t frozen) {
    pl_env *env = j->s.f.env;
    pl_arena *arena = &j->s.f.model->arena;
    pl_stretch *r = j->s.result;
    pl_dim *size = pl_map_get(&j->symbols, name);
    if (size) return *size;
    name = pl_arena_string(env, arena, name);
    size = pl_arena_alloc(env, arena, 1, sizeof *size);
    if (pl_failed(env) || pl_map_put(env, &j->symbols, name, size) ||
        pl_arena_grow(env, arena, &r->names, (size_t)r->size_count, sizeof *r->names) ||
        pl_arena_grow(env, arena, &r->frozen_at, (size_t)r->size_count, sizeof *r->frozen_at))
        return pl_dim_of(1);
    r->names[r->size_count] = name;
    r->frozen_at[r->size_count++] = frozen;
    return *size = pl_symbol_add(&j->s.f.algebra, name, input, axis);
}

static void add_freed_symbol(job *j, int size) {
    const pl_graph *graph = j->s.f.model->graph;
    for (int i = 0; i < graph->input_count; i++)
        for (int axis = 0; axis < rank_as_declared(graph->inputs[i]); axis++)
            if (freed_size_at(j, graph->inputs[i], axis) == size)
                add_symbol(j, j->sizes[size].name, i, axis, j->sizes[size].size);
    j->s.batch_like |= (uint32_t)j->sizes[size].may_be_batch << size;
}

static void type_input(job *j, pl_edge *input) {
    pl_stretcher *s = &j->s;
    const pl_type *frozen = &j->analysed->graph->inputs[input->index]->type;
    if (frozen->data) {
        pl_type_of_tensor(input->initializer, &input->type);
    } else if (rank_as_declared(input) < 0) {
        pl_type_from_declared(&s->f.algebra, &s->f.model->arena, input->declared, &input->type);
    } else {
        input->type = pl_type_tensor(frozen->dtype, frozen->rank, frozen->dims);
        for (int axis = 0; axis < frozen->rank; axis++) {
            int64_t size = 1;
            pl_dim_evaluate(frozen->dims[axis], j->others, &size);
            if (input->declared->dims[axis].size < 0)
                input->type.dims[axis] =
                    add_symbol(j, pl_input_size_name(input, axis).text, input->index, axis, size);
        }
    }
}

/* Whether more positions are joined to this axis of an input, as to the length of a cache. */
static bool is_cache(const pl_edge *input, int axis) {
    for (const pl_use *use = input->uses; use && input->type.rank == PICTURE_RANK; use = use->next)
        if (pl_node_is(use->node, "Concat") && use == use->node->inputs &&
            pl_attr_axis(use->node, 1) == axis && pl_input(use->node, 1) &&
            pl_input(use->node, 1)->producer)
            return true;
    return false;
}

static void note_input(pl_stretcher *s, pl_edge *input) {
    uint32_t sides = 0;
    pl_facts_of(s, input)->reads_data = !pl_constant(input);
    for (int axis = 0; pl_type_is_ranked(&input->type) && axis < input->type.rank; axis++) {
        const pl_axis_extent *e = pl_extent_at(s, input, axis);
        pl_note_size(s, e);
        if (e->depends && is_cache(input, axis))
            s->past = e;
        else if (axis > 0)
            sides |= e->depends;
    }
    bool has_two_sides = (sides & (sides - 1)) != 0 && input->type.rank == PICTURE_RANK - 1;
    bool holds_pixels = pl_dtype_is_float(input->type.dtype) || input->type.dtype == PLAIT_UINT8;
    if (holds_pixels && (input->type.rank >= PICTURE_RANK || has_two_sides)) s->sides |= sides;
}

/* New tokens come after the cached ones. Unless the model is told their positions, it has folded
 * them, and with one new token nothing would show where. */
static plait_status require_positions(pl_stretcher *s) {
    const pl_graph *graph = s->f.model->graph;
    for (int i = 0; i < graph->input_count; i++)
        if (strcasestr(graph->inputs[i]->name, "pos") &&
            pl_dtype_is_integer(graph->inputs[i]->type.dtype))
            return PLAIT_OK;
    return pl_fail(s->f.env, PLAIT_INVALID_MODEL,
                   "input '%s' is a cache, and no input gives positions, so those of the new "
                   "tokens were frozen with its length",
                   s->past->source->name);
}

static plait_status start(job *j) {
    pl_stretcher *s = &j->s;
    pl_env *env = s->f.env;
    pl_model *model = s->f.model;
    pl_stretch *r = s->result;
    PL_TRY(pl_inline_functions(env, model));
    PL_TRY(pl_remove_dead(env, model));
    PL_TRY(pl_bind_model(env, model));
    PL_TRY(pl_symbols_create(env, &model->symbols));
    s->f.algebra = (pl_algebra){env, model->symbols};
    s->f.at = model->graph->results;
    s->scratch = pl_graph_create(env, model, "");
    for (int i = 0; i < r->freed_count; i++)
        add_freed_symbol(j, i);
    for (int i = 0; i < model->graph->input_count && !pl_failed(env); i++)
        type_input(j, model->graph->inputs[i]);
    for (int i = 0; i < model->graph->input_count && !pl_failed(env); i++)
        note_input(s, model->graph->inputs[i]);
    r->sides = s->sides;
    s->witnesses =
        pl_alloc_zeroed(env, (size_t)r->freed_count * (size_t)r->size_count, sizeof(int64_t));
    return s->past && !pl_failed(env) ? require_positions(s) : pl_status(env);
}

/* The result */

static plait_status refuse_open_doubts(void *user, pl_graph *graph) {
    pl_stretcher *s = user;
    for (const pl_node *node = graph->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++)
            for (int axis = 0; node->outputs[i] && axis < node->outputs[i]->type.rank; axis++) {
                const pl_axis_extent *e = pl_facts_of(s, node->outputs[i])->extents[axis];
                const pl_doubt *doubt = e ? pl_open_doubt(e) : NULL;
                if (doubt)
                    return pl_fail(s->f.env, PLAIT_INVALID_MODEL,
                                   "%s gives axis %d of '%s' (%s) a size that may be its own or a "
                                   "frozen one, and no later node tells which",
                                   pl_node_label(doubt->node).text, axis, node->outputs[i]->name,
                                   pl_type_label(&node->outputs[i]->type).text);
            }
    return pl_status(s->f.env);
}

/* Whether an output has a freed input's frozen size in the same place, and no other input has. */
static const pl_edge *mimicked_input(pl_stretcher *s, const pl_edge *y, int axis) {
    const pl_graph *graph = s->f.model->graph;
    const pl_edge *found = NULL;
    for (int i = 0; i < graph->input_count; i++) {
        const pl_type *x = &graph->inputs[i]->type;
        for (int at = 0; pl_type_is_ranked(x) && at < x->rank; at++) {
            uint32_t depends = pl_dependence(s, x->dims[at]);
            if (!pl_dim_is(y->type.dims[axis], pl_frozen_value(s, x->dims[at]))) continue;
            if (!depends && at == axis) return NULL;
            if (depends & s->sides & ~pl_edge_dependence(s, y) && x->rank == y->type.rank)
                found = graph->inputs[i];
        }
    }
    return found;
}

/* An output that has lost the freed sizes may be meant to, as a classifier's is. But a constant
 * one, such as a detector's priors, or one as large as the frozen picture, is likely to be stale.
 */
static void review_output(pl_stretcher *s, int index) {
    const pl_graph *graph = s->f.model->graph;
    pl_edge *y = pl_graph_output(graph, index);
    bool is_stale = pl_facts_of(s, y)->is_constant && pl_type_count(&y->type) > 0;
    for (int axis = 0; pl_type_is_ranked(&y->type) && axis < y->type.rank; axis++) {
        s->result->outputs[index].layout[axis] = pl_extent_at(s, y, axis);
        is_stale |= axis > 1 && mimicked_input(s, y, axis);
    }
    s->result->outputs[index].knows_size = pl_facts_of(s, y)->knows_size;
    if (is_stale)
        pl_fail(s->f.env, PLAIT_INVALID_MODEL,
                "output '%s' (%s) would stay as it is at any size, and may have been made for the "
                "frozen one",
                graph->ports[index].name, pl_type_label(&y->type).text);
}

static plait_status finish(pl_stretcher *s) {
    pl_env *env = s->f.env;
    pl_model *model = s->f.model;
    int count = pl_graph_output_count(model->graph);
    PL_TRY(pl_status(env));
    pl_warn_of_guesses(s);
    s->result->outputs =
        pl_arena_alloc(env, &model->arena, (size_t)count, sizeof *s->result->outputs);
    PL_TRY(pl_remove_dead(env, model));
    PL_TRY(pl_visit_graphs(model->graph, refuse_open_doubts, s));
    for (int i = 0; i < count && !pl_failed(env); i++)
        review_output(s, i);
    PL_TRY(pl_fix_forget_shapes(&s->f));
    return pl_model_clone(env, model, &s->result->freed);
}

plait_status pl_stretch_model(pl_env *env, const pl_model *model, const pl_frozen_size *sizes,
                              int count, const pl_analysis_options *options, pl_stretch *out) {
    *out = (pl_stretch){.freed_count = count};
    if (count > PL_MOST_FREED_SIZES)
        return pl_fail(env, PLAIT_LIMIT_EXCEEDED, "at most %d sizes can be freed at once",
                       PL_MOST_FREED_SIZES);
    job j = {{{env, .placeholder = {.name = "", .id = INT32_MAX}}, .result = out}, sizes};
    if (!freeze(&j, model, options) && !pl_model_clone(env, model, &out->typed)) {
        j.s.f.model = out->typed;
        if (!start(&j)) pl_stretch_nodes(&j.s, out->typed->graph);
        finish(&j.s);
    }
    /* The nodes were followed at sizes that tell more than these may. */
    for (int i = count; i < out->size_count; i++) {
        const pl_fixed_size *fixed =
            pl_find_fixed_size(options->fixed, options->fixed_count, out->names[i]);
        if (fixed) out->frozen_at[i] = fixed->size;
    }
    if (j.analysed) pl_model_release(j.analysed);
    pl_free(j.others);
    pl_free(j.s.facts);
    pl_free(j.s.witnesses);
    pl_map_free(&j.symbols);
    pl_map_free(&j.s.atoms);
    return pl_status(env);
}

void pl_stretch_free(pl_stretch *stretch) {
    pl_model *models[] = {stretch->freed, stretch->typed, stretch->frozen};
    for (int i = 0; i < PL_COUNT(models); i++)
        if (models[i]) pl_model_release(models[i]);
    *stretch = (pl_stretch){0};
}
