/* Users' operators, as descriptors whose functions call the user's. */
#include "plait/operator.h"

#include "api/boundary.h"
#include "api/builder.h"
#include "base/memory.h"
#include "ir/clone.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/core/schema.h"
#include "ops/core/vjp.h"

static bool has_its_tensors(const pl_infer *c, const plait_operator *op) {
    if (c->in_count != op->input_count || c->out_count != op->output_count) return false;
    for (int i = 0; i < c->in_count; i++)
        if (!c->in[i] || c->in[i]->kind != PL_TYPE_TENSOR) return false;
    for (int i = 0; i < c->out_count; i++)
        if (!pl_output(c->node, i)) return false;
    return true;
}

static void infer(pl_infer *c) {
    const plait_operator *op = c->node->op->traits;
    if (!pl_infer_check(c, has_its_tensors(c, op), "it takes %d tensors and gives %d",
                        op->input_count, op->output_count))
        return;
    for (int i = 0; i < c->out_count; i++)
        pl_infer_like(c, i, 0);
    if (op->infer) op->infer(op->user, (const plait_node *)c->node, (plait_shapes *)c);
}

static plait_status run(pl_run *c) {
    const plait_operator *op = c->node->op->traits;
    size_t count = (size_t)c->in_count + (size_t)c->out_count;
    pl_value *values = pl_run_scratch(c, count, sizeof *values);
    plait_value **handles = pl_run_scratch(c, count, sizeof(plait_value *));
    if (!values || !handles) return pl_status(c->env);
    for (int i = 0; i < (int)count; i++) {
        values[i] = pl_value_of(i < c->in_count ? *c->in[i] : *c->out[i - c->in_count]);
        values[i].tensor.buffer = NULL;
        handles[i] = &values[i];
    }
    const char *complaint = op->run(op->user, (const plait_node *)c->node,
                                    (const plait_value *const *)handles, handles + c->in_count);
    return complaint ? pl_run_fail(c, "%s", complaint) : PLAIT_OK;
}

/* A user's gradient rule writes into a scratch model, which is then emitted in the real one. */

static pl_label numbered(const char *prefix, int index) {
    pl_label name = {0};
    pl_label_printf(&name, "%s%d", prefix, index);
    return name;
}

/* The scratch model's inputs are the node's inputs, and then each output and its gradient. */
static void write_gradient(plait_builder *scratch, const pl_node *node) {
    for (int i = 0; i < node->input_count; i++)
        plait_builder_input(scratch, numbered("x", i).text, PLAIT_FLOAT32, NULL);
    for (int i = 0; i < node->output_count; i++) {
        plait_builder_input(scratch, numbered("y", i).text, PLAIT_FLOAT32, NULL);
        plait_builder_input(scratch, numbered("dy", i).text, PLAIT_FLOAT32, NULL);
    }
    const plait_operator *op = node->op->traits;
    op->gradient(op->user, (const plait_node *)node, scratch);
}

static void bind_sources(pl_vjp *c, const pl_graph *graph, pl_cloner *real) {
    pl_edge *const *next = graph->inputs;
    for (int i = 0; i < c->node->input_count; i++)
        pl_cloner_bind(real, *next++, c->in[i]);
    for (int i = 0; i < c->node->output_count; i++) {
        pl_cloner_bind(real, *next++, c->out[i]);
        pl_cloner_bind(real, *next++,
                       c->out_grad[i] ? c->out_grad[i] : pl_full_like(c->b, c->out[i], 0));
    }
    for (int i = 0; i < graph->initializer_count; i++)
        pl_cloner_bind(real, graph->initializers[i],
                       pl_emit_tensor(c->b, graph->initializers[i]->initializer));
}

static void emit_copy(pl_builder *b, const pl_node *node, pl_cloner *real) {
    if (pl_node_subgraph(node, 0))
        pl_emit_fail(b, PLAIT_UNSUPPORTED, "its gradient rule may not have subgraphs");
    if (*node->domain && !pl_model_opset(b->graph->model, node->domain))
        pl_model_set_opset(b->env, b->graph->model, node->domain, node->opset);
    pl_edge **in =
        pl_alloc(b->env, (size_t)node->input_count + (size_t)node->output_count, sizeof(pl_edge *));
    if (!in) return;
    pl_edge **out = in + node->input_count;
    for (int i = 0; i < node->input_count; i++)
        in[i] = pl_cloner_find(real, pl_input(node, i));
    pl_label op = {0};
    pl_label_printf(&op, "%s:%s", node->domain, node->op_type);
    pl_emit_node(b, op.text, (pl_edges){in, node->input_count}, pl_attrs_of(node),
                 node->output_count, out);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]) pl_cloner_bind(real, node->outputs[i], out[i]);
    pl_free(in);
}

static void emit_gradient(pl_vjp *c, const plait_builder *scratch) {
    pl_env *env = c->b->env;
    pl_cloner real = {.env = env};
    bind_sources(c, scratch->model->graph, &real);
    for (const pl_node *node = scratch->model->graph->first; node && !pl_failed(env);
         node = node->next)
        emit_copy(c->b, node, &real);
    for (int i = 0; i < c->node->input_count && !pl_failed(env); i++)
        if (c->wanted[i])
            c->in_grad[i] =
                pl_cloner_find(&real, pl_map_get(&scratch->values, numbered("dx", i).text));
    pl_cloner_free(&real);
}

static void vjp(pl_vjp *c) {
    plait_builder *scratch = plait_builder_create(c->b->env->context, PL_NEWEST_OPSET);
    write_gradient(scratch, c->node);
    if (!scratch)
        pl_emit_fail(c->b, PLAIT_OUT_OF_MEMORY, "out of memory");
    else if (pl_failed(&scratch->env))
        pl_emit_fail(c->b, pl_status(&scratch->env), "in its gradient rule: %s",
                     scratch->env.error.message);
    else
        emit_gradient(c, scratch);
    pl_builder_discard(scratch);
}

/* A user's operator is taken to have its batch first, in whatever is not a weight. */
static int track_batch(const pl_site *s) {
    const pl_edge *edge = s->is_output ? s->node->outputs[s->index] : pl_input(s->node, s->index);
    bool leads = s->axis == 0 && pl_input_rank(s->node, 0) > 0 && !edge->initializer &&
                 pl_dim_same(edge->type.dims[0], pl_input(s->node, 0)->type.dims[0]);
    return leads && (s->is_output || s->index == 0 || s->rank > 1) ? 0 : PL_AXIS_LOST;
}

static const pl_axis_rule batch_first = {track_batch, PL_ALL_INPUTS};

static plait_status add_operator(pl_env *env, pl_model *model, const plait_operator *given) {
    size_t count = 0;
    while (model->user_ops && model->user_ops[count])
        count++;
    plait_operator *user = pl_arena_alloc(env, &model->arena, 1, sizeof *user);
    pl_op *op = pl_arena_alloc(env, &model->arena, 1, sizeof *op);
    const pl_op **ops = pl_arena_alloc(env, &model->arena, count + 2, sizeof(pl_op *));
    PL_TRY(pl_status(env));
    PL_TRY(pl_read_options(env, given, user, sizeof *user));
    if (!user->name || !user->domain || !*user->domain || !user->run || user->input_count < 1 ||
        user->output_count < 1)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "an operator needs a domain, a name, a kernel, an input and an output");
    *op = (pl_op){.name = pl_arena_string(env, &model->arena, user->name),
                  .domain = pl_arena_string(env, &model->arena, user->domain),
                  .axes = &batch_first,
                  .infer = infer,
                  .run = run,
                  .vjp = user->gradient ? vjp : NULL,
                  .no_gradient = user->gradient ? NULL : "it was registered without one",
                  .traits = user};
    ops[0] = op;
    for (size_t i = 0; i < count; i++)
        ops[i + 1] = model->user_ops[i];
    model->user_ops = ops;
    return pl_status(env);
}

plait_status plait_model_add_operator(const plait_model *model, const plait_operator *op,
                                      plait_model **out_model, plait_error *error) {
    pl_env env;
    pl_model *copy = NULL;
    if (pl_model_clone(&env, pl_begin_with_model(&env, model), &copy) == PLAIT_OK)
        add_operator(&env, copy, op);
    return pl_finish_model(&env, copy, out_model, error);
}
