#include "tools/random_inputs.h"

#include "base/convert.h"
#include "base/memory.h"
#include "base/value_ops.h"
#include "ir/edit.h"
#include "passes/match.h"
#include "shape/symbols.h"

#include <string.h>

enum {
    USUAL_LENGTH = 16,
    USUAL_PICTURE_SIDE = 224,
    LARGEST_TRIED = 1024,
    LONGEST_TRACE = 256, /* Of the values followed from an input to the table that it indexes. */
};

typedef struct input_maker {
    pl_env *env;
    const pl_model *typed;
    int symbol_count;
    int64_t *sizes; /* Of each symbol. */
    bool *settled;  /* For each symbol, whether a given input decides it. */
    pl_random random;
} input_maker;

static bool is_channel_count(pl_dim size) {
    return pl_dim_is(size, 1) || pl_dim_is(size, 3);
}

static int64_t usual_size(const input_maker *m, const pl_symbol *symbol) {
    if (symbol->input < 0) return USUAL_LENGTH;
    const pl_type *type = &m->typed->graph->inputs[symbol->input]->type;
    bool is_named_batch = strcasestr(symbol->name, "batch") != NULL;
    if (is_named_batch || (symbol->axis == 0 && !strcasestr(symbol->name, "seq"))) return 1;
    /* A picture leaves both of its sides free; a cache of keys, only its length. */
    int free_sides = 0;
    for (int axis = 1; type->rank == 4 && axis < 4; axis++)
        free_sides += !pl_dim_is_concrete(type->dims[axis]);
    if (free_sides == 3 && symbol->axis == 1) return 3;
    bool has_channels = is_channel_count(type->dims[1]) || is_channel_count(type->dims[3]);
    return free_sides == 3 || (free_sides == 2 && has_channels) ? USUAL_PICTURE_SIDE : USUAL_LENGTH;
}

static void settle_by(input_maker *m, const pl_type *type, const pl_value *given) {
    if (!given || given->kind != PLAIT_TENSOR || given->tensor.rank != type->rank) return;
    for (int axis = 0; axis < type->rank; axis++) {
        int symbol = pl_dim_symbol(type->dims[axis]);
        if (symbol < 0) continue;
        m->sizes[symbol] = given->tensor.dims[axis];
        m->settled[symbol] = true;
    }
}

static int64_t size_of(const input_maker *m, pl_dim size) {
    int64_t value;
    return pl_dim_is_static(size) && pl_dim_evaluate(size, m->sizes, &value) ? value : 1;
}

static const pl_type *input_named(const input_maker *m, const char *part, int rank) {
    const pl_graph *graph = m->typed->graph;
    for (int i = 0; i < graph->input_count; i++)
        if (strncmp(graph->inputs[i]->name, part, strlen(part)) == 0 &&
            graph->inputs[i]->type.rank == rank)
            return &graph->inputs[i]->type;
    return NULL;
}

/* A decoder's mask covers the cached tokens and the new ones, which its graph may never state. */
static void fit_mask_to_cache(input_maker *m) {
    const pl_type *tokens = input_named(m, "input_ids", 2), *cache = input_named(m, "past", 4);
    const pl_type *mask = input_named(m, "attention_mask", 2);
    if (!tokens || !cache || !mask || pl_dim_same(mask->dims[1], tokens->dims[1])) return;
    int symbol = pl_dim_symbol(mask->dims[1]);
    if (symbol >= 0 && !m->settled[symbol])
        m->sizes[symbol] = size_of(m, cache->dims[2]) + size_of(m, tokens->dims[1]);
}

/* How many of the model's conditions hold before the first that does not. */
static int conditions_met(const input_maker *m) {
    int failed = pl_conditions_check(m->typed->symbols, m->sizes);
    return failed < 0 ? INT32_MAX : failed;
}

/* Moves one free size by `distance` either way, if that meets more conditions than `met`. */
static bool try_moving(input_maker *m, int distance, int met) {
    for (int symbol = m->symbol_count - 1; symbol >= 0; symbol--) {
        int64_t start = m->sizes[symbol];
        for (int sign = 1; sign >= -1 && !m->settled[symbol]; sign -= 2) {
            m->sizes[symbol] = start + (int64_t)sign * distance;
            if (m->sizes[symbol] >= 1 && conditions_met(m) > met) return true;
        }
        m->sizes[symbol] = start;
    }
    return false;
}

/* Starts from usual sizes, and makes the smallest changes, up or down, that meet one condition
 * after another. If that gets stuck, running the model will tell which condition is to blame.
 * Unlike pl_find_sizes(), which wants the least sizes, this stays near realistic ones and leaves
 * the given ones alone. */
static void choose_sizes(input_maker *m, const pl_value *given) {
    for (int i = 0; i < m->symbol_count; i++)
        m->sizes[i] = usual_size(m, pl_symbol_at(m->typed->symbols, i));
    const pl_graph *graph = m->typed->graph;
    for (int i = 0; i < graph->input_count; i++)
        settle_by(m, &graph->inputs[i]->type,
                  pl_dict_find(given, pl_text_key(graph->inputs[i]->name)));
    fit_mask_to_cache(m);
    for (int distance = 1; distance <= LARGEST_TRIED && pl_poll(m->env) == PLAIT_OK; distance++) {
        int met = conditions_met(m);
        if (met == INT32_MAX) return;
        if (try_moving(m, distance, met)) distance = 0;
    }
}

/* The size of the smallest table that the input's elements pick from, or 0 if none is found. */
static int64_t index_bound(const input_maker *m, const pl_edge *input) {
    const pl_edge *found[LONGEST_TRACE] = {input};
    int64_t bound = 0;
    for (int next = 0, count = 1; next < count; next++) {
        for (const pl_use *use = found[next]->uses; use; use = use->next) {
            const pl_node *node = use->node;
            if (pl_node_is(node, "Gather") && use == &node->inputs[1]) {
                const pl_type *table = &pl_input(node, 0)->type;
                int64_t axis = pl_attr_int(node, "axis", 0);
                if (axis < -table->rank || axis >= table->rank) continue;
                int64_t size = size_of(m, table->dims[axis < 0 ? axis + table->rank : axis]);
                bound = bound ? pl_min(bound, size) : size;
            } else if (pl_passes_elements_on(use)) {
                for (int i = 0; i < node->output_count && count < LONGEST_TRACE; i++)
                    if (node->outputs[i]) found[count++] = node->outputs[i];
            }
        }
    }
    return bound;
}

/* The greatest length that an input such as "sequence_lens" can claim for the others. */
static int64_t shortest_free_length(const input_maker *m) {
    int64_t length = 0;
    for (int i = 0; i < m->symbol_count; i++)
        if (m->sizes[i] > 1) length = length ? pl_min(length, m->sizes[i]) : m->sizes[i];
    return pl_max(length, 1);
}

static void fill_integers(input_maker *m, const pl_edge *input, pl_tensor *tensor) {
    int64_t bound = index_bound(m, input);
    if (bound == 0) bound = tensor->dtype == PLAIT_UINT8 ? 256 : tensor->rank >= 2 ? 2 : 0;
    bool counts_up = strcasestr(input->name, "position") && tensor->rank > 0;
    int64_t constant = strcasestr(input->name, "len") ? shortest_free_length(m) : 1;
    for (int64_t i = 0, count = pl_tensor_count(tensor); i < count; i++) {
        if (pl_poll_at(m->env, i) != PLAIT_OK) return;
        int64_t value = bound ? (int64_t)(pl_random_bits(&m->random) % (uint64_t)bound) : constant;
        if (counts_up) value = i % tensor->dims[tensor->rank - 1];
        pl_convert(pl_tensor_at(tensor, i), tensor->dtype, &value, PLAIT_INT64, 1);
    }
}

static plait_status fill(input_maker *m, const pl_edge *input, pl_value *value) {
    static const plait_string word = {"word", 4};
    pl_tensor *tensor = &value->tensor;
    if (tensor->dtype == PLAIT_STRING)
        pl_tensor_fill(tensor, &word);
    else if (!pl_dtype_in(tensor->dtype, PL_NUMBERS))
        memset(tensor->data, 0, pl_tensor_bytes(tensor));
    else if (tensor->dtype == PLAIT_BOOL || strcasestr(input->name, "mask"))
        pl_value_fill(m->env, value, strcasestr(input->name, "padding") ? 0 : 1);
    else if (pl_dtype_is_float(tensor->dtype))
        pl_value_normal(m->env, value, &m->random);
    else
        fill_integers(m, input, tensor);
    return pl_status(m->env);
}

static plait_status make_value(input_maker *m, const pl_edge *input, const pl_type *type,
                               pl_value *out) {
    if (type->kind == PL_TYPE_OPTIONAL) return PLAIT_OK;
    if (type->kind == PL_TYPE_MAP) {
        out->kind = PLAIT_DICT;
        return PLAIT_OK;
    }
    if (type->kind == PL_TYPE_SEQUENCE && type->element) {
        out->kind = PLAIT_LIST;
        for (size_t i = 0; i < 2 && !pl_failed(m->env); i++) {
            pl_value item = {0};
            make_value(m, input, type->element, &item);
            pl_list_insert(m->env, out, i, &item);
        }
        return pl_status(m->env);
    }
    if (!pl_type_is_ranked(type) || type->dtype == PLAIT_UNDEFINED)
        return pl_fail(m->env, PLAIT_INVALID_DATA,
                       "cannot make up input '%s', since the model does not give its %s",
                       input->name, type->dtype == PLAIT_UNDEFINED ? "type" : "rank");
    int64_t dims[PLAIT_MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++)
        dims[axis] = size_of(m, type->dims[axis]);
    out->kind = PLAIT_TENSOR;
    PL_TRY(pl_tensor_create(m->env, type->dtype, type->rank, dims, &out->tensor));
    return fill(m, input, out);
}

static void add_inputs(input_maker *m, const pl_model *model, pl_value *inputs) {
    for (int i = 0; i < model->graph->input_count && !pl_failed(m->env); i++) {
        const pl_edge *input = m->typed->graph->inputs[i];
        if (model->graph->inputs[i]->initializer || pl_dict_find(inputs, pl_text_key(input->name)))
            continue;
        pl_value value = {0};
        if (make_value(m, input, &input->type, &value) == PLAIT_OK)
            pl_dict_append(m->env, inputs, pl_text_key(input->name), &value);
        pl_value_release(&value);
    }
}

plait_status pl_add_random_inputs(pl_env *env, const pl_model *model, const pl_fixed_size *fixed,
                                  int fixed_count, uint64_t seed, pl_value *inputs) {
    pl_model *typed;
    pl_analysis_options options = {
        .defaults_are_constant = true, .fixed_count = fixed_count, .fixed = fixed};
    PL_TRY(pl_analyse(env, model, &options, &typed));
    input_maker m = {env, typed, pl_symbol_count(typed->symbols), .random = {seed}};
    m.sizes = pl_alloc(env, (size_t)m.symbol_count, sizeof *m.sizes);
    m.settled = pl_alloc_zeroed(env, (size_t)m.symbol_count, sizeof *m.settled);
    if (!pl_failed(env)) choose_sizes(&m, inputs);
    add_inputs(&m, model, inputs);
    pl_free(m.sizes);
    pl_free(m.settled);
    pl_model_release(typed);
    return pl_status(env);
}
