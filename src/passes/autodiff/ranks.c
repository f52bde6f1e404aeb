#include "passes/autodiff/ranks.h"

#include "base/memory.h"
#include "passes/autodiff/derive.h"
#include "shape/symbols.h"

enum { HIGHEST_RANK = 6 };

typedef struct cases {
    const pl_node *node;
    pl_values in;
    pl_value **out; /* Room for the node's outputs. */
    int unranked;
    int ranks[HIGHEST_RANK + 1], count;
} cases;

int pl_unranked_input(const pl_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        const pl_value *input = pl_input(node, i);
        if (input && input->type.kind == PL_TYPE_TENSOR && input->type.rank < 0) return i;
    }
    return -1;
}

/* Emits the node for an input of this rank. Any other fails when it runs. */
static void emit_at_rank(pl_builder *b, cases *c, int rank) {
    const pl_node *node = c->node;
    pl_symbols *symbols = b->algebra.symbols;
    int conditions = pl_failed(b->env) ? 0 : pl_condition_count(symbols);
    pl_value *x = c->in.items[c->unranked];
    pl_value *shape = pl_reshape(b, pl_shape_of(b, x), pl_emit_ints(b, PL_INTS(rank)));
    pl_label op = {""};
    pl_label_printf(&op, "%s%s%s", node->domain, *node->domain ? ":" : "", node->op_type);
    c->in.items[c->unranked] = pl_reshape(b, x, shape);
    pl_emit_node(b, op.text, c->in, pl_attrs_of(node), node->output_count, c->out);
    c->in.items[c->unranked] = x;
    if (!pl_failed(b->env)) pl_conditions_rewind(symbols, conditions);
}

static void find_ranks(pl_builder *b, cases *c, pl_value *const *out_grad) {
    int conditions = pl_condition_count(b->algebra.symbols);
    for (int rank = 0; rank <= HIGHEST_RANK; rank++) {
        pl_builder trial = pl_begin_subgraph(b, "trial");
        if (!trial.graph) return;
        emit_at_rank(&trial, c, rank);
        bool possible = !pl_failed(b->env);
        for (int i = 0; i < c->node->output_count; i++)
            possible = possible && !pl_gradient_clashes(out_grad[i], c->out[i]);
        if (possible) c->ranks[c->count++] = rank;
        pl_error_recover(b->env);
        pl_graph_remove_dead(trial.graph);
        pl_conditions_rewind(b->algebra.symbols, conditions);
    }
}

static void add_results(pl_builder *branch, const cases *c) {
    for (int i = 0; i < c->node->output_count; i++)
        pl_add_result(branch, c->out[i]);
}

static void emit_cases(pl_builder *b, cases *c, pl_value *actual_rank, int first) {
    if (first == c->count - 1) {
        emit_at_rank(b, c, c->ranks[first]);
        return;
    }
    pl_value *matches = pl_emit2(b, "Equal", actual_rank, pl_emit_int(b, c->ranks[first]));
    pl_builder then = pl_begin_subgraph(b, "this_rank"), others = pl_begin_subgraph(b, "others");
    emit_at_rank(&then, c, c->ranks[first]);
    add_results(&then, c);
    emit_cases(&others, c, actual_rank, first + 1);
    add_results(&others, c);
    pl_emit_node(b, "If", PL_VALUES(matches),
                 PL_ATTRS(pl_graph_attr("then_branch", &then.graph),
                          pl_graph_attr("else_branch", &others.graph)),
                 c->node->output_count, c->out);
}

static void differentiate_cases(pl_vjp *v, cases *c, pl_value **wrt) {
    pl_builder *b = v->b;
    int first_node = b->graph->model->node_count;
    for (int i = 0; i < c->in.count; i++) {
        /* Each wanted input gets a value of its own, in case two are the same. */
        if (v->wanted[i]) wrt[i] = pl_emit1(b, "Identity", v->in[i]);
        c->in.items[i] = v->wanted[i] ? wrt[i] : v->in[i];
    }
    if (!pl_failed(b->env)) find_ranks(b, c, v->out_grad);
    if (c->count == 0) pl_rank_of(b, v->in[c->unranked]);
    if (pl_failed(b->env)) return;
    emit_cases(b, c, pl_emit1(b, "Size", pl_shape_of(b, v->in[c->unranked])), 0);
    if (!pl_failed(b->env))
        pl_pull_back(b, first_node, (pl_values){c->out, c->node->output_count}, v->out_grad,
                     (pl_values){wrt, c->in.count}, v->in_grad);
}

void pl_vjp_by_rank(pl_vjp *c) {
    const pl_node *node = c->node;
    size_t inputs = (size_t)node->input_count;
    pl_value **slots =
        pl_alloc_zeroed(c->b->env, 2 * inputs + (size_t)node->output_count, sizeof(pl_value *));
    if (!slots) return;
    cases all = {node, {slots, node->input_count}, slots + 2 * inputs, pl_unranked_input(node)};
    differentiate_cases(c, &all, slots + inputs);
    pl_free(slots);
}
