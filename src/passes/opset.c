#include "passes/opset.h"

#include "ops/core/formula.h"
#include "ops/core/schema.h"
#include "ops/core/typing.h"
#include "ops/older/forms.h"
#include "passes/verify.h"

#include <stdio.h>
#include <string.h>

/* A refusal counts all the nodes, and names as many as its message has room for. */
enum { ROOM_FOR_COUNT = 120 };

typedef struct converter {
    pl_env *env;
    int opset;
    int refused_count, named_count;
    plait_error refusals; /* Only its message is used. */
} converter;

typedef void rule(pl_builder *b, const pl_node *node, pl_edge **out);

/* Whether the node is one of ONNX's own operators, and so is subject to the opset. */
static bool is_versioned(const pl_node *node) {
    return !*node->domain && pl_schema_is_standard(node->schema);
}

/* Whether the node has the newest meaning, as forms assume. One that could not be typed may not. */
static bool is_upgraded(const pl_node *node) {
    return node->opset >= node->op->upgrade_before;
}

/* Whether a node that could not be typed is already written as `opset` would have it. */
static bool is_left_as_written(const pl_node *node, int opset) {
    return (node->fault || pl_follows_fault(node) || !is_upgraded(node)) &&
           node->schema == pl_schema_find("", node->op_type, opset);
}

static bool is_in_force(const pl_older_form *form, const pl_node *node, int opset) {
    return opset < form->before && (!form->applies || form->applies(node));
}

/* Widening */

static void compute_as(pl_builder *b, const pl_node *node, plait_dtype wide, pl_edge **out) {
    plait_dtype narrow = pl_input(node, 0)->type.dtype;
    pl_edge **in = pl_arena_alloc(b->env, &b->graph->model->arena, (size_t)node->input_count,
                                  sizeof(pl_edge *));
    if (!in) return;
    for (int i = 0; i < node->input_count; i++) {
        in[i] = pl_input(node, i);
        if (in[i] && in[i]->type.dtype == narrow) in[i] = pl_cast(b, in[i], wide);
    }
    out[0] = pl_emit(b, node->op_type, (pl_edges){in, node->input_count}, pl_attrs_of(node));
    /* The greatest of no booleans comes out as the least integer. */
    if (narrow == PLAIT_BOOL && out[0]->type.dtype == wide)
        out[0] = pl_with_number(b, "Greater", out[0], 0);
    out[0] = pl_cast_like(b, out[0], node->outputs[0]);
}

static void compute_as_int32(pl_builder *b, const pl_node *node, pl_edge **out) {
    compute_as(b, node, PLAIT_INT32, out);
}

static void compute_as_float32(pl_builder *b, const pl_node *node, pl_edge **out) {
    compute_as(b, node, PLAIT_FLOAT32, out);
}

/* The rule for an operator that took only wider types, and means the same in them; or NULL. */
static rule *find_widening(const pl_node *node, const pl_schema *older) {
    const pl_op *op = node->op;
    if (!(op->scalar || op->moves || op->flags & PL_OP_REDUCES) || node->output_count != 1 ||
        !pl_input(node, 0))
        return NULL;
    plait_dtype dtype = pl_input(node, 0)->type.dtype;
    pl_dtypes taken = pl_schema_input_at(older, 0).dtypes;
    if (pl_dtype_in(dtype, taken) || !pl_dtype_in(dtype, PL_NUMBERS) || pl_dtype_size(dtype) > 2 ||
        pl_node_is(node, "Cast"))
        return NULL;
    if (!pl_dtype_is_float(dtype) && taken & PL_I32) return compute_as_int32;
    return taken & PL_F32 ? compute_as_float32 : NULL;
}

/* Lowering */

/* How to rewrite a node for the opset; NULL if it needs no rewriting, or has none. */
static rule *find_rule(const pl_node *node, int opset) {
    if (node->fault || !is_upgraded(node) || is_left_as_written(node, opset)) return NULL;
    if (!is_versioned(node)) return pl_schema_is_standard(node->schema) ? NULL : node->op->expand;
    for (const pl_older_form *form = node->op->older; form && form->before; form++)
        if (!form->respell && is_in_force(form, node, opset))
            return form->rewrite ? form->rewrite : node->op->expand;
    const pl_schema *older = pl_schema_find("", node->op_type, opset);
    return pl_schema_is_standard(older) ? find_widening(node, older) : node->op->expand;
}

/* What a rule emits is looked at in its turn, subgraphs included. */
static plait_status lower_graph(pl_env *env, pl_graph *graph, int opset) {
    for (pl_node *node = graph->first; node;) {
        const pl_node *previous = node->previous;
        rule *rewrite = find_rule(node, opset);
        if (rewrite && pl_rewrite_node(env, node, rewrite) == PLAIT_OK) {
            node = previous ? previous->next : graph->first;
            continue;
        }
        PL_TRY(pl_error_recover(env));
        pl_graph *inner;
        for (int i = 0; (inner = pl_node_subgraph(node, i)); i++)
            PL_TRY(lower_graph(env, inner, opset));
        node = node->next;
    }
    return PLAIT_OK;
}

plait_status pl_lower_to_opset(pl_env *env, pl_model *typed, int opset) {
    lower_graph(env, typed->graph, opset);
    return pl_end_pass(env, typed, "lowering to an older opset");
}

/* Spelling */

/* Turns an input that the older schema lacks into its attribute of the same name. */
static plait_status move_to_attribute(pl_env *env, pl_node *node, int index,
                                      const pl_schema *older) {
    const char *name = pl_schema_input_at(node->schema, index).name;
    const pl_tensor *constant = pl_constant(pl_input(node, index));
    pl_attr_kind kind = pl_schema_attr_kind(older, name);
    if (kind != PL_ATTR_INT && kind != PL_ATTR_INTS)
        return pl_fail(env, PLAIT_UNSUPPORTED, "its input '%s' is too new", name);
    if (!constant || pl_tensor_count(constant) == 0)
        return pl_fail(env, PLAIT_UNSUPPORTED, "its input '%s' would have to be constant", name);
    pl_tensor dense;
    PL_TRY(pl_tensor_dense(env, NULL, constant, PLAIT_INT64, &dense));
    pl_node_set_attr(env, node,
                     kind == PL_ATTR_INT ? pl_int_attr(name, pl_tensor_int(&dense, 0))
                                         : pl_ints_attr(name, dense.data, pl_tensor_count(&dense)));
    pl_tensor_release(&dense);
    return pl_failed(env) ? pl_status(env) : pl_node_set_input(env, node, index, NULL);
}

static plait_status follow_schemas(pl_env *env, pl_node *node, const pl_schema *older) {
    for (int i = node->attr_count - 1; i >= 0; i--) {
        const pl_attr *attr = &node->attrs[i];
        if (!pl_schema_attr_kind(older, attr->name) && pl_schema_is_default(node->schema, attr))
            pl_node_remove_attr(node, attr->name);
    }
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i) && !pl_schema_input_at(older, i).name)
            PL_TRY(move_to_attribute(env, node, i, older));
    while (node->input_count > 0 && !pl_input(node, node->input_count - 1))
        node->input_count--;
    while (node->output_count > 1 && !pl_output(node, node->output_count - 1))
        node->output_count--;
    return PLAIT_OK;
}

static plait_status fail_as_too_new(pl_env *env, const pl_node *node, int opset) {
    while (opset < PL_NEWEST_OPSET &&
           !pl_schema_is_standard(pl_schema_find("", node->op_type, opset)))
        opset++;
    return pl_fail(env, PLAIT_UNSUPPORTED, "%s needs opset %d", node->op_type, opset);
}

static plait_status fail_on_types(pl_env *env, const pl_node *node) {
    pl_fail(env, PLAIT_UNSUPPORTED, "%s does not yet take", node->op_type);
    const char *joint = " ";
    for (int i = 0; i < node->input_count; i++) {
        if (!pl_input(node, i)) continue;
        pl_error_append(env, "%s%s", joint, pl_type_label(&pl_input(node, i)->type).text);
        joint = ", ";
    }
    const pl_edge *result = pl_output(node, 0);
    return pl_error_append(env, " to %s", result ? pl_type_label(&result->type).text : "nothing");
}

static plait_status spell_node(pl_env *env, pl_node *node, int opset) {
    /* A rule that still applies is one that failed, and it fails again with its reason. */
    rule *rewrite = find_rule(node, opset);
    if (rewrite) PL_TRY(pl_rewrite_node(env, node, rewrite));
    const pl_schema *older = pl_schema_find("", node->op_type, opset);
    if (!pl_schema_is_standard(older)) return fail_as_too_new(env, node, opset);
    if (is_left_as_written(node, opset)) return PLAIT_OK;
    if (!is_upgraded(node))
        return pl_fail(env, PLAIT_UNSUPPORTED, "%s",
                       node->fault ? node->fault : "the types of its inputs are not known");
    pl_builder b = pl_builder_before(env, node);
    for (const pl_older_form *form = node->op->older; form && form->before; form++) {
        if (form->respell && is_in_force(form, node, opset)) form->respell(&b, node);
    }
    PL_TRY(pl_status(env));
    PL_TRY(follow_schemas(env, node, older));
    node->opset = opset;
    node->schema = older;
    PL_TRY(pl_schema_check_node(env, older, node));
    return pl_node_is_standard_at(node, opset) ? PLAIT_OK : fail_on_types(env, node);
}

static plait_status note_refusal(converter *c, const pl_node *node) {
    plait_error reason = c->env->error;
    PL_TRY(pl_error_recover(c->env));
    const pl_node *known = pl_as_loaded(node);
    char *text = c->refusals.message;
    pl_label label = pl_node_label(known);
    size_t used = strlen(text), room = sizeof c->refusals.message - ROOM_FOR_COUNT - used;
    bool is_repeat = strstr(text, label.text) != NULL;
    if (is_repeat) return PLAIT_OK;
    c->refused_count++;
    if (used > 0 && strlen(label.text) + strlen(reason.message) + 8 > room) return PLAIT_OK;
    c->named_count++;
    snprintf(text + used, room, "%s%s: %s", used ? "; " : "", label.text, reason.message);
    return PLAIT_OK;
}

static plait_status spell_graph(void *user, pl_graph *graph) {
    converter *c = user;
    for (pl_node *node = graph->first; node; node = node->next)
        if (is_versioned(node) && spell_node(c->env, node, c->opset)) PL_TRY(note_refusal(c, node));
    return PLAIT_OK;
}

plait_status pl_spell_at_opset(pl_env *env, pl_model *typed, int opset) {
    converter c = {env, opset};
    PL_TRY(pl_lower_to_opset(env, typed, opset));
    PL_TRY(pl_model_set_opset(env, typed, "", opset));
    PL_TRY(pl_visit_graphs(typed->graph, spell_graph, &c));
    if (c.refused_count > 0) {
        pl_fail(env, PLAIT_UNSUPPORTED, "opset %d cannot express %s", opset, c.refusals.message);
        return c.refused_count == c.named_count
                   ? pl_status(env)
                   : pl_error_append(env, "; and %d more", c.refused_count - c.named_count);
    }
    /* A runtime that needs an old opset refuses a newer version of the format too. */
    bool has_late_domain = pl_model_opset(typed, PL_ML_DOMAIN) > 2;
    typed->info.ir_version = (has_late_domain ? pl_oldest_ir_version : pl_first_ir_version)(opset);
    pl_graph_remove_dead(typed->graph);
    return PLAIT_OK;
}
