/* Folding a Pad ahead of a convolution, and a BatchNormalization after one, into it. */
#include "base/memory.h"
#include "ops/core/run.h"
#include "ops/core/typing.h"
#include "ops/nn/window.h"
#include "passes/clean.h"
#include "passes/match.h"
#include "passes/verify.h"

#include <math.h>

enum { WEIGHTS = 1, CONV_BIAS };

typedef struct folder {
    pl_env *env;
    int *count;
} folder;

/* Pad */

static bool pads_with_zeros(const pl_node *pad) {
    const pl_edge *value = pl_input(pad, 2);
    return pl_attr_choice(pad, "mode", (const char *const[]){"constant", NULL}) == 0 &&
           (!value || pl_type_count(&value->type) == 0 || pl_scalar_is(value, 0));
}

/* Adds a Pad's amounts to a window's. False unless they only add to the spatial axes. */
static bool add_amounts(const pl_node *pad, int rank, int64_t *pads) {
    const pl_tensor *amounts = pl_constant(pl_input(pad, 1)), *axes = pl_constant(pl_input(pad, 3));
    if (!amounts || (pl_input(pad, 3) && !axes)) return false;
    int64_t listed = axes ? pl_tensor_count(axes) : rank;
    if (pl_tensor_count(amounts) != 2 * listed) return false;
    for (int64_t i = 0; i < 2 * listed; i++) {
        int64_t amount = pl_tensor_int(amounts, i);
        int axis = pl_axis(axes ? pl_tensor_int(axes, i % listed) : i % listed, rank);
        if (amount == 0) continue;
        if (amount < 0 || amount > INT32_MAX || axis < 2 || axis >= rank) return false;
        pads[i / listed * (rank - 2) + axis - 2] += amount;
    }
    return true;
}

static plait_status fold_pad(const folder *self, pl_node *conv) {
    const pl_node *pad = pl_made_by(pl_input(conv, 0), "Pad");
    if (!pad || !pads_with_zeros(pad) || pl_window_pads_itself(conv)) return PLAIT_OK;
    int rank = pl_input(conv, WEIGHTS)->type.rank;
    int64_t pads[2 * PLAIT_MAX_RANK] = {0};
    for (int i = 0; i < 2 * (rank - 2) && pl_window_takes_pads(conv); i++)
        pads[i] = pl_window_attr(conv, "pads", i, 0);
    if (rank < 3 || !add_amounts(pad, rank, pads)) return PLAIT_OK;
    PL_TRY(pl_node_set_attr(self->env, conv, pl_ints_attr("pads", pads, 2 * (int64_t)(rank - 2))));
    pl_node_remove_attr(conv, "auto_pad");
    ++*self->count;
    PL_TRY(pl_node_set_input(self->env, conv, 0, pl_input(pad, 0)));
    return PLAIT_OK;
}

/* BatchNormalization */

enum { SCALE = 1, SHIFT, MEAN, VARIANCE };

/* Weights that are computed, as from quantised ones, must stay so. */
static bool has_stored_parameters(const pl_node *node) {
    for (int i = 1; i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        if (input && (input->producer || !pl_constant(input))) return false;
    }
    return true;
}

/* Inference has shown this, unless the convolution follows an operator that plait lacks. */
static bool channels_agree(const pl_node *conv, const pl_node *norm) {
    const pl_tensor *weights = pl_constant(pl_input(conv, WEIGHTS));
    int64_t groups = pl_attr_int(conv, "group", 1);
    if (weights->rank < 3 || groups < 1 || groups > weights->dims[0] || weights->dims[0] % groups)
        return false;
    int64_t channels =
        conv->op->variant == PL_FORWARD ? weights->dims[0] : weights->dims[1] * groups;
    for (int i = SCALE; i <= VARIANCE; i++)
        if (pl_type_count(&pl_input(norm, i)->type) != channels) return false;
    return !pl_input(conv, CONV_BIAS) ||
           pl_type_count(&pl_input(conv, CONV_BIAS)->type) == channels;
}

static double parameter(const pl_node *node, int input, int64_t channel) {
    return pl_input(node, input) ? pl_tensor_float(pl_constant(pl_input(node, input)), channel) : 0;
}

static double factor_of(const pl_node *norm, int64_t channel) {
    double variance = parameter(norm, VARIANCE, channel) + pl_attr_float(norm, "epsilon", 1e-5f);
    return parameter(norm, SCALE, channel) / sqrt(variance);
}

/* A transposed convolution's weights are [inputs, outputs of one group, taps...]. */
static int64_t channel_of(const pl_node *conv, const pl_tensor *weights, int64_t row,
                          int64_t column) {
    if (conv->op->variant == PL_FORWARD) return row;
    return row / (weights->dims[0] / pl_attr_int(conv, "group", 1)) * weights->dims[1] + column;
}

static void scale_weights(const pl_node *conv, const double *factors, const pl_tensor *weights) {
    int64_t taps = pl_product(weights->dims, 2, weights->rank);
    double *at = weights->data;
    for (int64_t row = 0; row < weights->dims[0]; row++)
        for (int64_t column = 0; column < weights->dims[1]; column++) {
            double factor = factors[channel_of(conv, weights, row, column)];
            for (int64_t tap = 0; tap < taps; tap++)
                *at++ *= factor;
        }
}

/* Makes the new weights and bias, in float64. */
static plait_status combine(pl_env *env, const pl_node *conv, const pl_node *norm,
                            pl_tensor *out_parts) {
    int64_t channels = pl_tensor_count(pl_constant(pl_input(norm, SCALE)));
    pl_tensor wide = {0};
    double *factors = pl_alloc(env, (size_t)channels, sizeof *factors);
    if (factors &&
        !pl_tensor_dense(env, NULL, pl_constant(pl_input(conv, WEIGHTS)), PLAIT_FLOAT64, &wide) &&
        !pl_tensor_clone(env, NULL, &wide, &out_parts[0]) &&
        !pl_tensor_create(env, PLAIT_FLOAT64, 1, &channels, &out_parts[1])) {
        for (int64_t c = 0; c < channels; c++) {
            factors[c] = factor_of(norm, c);
            double centred = parameter(conv, CONV_BIAS, c) - parameter(norm, MEAN, c);
            ((double *)out_parts[1].data)[c] = centred * factors[c] + parameter(norm, SHIFT, c);
        }
        scale_weights(conv, factors, &out_parts[0]);
    }
    pl_tensor_release(&wide);
    pl_free(factors);
    return pl_status(env);
}

static bool fits_type(const pl_tensor *wide, plait_dtype dtype) {
    double largest = dtype == PLAIT_FLOAT16 ? 65504 : 3e38;
    for (int64_t i = 0, count = pl_tensor_count(wide); i < count; i++)
        if (!(fabs(((const double *)wide->data)[i]) <= largest)) return false;
    return true;
}

/* The new parameter takes the name of the one that it replaces, unless others use that. */
static plait_status set_parameter(pl_env *env, pl_node *conv, int index, const pl_tensor *wide,
                                  const pl_edge *old) {
    pl_tensor narrow;
    PL_TRY(pl_tensor_dense(env, NULL, wide, pl_input(conv, WEIGHTS)->type.dtype, &narrow));
    const char *name = old->uses->next || pl_edge_is_input(old) ? "" : old->name;
    pl_edge *edge = pl_graph_add_initializer(env, conv->graph, name, &narrow);
    pl_tensor_release(&narrow);
    return edge ? pl_node_set_input(env, conv, index, edge) : pl_status(env);
}

static plait_status absorb(pl_env *env, pl_node *conv, pl_node *norm, const pl_tensor *parts) {
    const pl_edge *bias = pl_input(conv, CONV_BIAS);
    PL_TRY(set_parameter(env, conv, CONV_BIAS, &parts[1], bias ? bias : pl_input(norm, SHIFT)));
    PL_TRY(set_parameter(env, conv, WEIGHTS, &parts[0], pl_input(conv, WEIGHTS)));
    /* The result keeps the norm's name, since it has that value. */
    pl_edge_swap_producers(conv->outputs[0], norm->outputs[0]);
    pl_node_remove(norm);
    return PLAIT_OK;
}

static plait_status fold_norm(const folder *self, pl_node *conv) {
    pl_node *norm = pl_only_used_by(conv->outputs[0], "BatchNormalization");
    if (!norm || norm->fault || pl_attr_int(norm, "training_mode", 0) ||
        pl_node_needs_rewrite(norm) || !has_stored_parameters(conv) ||
        !has_stored_parameters(norm) || !channels_agree(conv, norm))
        return PLAIT_OK;
    plait_dtype dtype = pl_input(conv, WEIGHTS)->type.dtype;
    pl_tensor parts[2] = {0};
    if (combine(self->env, conv, norm, parts) == PLAIT_OK && fits_type(&parts[0], dtype) &&
        fits_type(&parts[1], dtype) && absorb(self->env, conv, norm, parts) == PLAIT_OK)
        ++*self->count;
    pl_tensor_release(&parts[0]);
    pl_tensor_release(&parts[1]);
    return pl_status(self->env);
}

/* The passes. Each folds a whole chain, one link at a time. */

static plait_status fold_all(const folder *self, pl_node *conv,
                             plait_status (*fold)(const folder *, pl_node *)) {
    for (int before = -1; before < *self->count;) {
        before = *self->count;
        PL_TRY(pl_poll(self->env));
        PL_TRY(fold(self, conv));
    }
    return PLAIT_OK;
}

static plait_status fold_pads_in(void *self, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node->next)
        if (pl_node_is(node, "Conv") && !node->fault) PL_TRY(fold_all(self, node, fold_pad));
    return PLAIT_OK;
}

static plait_status fold_norms_in(void *self, pl_graph *graph) {
    for (pl_node *node = graph->first; node; node = node->next)
        if ((pl_node_is(node, "Conv") || pl_node_is(node, "ConvTranspose")) && !node->fault)
            PL_TRY(fold_all(self, node, fold_norm));
    return PLAIT_OK;
}

plait_status pl_fold_pads(pl_env *env, pl_model *model, int *out_count) {
    *out_count = 0;
    pl_visit_graphs(model->graph, fold_pads_in, &(folder){env, out_count});
    return pl_end_pass(env, model, "folding pads");
}

plait_status pl_fold_batch_norms(pl_env *env, pl_model *model, int *out_count) {
    *out_count = 0;
    pl_visit_graphs(model->graph, fold_norms_in, &(folder){env, out_count});
    return pl_end_pass(env, model, "folding batch norms");
}
