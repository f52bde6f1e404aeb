/* ToDevice and ToHost, which placement puts between the steps of the two sides. Each passes on what
 * is there already. */
#include "device/transfer.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"

static void infer_transfer(pl_infer *c) {
    c->out[0] = *c->in[0];
}

static plait_status run_to_device(pl_run *c) {
    PL_TRY(pl_run_take(c, 0, c->out_values[0]));
    return pl_send_value(c->queue, c->out_values[0]);
}

static plait_status run_to_host(pl_run *c) {
    PL_TRY(pl_run_take(c, 0, c->out_values[0]));
    return pl_run_fetch(c, c->out_values[0]);
}

#define TRANSFER                                                                                   \
    PL_FUSED_DOMAIN, .flags = PL_OP_MAKES_OUTPUTS | PL_OP_UNRANKED, .infer = infer_transfer,       \
                     .any_layout = PL_INPUT(0), PL_ON_DEVICE(0)

const pl_op pl_tensor_transfer_ops[] = {
    {"ToDevice", TRANSFER, .run = run_to_device},
    {"ToHost", TRANSFER, .run = run_to_host},
    {0},
};
