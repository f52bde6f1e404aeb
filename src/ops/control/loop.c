/* Loop: (trip limit, condition, carried...) to (carried..., stacked...), through a body that takes
 * (iteration, condition, carried...) to (condition, carried..., items to stack...).
 *
 * The body's condition stops the loop even if the node is given none to start with. The standard
 * would ignore it then, but ONNX Runtime does not, and onnxscript writes `break` that way. */
#include "ops/control/gradient/rules.h"
#include "ops/control/subgraph.h"
#include "ops/core/axes.h"

enum { LIMIT, CONDITION, FIRST_CARRIED };

/* Inside the body the condition is always true. Exporters declare it as a scalar or as one element.
 */
static const bool truth = true;
static const pl_tensor true_of_rank[2] = {
    {PLAIT_BOOL, 0, (void *)&truth},
    {PLAIT_BOOL, 1, (void *)&truth, .dims = {1}, .strides = {1}},
};

static int declared_rank(const pl_graph *body, int input) {
    return body->inputs[input]->declared && body->inputs[input]->declared->rank == 1;
}

static int carried_count(int input_count) {
    return (int)pl_max(input_count - FIRST_CARRIED, 0);
}

static void type_counters(pl_infer *c, pl_graph *body) {
    pl_element *iteration = pl_arena_alloc(c->env, c->arena, 1, sizeof *iteration);
    if (iteration) *iteration = (pl_element){pl_dim_unknown(c->algebra), 1};
    body->inputs[0]->type = pl_type_tensor(PLAIT_INT64, declared_rank(body, 0), &(pl_dim){1});
    body->inputs[0]->type.contents = iteration;
    pl_type_of_tensor(&true_of_rank[declared_rank(body, 1)], &body->inputs[1]->type);
}

static void infer_loop(pl_infer *c) {
    pl_graph *body = pl_attr_graph(c->node, "body");
    int carried = carried_count(c->in_count);
    for (int i = 0; i < carried; i++)
        pl_infer_check(c, c->in[FIRST_CARRIED + i], "carried value %d has no initial value", i);
    if (!pl_infer_check(c, c->out_count >= carried, "it has fewer outputs than carried values") ||
        !pl_infer_arity(c, body, "body", FIRST_CARRIED + carried, 1 + c->out_count))
        return;
    type_counters(c, body);
    pl_dim limit = pl_dim_max(c->algebra, pl_infer_size(c, LIMIT, 1), pl_dim_of(0));
    pl_dim trips = pl_dim_mul(c->algebra, limit, pl_infer_size(c, CONDITION, 1));
    pl_loop_types loop = {body, trips,   c->in[LIMIT] != NULL,  FIRST_CARRIED,
                          1,    carried, c->in + FIRST_CARRIED, body->inputs[0]};
    pl_infer_loop(c, &loop);
    if (!pl_loop_is_exact(&loop))
        trips = c->in[LIMIT] ? pl_dim_unknown_up_to(c->algebra, limit) : pl_dim_unknown(c->algebra);
    for (int i = carried; i < c->out_count; i++)
        pl_infer_stacked(c, i, &pl_graph_output(body, 1 + i)->type, trips, 0);
}

static plait_status read_scalar(pl_run *c, const pl_value *value, const char *what, int64_t *out) {
    if (value->kind != PLAIT_TENSOR || pl_tensor_count(&value->tensor) != 1)
        return pl_run_fail(c, "the %s must have exactly one element", what);
    *out = pl_tensor_int(&value->tensor, 0);
    return PLAIT_OK;
}

typedef struct loop_state {
    int carried, stacked;
    pl_value *arguments, *results, *lists;
} loop_state;

static plait_status iterate(pl_run *c, const loop_state *s, int64_t iteration, int64_t *goes_on) {
    const pl_graph *body = pl_node_subgraph(c->node, 0);
    pl_tensor counter = {PLAIT_INT64, declared_rank(body, 0), &iteration, .dims = {1}};
    s->arguments[0].kind = PLAIT_TENSOR;
    PL_TRY(pl_tensor_clone(c->env, c->workspace, &counter, &s->arguments[0].tensor));
    s->arguments[1] = pl_value_of(true_of_rank[declared_rank(body, 1)]);
    PL_TRY(c->run_subgraph(c, 0, s->arguments, s->results));
    PL_TRY(pl_run_fetch(c, &s->results[0]));
    PL_TRY(read_scalar(c, &s->results[0], "condition", goes_on));
    pl_value_release(&s->results[0]);
    for (int i = 0; i < s->carried; i++)
        pl_value_move(&s->arguments[FIRST_CARRIED + i], &s->results[1 + i]);
    for (int i = 0; i < s->stacked; i++)
        PL_TRY(pl_list_insert(c->env, &s->lists[i], s->lists[i].count,
                              &s->results[1 + s->carried + i]));
    return PLAIT_OK;
}

static plait_status run_trips(pl_run *c, const loop_state *s) {
    int64_t limit = INT64_MAX, goes_on = 1;
    if (c->in[LIMIT]) PL_TRY(read_scalar(c, c->in_values[LIMIT], "trip count", &limit));
    if (c->in[CONDITION]) PL_TRY(read_scalar(c, c->in_values[CONDITION], "condition", &goes_on));
    for (int i = 0; i < s->carried; i++)
        PL_TRY(pl_run_take(c, FIRST_CARRIED + i, &s->arguments[FIRST_CARRIED + i]));
    for (int i = 0; i < s->stacked; i++)
        s->lists[i].kind = PLAIT_LIST;
    for (int64_t iteration = 0; iteration < limit && goes_on; iteration++)
        PL_TRY(iterate(c, s, iteration, &goes_on));
    for (int i = 0; i < s->carried; i++)
        pl_value_move(c->out_values[i], &s->arguments[FIRST_CARRIED + i]);
    for (int i = 0; i < s->stacked; i++)
        PL_TRY(pl_run_join(c, s->carried + i, &s->lists[i], 0, true));
    return PLAIT_OK;
}

static plait_status run_loop(pl_run *c) {
    int carried = carried_count(c->in_count), stacked = c->out_count - carried;
    int arguments = FIRST_CARRIED + carried, results = 1 + c->out_count;
    pl_value *values = pl_run_values(c, arguments + results + stacked);
    if (values)
        run_trips(c, &(loop_state){carried, stacked, values, values + arguments,
                                   values + arguments + results});
    pl_release_values(values, arguments + results + stacked);
    return pl_status(c->env);
}

const pl_op pl_control_loop_ops[] = {
    {"Loop", .flags = PL_OP_MAKES_OUTPUTS | PL_OP_UNRANKED, .infer = infer_loop, .run = run_loop,
     PL_ON_DEVICE(PL_INPUT(LIMIT) | PL_INPUT(CONDITION)), .any_layout = PL_ALL_INPUTS,
     .vjp = pl_vjp_loop, .axes = &pl_axes_lost},
    {0},
};
