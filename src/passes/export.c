#include "passes/export.h"

#include "ir/edit.h"
#include "ops/core/schema.h"
#include "ops/core/typing.h"
#include "passes/verify.h"
#include "passes/workarounds.h"

#include <string.h>

/* A set of versions of one domain: bit n stands for version n. */
typedef uint64_t versions;

typedef struct exporter {
    pl_env *env;
    pl_model *model;
    int source_opset;
    pl_dtypes dtypes; /* Those that the model mentions. */
    const char *domain;
    versions suitable; /* For all the standard nodes of `domain`. */
} exporter;

/* An expansion may bring in a standard operator that is newer than the model; that goes too. */
static bool needs_lowering(const exporter *e, const pl_node *node) {
    if (!node->op || !node->op->expand || node->fault) return false;
    if (*node->domain) return node->op->signature_of || !pl_schema_is_standard(node->schema);
    return !pl_node_is_standard_at(node, (int)pl_max(e->source_opset, PL_WRITTEN_OPSET));
}

/* A node that cannot be lowered still runs in plait, so it stays, with a warning. */
static plait_status lower_node(pl_env *env, pl_node *node) {
    if (pl_expand_node(env, node) != PLAIT_UNSUPPORTED) return pl_status(env);
    plait_error reason = env->error;
    PL_TRY(pl_error_recover(env));
    return pl_model_warn(env, node->graph->model, "%s stays as it is, and is not standard ONNX: %s",
                         pl_node_label(node).text, reason.message);
}

static plait_status lower_graph(void *user, pl_graph *graph) {
    exporter *e = user;
    for (pl_node *node = graph->first; node;) {
        const pl_node *previous = node->previous;
        if (!needs_lowering(e, node)) {
            node = node->next;
            continue;
        }
        PL_TRY(lower_node(e->env, node));
        if (node->graph)
            node = node->next;
        else
            node = previous ? previous->next : graph->first;
    }
    return PLAIT_OK;
}

static plait_status import_domains(void *user, pl_graph *graph) {
    exporter *e = user;
    for (const pl_node *node = graph->first; node; node = node->next) {
        int imported = pl_model_opset(e->model, node->domain);
        if (imported == 0 || node->opset < imported)
            PL_TRY(pl_model_set_opset(e->env, e->model, node->domain, node->opset));
    }
    return PLAIT_OK;
}

/* Before opset 22, the standard's shape inference counts a pool's last window even if it starts
 * past the input, though runtimes drop it. */
static bool may_drop_last_window(const pl_node *node) {
    if (!pl_attr_int(node, "ceil_mode", 0)) return false;
    pl_ints kernel = pl_attr_ints(node, "kernel_shape"), strides = pl_attr_ints(node, "strides");
    pl_ints pads = pl_attr_ints(node, "pads");
    for (int64_t i = 0; i < kernel.count && i < strides.count; i++) {
        int64_t end_pad = pads.count == 2 * kernel.count ? pads.items[kernel.count + i] : 0;
        if (strides.items[i] > kernel.items[i] - end_pad) return true;
    }
    return false;
}

/* Before opset 28, Mod's signature takes floats, but its text allows them only with `fmod`. */
static bool floors_a_float(const pl_node *node) {
    return pl_node_is(node, "Mod") && pl_dtype_is_float(pl_input(node, 0)->type.dtype) &&
           !pl_attr_int(node, "fmod", 0);
}

static plait_status narrow_versions(void *user, pl_graph *graph) {
    exporter *e = user;
    for (const pl_node *node = graph->first; node; node = node->next) {
        if (strcmp(node->domain, e->domain) != 0) continue;
        versions valid = 0;
        for (versions left = e->suitable; left; left &= left - 1)
            if (pl_node_is_standard_at(node, __builtin_ctzll(left))) valid |= left & -left;
        if (!*node->domain && may_drop_last_window(node)) valid &= ~(versions)0 << 22;
        if (!node->fault && floors_a_float(node)) valid &= ~(versions)0 << 28;
        if (valid) e->suitable = valid;
    }
    return PLAIT_OK;
}

/* Signatures do not show what changed between the few versions of the smaller domains, so those
 * start from the oldest version among their nodes. ONNX's own must know every element type, since
 * saving may add a node to name an output. */
static void choose_version(exporter *e, pl_opset *opset) {
    int newest = pl_domain_newest(opset->domain);
    if (newest == 0) return;
    int oldest = *opset->domain ? (int)pl_min(opset->version, newest)
                                : (int)pl_max(PL_WRITTEN_OPSET, pl_oldest_opset(e->dtypes));
    e->domain = opset->domain;
    e->suitable = ((versions)2 << newest) - ((versions)1 << oldest);
    pl_visit_graphs(e->model->graph, narrow_versions, e);
    opset->version = __builtin_ctzll(e->suitable);
}

/* Declares the inferred type, or keeps `old` if inference found too little for a valid file. */
static const pl_declared *declare(exporter *e, const pl_edge *edge, const pl_declared *old) {
    const pl_type *type = &edge->type;
    bool is_vague = type->kind == PL_TYPE_TENSOR && !type->dtype;
    if (type->kind == PL_TYPE_UNKNOWN || is_vague) return old;
    bool needs_rank = type->kind == PL_TYPE_TENSOR && !edge->graph->owner;
    if (needs_rank && type->rank < 0 && old && old->dtype == type->dtype) return old;
    return pl_declare(e->env, &e->model->arena, type);
}

/* A declaration is kept, and brought up to date, only where it carries notes. That of an unknown
 * operator's output is all that a reader has, and stays as it is. */
static void refresh(exporter *e, pl_edge *edge) {
    if (!edge) return;
    e->dtypes |= (pl_dtypes)1 << edge->type.dtype;
    if (edge->producer && edge->producer->is_opaque) return;
    edge->declared = edge->extras.size > 0 ? declare(e, edge, edge->declared) : NULL;
}

static plait_status declare_graph(void *user, pl_graph *graph) {
    exporter *e = user;
    for (int i = 0; i < graph->input_count; i++) {
        pl_edge *input = graph->inputs[i];
        e->dtypes |= (pl_dtypes)1 << input->type.dtype;
        if (graph->owner || !input->declared) input->declared = declare(e, input, input->declared);
    }
    for (int i = 0; i < graph->initializer_count; i++)
        refresh(e, graph->initializers[i]);
    for (const pl_node *node = graph->first; node; node = node->next)
        for (int i = 0; i < node->output_count; i++)
            refresh(e, node->outputs[i]);
    for (int i = 0; i < pl_graph_output_count(graph); i++)
        graph->ports[i].declared = declare(e, pl_graph_output(graph, i), graph->ports[i].declared);
    return pl_status(e->env);
}

plait_status pl_prepare_for_export(pl_env *env, pl_model *typed) {
    exporter e = {.env = env, .model = typed, .source_opset = pl_model_opset(typed, "")};
    PL_TRY(pl_visit_graphs(typed->graph, lower_graph, &e));
    PL_TRY(pl_avoid_runtime_faults(env, typed));
    PL_TRY(pl_visit_graphs(typed->graph, declare_graph, &e));
    typed->opset_count = 0;
    PL_TRY(pl_model_set_opset(env, typed, "", PL_WRITTEN_OPSET));
    PL_TRY(pl_visit_graphs(typed->graph, import_domains, &e));
    for (int i = 0; i < typed->opset_count; i++)
        choose_version(&e, &typed->opsets[i]);
    typed->info.ir_version = pl_oldest_ir_version(pl_model_opset(typed, ""));
    return pl_end_pass(env, typed, "lowering to standard ONNX");
}
