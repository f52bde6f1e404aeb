/* Activation(X): one pass in place of the several nodes that spelt the function out. */
#include "ops/fused/activation.h"

#include "ops/core/infer.h"
#include "ops/core/run.h"

enum { CHUNK = 256 };

pl_activation pl_activation_from_attrs(const pl_node *node) {
    return (pl_activation){(pl_activation_kind)pl_attr_int(node, "activation", PL_ACTIVATION_NONE),
                           pl_attr_float(node, "activation_alpha", 0),
                           pl_attr_float(node, "activation_beta", 0)};
}

static void activate_chunks(void *user, int64_t begin, int64_t end, int worker) {
    const pl_run *c = user;
    pl_activation activation = pl_activation_from_attrs(c->node);
    int64_t start = begin * CHUNK, count = pl_min(end * CHUNK, pl_tensor_count(c->out[0])) - start;
    c->kernels->activation->apply(&activation, (float *)c->out[0]->data + start,
                                  (const float *)c->in[0]->data + start, 1, 0, count);
}

static plait_status run_activation(pl_run *c) {
    pl_parallel(c->threads, pl_ceil_div(pl_tensor_count(c->out[0]), CHUNK), CHUNK, activate_chunks,
                c);
    return PLAIT_OK;
}

const pl_op pl_fused_activation_ops[] = {
    {"Activation", PL_FUSED_DOMAIN, .flags = PL_OP_ELEMENTWISE, .infer = pl_infer_same_shape,
     .run = run_activation, .computes_in = PL_F32, .overwrites = PL_INPUT(0)},
    {0},
};
