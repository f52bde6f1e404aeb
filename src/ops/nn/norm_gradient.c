/* The gradient of the layer norms. With z the standardised x, r its inverse deviation, and h the
 * gradient of z:
 *
 *   dx = r (h - mean(h) - z mean(h z))
 *
 * The private operator NormGradient(X, scale, dY) gives dx and, optionally, dY z, which sums to the
 * gradient of the scale. It has the norm's `axis` and `epsilon`, and `centre`. */
#include "kernels/normalize.h"
#include "ops/core/infer.h"
#include "ops/nn/layer_norm.h"
#include "ops/on_device/forms.h"

enum { X, SCALE, DY, INPUTS };

static bool centres(const pl_node *node) {
    return pl_attr_int(node, "centre", 0) != 0;
}

static void infer_gradient(pl_infer *c) {
    const pl_type *x = c->in[X];
    pl_infer_axis(c, pl_attr_int(c->node, "axis", -1), x->rank);
    pl_infer_broadcasts_to(c, SCALE, x->rank, x->dims);
    pl_infer_shape_is(c, DY, x->rank, x->dims);
    pl_infer_like(c, 0, X);
    pl_infer_like(c, 1, X);
}

typedef struct rows {
    const pl_run *run;
    pl_norm_operand in[INPUTS];
    int64_t count; /* Of elements in a row. */
    float epsilon;
    bool centre;
} rows;

static void pull_back_rows(void *user, int64_t begin, int64_t end, int worker) {
    const rows *r = user;
    float *dx = r->run->out[0]->data, *dscale = r->run->out[1] ? r->run->out[1]->data : NULL;
    for (int64_t row = begin; row < end; row++)
        r->run->kernels->normalize->pull_back(
            dx + row * r->count, dscale ? dscale + row * r->count : NULL,
            pl_norm_row(&r->in[X], row), pl_norm_row(&r->in[DY], row), r->count, r->centre,
            r->epsilon, pl_norm_row(&r->in[SCALE], row));
}

static plait_status run_gradient(pl_run *c) {
    const pl_tensor *dx = c->out[0];
    int axis = pl_axis(pl_attr_int(c->node, "axis", -1), dx->rank);
    rows r = {c, .count = pl_product(dx->dims, axis, dx->rank), .epsilon = pl_norm_epsilon(c->node),
              .centre = centres(c->node)};
    for (int i = 0; i < INPUTS && !pl_failed(c->env); i++)
        pl_norm_operand_of(c, c->in[i], axis, &r.in[i]);
    if (!pl_failed(c->env))
        pl_parallel(c->threads, pl_product(dx->dims, 0, axis), 0.8 * (double)r.count + 120,
                    pull_back_rows, &r);
    for (int i = 0; i < INPUTS; i++)
        pl_tensor_release(&r.in[i].tensor);
    return pl_status(c->env);
}

pl_edge *pl_pull_back_standardised(pl_builder *b, const pl_standardised *s, pl_edge *dz,
                                   bool centre) {
    pl_edge *dx = pl_sub(b, dz, pl_mul(b, s->z, pl_norm_mean(b, s, pl_mul(b, dz, s->z))));
    if (centre) dx = pl_sub(b, dx, pl_norm_mean(b, s, dz));
    return pl_mul(b, dx, s->inverse_deviation);
}

/* Sets the operator's outputs from `in`, which are all of one type. */
static void write_out(pl_builder *b, const pl_node *node, bool centre, pl_edge *const *in,
                      pl_edge **out) {
    pl_standardised s = pl_standardise(b, node, in[X], centre);
    out[0] = pl_pull_back_standardised(b, &s, pl_mul(b, in[DY], in[SCALE]), centre);
    out[1] = pl_mul(b, in[DY], s.z);
}

static void expand_gradient(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *in[] = {pl_input(node, X), pl_input(node, SCALE), pl_input(node, DY)};
    write_out(b, node, centres(node), in, out);
}

/* The kernel is for float32, so float64 gets the formula. */
static void emit_gradient(pl_vjp *c, pl_edge **in, pl_edge **out) {
    bool centre = c->node->op->variant == PL_CENTRED;
    if (in[X]->type.dtype != PLAIT_FLOAT32 || !pl_type_is_ranked(&in[X]->type)) {
        write_out(c->b, c->node, centre, in, out);
        return;
    }
    pl_emit_node(c->b, PL_FUSED_DOMAIN ":NormGradient", (pl_edges){in, INPUTS},
                 PL_ATTRS(pl_attr_of(c->node, "axis"), pl_attr_of(c->node, "epsilon"),
                          pl_int_attr("centre", centre)),
                 c->wanted[SCALE] ? 2 : 1, out);
}

/* Over n elements, the norm's outputs of mean and r add g_mean / n and -g_r r^2 z / n. */
static pl_edge *add_statistics(pl_vjp *c, pl_edge *x, pl_edge *dx) {
    pl_builder *b = c->b;
    if (!c->out_grad[1] && !c->out_grad[2]) return dx;
    pl_standardised s = pl_standardise(b, c->node, x, true);
    pl_edge *n =
        pl_reduce(b, "ReduceSum", pl_full_like(b, x, 1), (pl_ints){s.axes, s.axis_count}, true);
    if (c->out_grad[1]) dx = pl_add(b, dx, pl_div(b, pl_cast_like(b, c->out_grad[1], x), n));
    if (!c->out_grad[2]) return dx;
    pl_edge *share = pl_div(b, pl_cast_like(b, c->out_grad[2], x), n);
    pl_edge *square = pl_mul(b, s.inverse_deviation, s.inverse_deviation);
    return pl_sub(b, dx, pl_mul(b, s.z, pl_mul(b, share, square)));
}

void pl_vjp_norm(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *x = pl_widen(b, c->in[0]), *scale = c->in[1], *bias = c->in[2], *out[2];
    pl_edge *dy = c->out_grad[0] ? pl_cast_like(b, c->out_grad[0], x) : pl_full_like(b, x, 0);
    if (c->wanted[2]) c->in_grad[2] = pl_cast_like(b, pl_unbroadcast(b, dy, bias), bias);
    if (!c->wanted[0] && !c->wanted[1]) return;
    emit_gradient(c, (pl_edge *[]){x, pl_cast_like(b, scale, x), dy}, out);
    if (c->wanted[1]) c->in_grad[1] = pl_cast_like(b, pl_unbroadcast(b, out[1], scale), scale);
    if (c->wanted[0]) c->in_grad[0] = pl_cast_like(b, add_statistics(c, x, out[0]), c->in[0]);
}

const pl_op pl_nn_norm_gradient_ops[] = {
    {"NormGradient", PL_FUSED_DOMAIN, .expand = expand_gradient, .infer = infer_gradient,
     .run = run_gradient, .device = &pl_norm_gradient_on_device, .overwrites = PL_INPUT(DY)},
    {0},
};
