#include "train/mode.h"

#include "ops/core/formula.h"
#include "ops/core/typing.h"
#include "passes/match.h"

enum { FIRST_OPSET_WITH_MODE = 14 };

bool pl_measures_its_batch(const pl_node *node) {
    if (!pl_node_is(node, "BatchNormalization") || !pl_output(node, 0) || !pl_input(node, 3) ||
        !pl_input(node, 4))
        return false;
    if (node->opset >= FIRST_OPSET_WITH_MODE) return pl_attr_int(node, "training_mode", 0) != 0;
    for (int i = 1; i < node->output_count; i++)
        if (node->outputs[i]) return true;
    return false;
}

/* Switching to inference */

typedef struct switcher {
    pl_env *env;
    bool keeps_switches, changed;
} switcher;

/* Has a new node of `op_type`, ahead of the one that computes `edge`, compute it in its place. */
static pl_node *take_over(pl_env *env, pl_edge *edge, const char *op_type) {
    pl_node *old = edge->producer;
    pl_node *node = pl_node_create(env, old->graph, old, "", op_type, old->opset);
    pl_edge *output = node ? pl_node_add_output(env, node, "") : NULL;
    if (!output) return NULL;
    pl_edge_swap_producers(edge, output);
    return node;
}

/* In inference the node may have only one output. Any use of the others, which are means and
 * variances in turn, gets the running ones. */
static plait_status use_running_statistics(pl_env *env, pl_node *old) {
    for (int i = 1; i < old->output_count; i++) {
        if (!old->outputs[i] || !old->outputs[i]->uses) continue;
        pl_node *same = take_over(env, old->outputs[i], "Identity");
        if (!same) return pl_status(env);
        PL_TRY(pl_node_set_input(env, same, 0, pl_input(old, i % 2 ? 3 : 4)));
    }
    pl_node *node = take_over(env, old->outputs[0], old->op_type);
    if (!node) return pl_status(env);
    node->name = old->name;
    node->extras = old->extras;
    for (int i = old->input_count - 1; i >= 0; i--)
        PL_TRY(pl_node_set_input(env, node, i, pl_input(old, i)));
    for (int i = 0; i < old->attr_count; i++)
        PL_TRY(pl_node_set_attr(env, node, old->attrs[i]));
    pl_node_remove_attr(node, "training_mode");
    pl_node_remove(old);
    return PLAIT_OK;
}

static bool may_drop(const switcher *s, const pl_node *node) {
    const pl_edge *mode = pl_node_is(node, "Dropout") ? pl_input(node, 2) : NULL;
    if (!mode) return false;
    if (s->keeps_switches && pl_edge_is_input(mode) && !mode->initializer &&
        mode->graph == mode->graph->model->graph)
        return false;
    const pl_tensor *fixed = pl_node_is(mode->producer, "Constant")
                                 ? pl_attr_tensor(mode->producer, "value")
                             : pl_edge_is_input(mode) && !s->keeps_switches ? NULL
                                                                            : mode->initializer;
    return !fixed || fixed->dtype != PLAIT_BOOL || pl_tensor_count(fixed) != 1 ||
           pl_tensor_int(fixed, 0) != 0;
}

static plait_status switch_graph(void *user, pl_graph *graph) {
    switcher *s = user;
    for (pl_node *node = graph->first, *next; node; node = next) {
        next = node->next;
        if (pl_measures_its_batch(node))
            PL_TRY(use_running_statistics(s->env, node));
        else if (may_drop(s, node))
            PL_TRY(pl_node_set_input(s->env, node, 2, NULL));
        else
            continue;
        s->changed = true;
    }
    return PLAIT_OK;
}

plait_status pl_switch_to_inference(pl_env *env, pl_model *model, bool keeps_switches,
                                    bool *out_changed) {
    switcher s = {env, keeps_switches};
    for (int i = 0; i < model->function_count; i++)
        PL_TRY(pl_visit_graphs(model->functions[i].body, switch_graph, &s));
    PL_TRY(pl_visit_graphs(model->graph, switch_graph, &s));
    *out_changed = s.changed;
    return PLAIT_OK;
}

/* Random numbers */

static plait_status key_draw(pl_env *env, pl_node *node, pl_edge *key, int number) {
    pl_builder b = pl_builder_before(env, node);
    pl_label twin = {PL_FUSED_DOMAIN ":"};
    pl_label_printf(&twin, "%s", node->op_type);
    pl_edge *operand = pl_input(node, 0);
    pl_attr seed = pl_float_attr("seed", pl_attr_float(node, "seed", (float)number));
    pl_edge *keyed = pl_emit_like(&b, twin.text, node,
                                  operand ? PL_EDGES(operand, key) : PL_EDGES(key), PL_ATTRS(seed));
    PL_TRY(pl_status(env));
    pl_edge_swap_producers(node->outputs[0], keyed);
    pl_node_remove(node);
    return PLAIT_OK;
}

plait_status pl_key_draws(pl_env *env, pl_model *typed, pl_edge *key) {
    int number = 0;
    for (pl_node *node = typed->graph->first, *next; node; node = next) {
        next = node->next;
        if (pl_node_draws(node) && pl_output(node, 0) && pl_op_find(PL_FUSED_DOMAIN, node->op_type))
            PL_TRY(key_draw(env, node, key, number++));
    }
    return PLAIT_OK;
}
