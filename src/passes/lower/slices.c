/* Finding that a model may run on some samples of its batch at a time.
 *
 * That takes more than samples which stay apart: no element may depend on how many there are. So
 * each value that has samples has them on axis 0, and the batch's size is used only to say so. */
#include "passes/lower.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/os.h"
#include "ops/core/axes.h"
#include "shape/symbols.h"

#include <stdlib.h>
#include <string.h>

typedef enum content {
    SHARED = 0, /* It is the same for any batch. */
    SAMPLES,
    SIZES, /* It comes from the shape of samples, and so may tell how many there are. */
} content;

typedef struct job {
    const pl_symbols *symbols;
    int batch;
    content *contents; /* By edge id. */
} job;

/* Whether a size is known ahead of a run, and the same for any batch. */
static bool is_shared(const job *j, pl_dim size) {
    return pl_dim_is_static(size) && !pl_dim_mentions(j->symbols, size, j->batch);
}

static bool shares_axes_from(const job *j, const pl_type *type, int first) {
    bool shares = pl_type_is_ranked(type);
    for (int axis = first; shares && axis < type->rank; axis++)
        shares = is_shared(j, type->dims[axis]);
    return shares;
}

static bool has_samples_first(const job *j, const pl_type *type) {
    return shares_axes_from(j, type, 1) && type->rank > 0 && type->dtype != PLAIT_STRING &&
           pl_dim_symbol(type->dims[0]) == j->batch;
}

/* Whether sizes tell a node of the batch at most where they give its result's shape. */
static bool are_harmless(const job *j, const pl_node *node, const pl_type *sizes) {
    if (node->op->flags & PL_OP_RESHAPES) return true;
    bool harmless = sizes->contents != NULL;
    for (int64_t i = 0; harmless && i < pl_type_count(sizes); i++) {
        pl_dim size = sizes->contents[i].value;
        harmless = is_shared(j, size) ||
                   (i == 0 && node->op->flags & PL_OP_LOCAL && pl_dim_symbol(size) == j->batch);
    }
    return harmless;
}

/* Whether an input without samples is the same for each of an output's. */
static bool serves_each_sample(const pl_node *node, int input, int output) {
    const pl_type *type = &pl_input(node, input)->type;
    int axis = pl_input_axis_on(node, input, pl_output_track(node, output, 0));
    return pl_type_is_ranked(type) &&
           (axis < 0 || (pl_input_broadcasts(node, input) && pl_dim_is(type->dims[axis], 1)));
}

/* For a node that reads samples. */
static bool keeps_samples_apart(const job *j, const pl_node *node, int output) {
    if (!has_samples_first(j, &node->outputs[output]->type)) return false;
    if (output == 1 && pl_node_is(node, "MaxPool")) return false; /* Its indices count samples. */
    for (int i = 0; i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        content held = input ? j->contents[input->id] : SHARED;
        if (held == SIZES && !are_harmless(j, node, &input->type)) return false;
        if (input && held != SAMPLES && !serves_each_sample(node, i, output)) return false;
        if (held != SAMPLES || (i == 0 && node->op->flags & PL_OP_RESHAPES)) continue;
        if (pl_output_axis_on(node, output, pl_input_track(node, i, 0)) != 0) return false;
    }
    return true;
}

/* Notes what the node's outputs hold. False if it rules slices out. */
static bool follow(job *j, const pl_node *node) {
    if (node->fault || node->op->flags & PL_OP_RANDOM || pl_node_subgraph(node, 0)) return false;
    bool reads[SIZES + 1] = {false};
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i)) reads[j->contents[pl_input(node, i)->id]] = true;
    bool measures = node->op->flags & PL_OP_READS_SHAPE && node->input_count == 1;
    content made = reads[SAMPLES] && !measures      ? SAMPLES
                   : reads[SAMPLES] || reads[SIZES] ? SIZES
                                                    : SHARED;
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i]) continue;
        if (made == SAMPLES && !keeps_samples_apart(j, node, i)) return false;
        j->contents[node->outputs[i]->id] = made;
    }
    return true;
}

static bool can_slice(job *j, const pl_graph *graph) {
    for (int i = 0; i < graph->input_count; i++) {
        const pl_edge *input = graph->inputs[i];
        if (has_samples_first(j, &input->type) && !input->initializer)
            j->contents[input->id] = SAMPLES;
        else if (!shares_axes_from(j, &input->type, 0))
            return false;
    }
    for (const pl_node *node = graph->first; node; node = node->next)
        if (!follow(j, node)) return false;
    for (int i = 0; i < pl_graph_output_count(graph); i++)
        if (j->contents[pl_graph_output(graph, i)->id] != SAMPLES) return false;
    return true;
}

static int64_t cache_size(pl_env *env) {
    const char *given = getenv("PLAIT_CACHE_BYTES");
    int64_t bytes = 0;
    if (!given) return pl_os_cache_size();
    if (!pl_read_numeral((plait_string){given, strlen(given)}, PLAIT_INT64, &bytes) || bytes < 0)
        pl_fail(env, PLAIT_UNSUPPORTED, "PLAIT_CACHE_BYTES is '%s', which is not a number of bytes",
                given);
    return bytes;
}

plait_status pl_allow_slices(pl_env *env, pl_model *model) {
    const pl_graph *graph = model->graph;
    const pl_type *first = graph->input_count > 0 ? &graph->inputs[0]->type : NULL;
    if (!first || !pl_type_is_ranked(first) || first->rank == 0) return PLAIT_OK;
    job j = {model->symbols, pl_dim_symbol(first->dims[0])};
    if (j.batch < 0) return PLAIT_OK;
    j.contents = pl_alloc_zeroed(env, (size_t)model->edge_count, sizeof *j.contents);
    /* Half of the cache is left to the weights that stream through it. */
    if (j.contents && can_slice(&j, graph)) model->slice_bytes = cache_size(env) / 2;
    pl_free(j.contents);
    return pl_status(env);
}
