#include "device/image_norm.h"

#include "device/layout.h"
#include "device/reduce.h"
#include "device/sources.h"

static void write_source(pl_text *text, const void *activation) {
    static const char kernels[] = {
#include "image_norm_text.inc"
    };
    pl_write_lines(text, PLAIT_FLOAT32);
    pl_write_epilogue(text, *(const pl_function_kind *)activation);
    pl_text_printf(text, "%s", kernels);
}

enum { MEASURE_PIECES, JOIN_MOMENTS, NORMALISE, SUM_PIECES, JOIN_SUMS, PULL_BACK };
static const pl_kernel_source source = {
    "image norm",
    {"measure_pieces", "join_moments", "normalise", "sum_pieces", "join_sums", "pull_back"},
    write_source};

static pl_image_norm_parameters describe(const pl_queue *queue, const pl_device_image_norm *n) {
    int64_t group_channels = n->channels / pl_max(n->groups, 1);
    pl_image_norm_parameters p = {pl_lines_of(queue->device, n->sets, n->pixels, n->channels),
                                  .pixels = pl_divisor_of(n->pixels),
                                  .channels = pl_divisor_of(n->channels),
                                  .group_channels = pl_divisor_of(group_channels),
                                  .count = (int)pl_tensor_count(n->x),
                                  .epsilon = n->epsilon};
    pl_cut_lines(queue->device, &p.lines);
    p.groups = pl_lines_of(queue->device, n->sets * n->groups, p.lines.pieces * group_channels, 1);
    return p;
}

/* The call has its entry and its arguments. */
static void launch(pl_queue *queue, pl_function_kind activation, pl_kernel_call call) {
    const pl_image_norm_parameters *p = call.parameters;
    bool has_pieces = call.entry == MEASURE_PIECES || call.entry == SUM_PIECES;
    bool has_groups = call.entry == JOIN_MOMENTS || call.entry == JOIN_SUMS;
    call.module = pl_queue_module(queue, &source, &activation, sizeof activation);
    call.groups[0] = has_pieces   ? pl_groups_of_lines(&p->lines)
                     : has_groups ? pl_groups_of_lines(&p->groups)
                                  : pl_groups_for(p->count, 1);
    call.groups[1] = has_pieces ? p->lines.pieces : 1;
    pl_queue_launch(queue, &call);
}

static pl_tensor per_set(pl_queue *queue, const pl_device_image_norm *n, int64_t rows) {
    return pl_queue_scratch(queue, PLAIT_FLOAT32, 3, (int64_t[]){n->sets, rows, n->channels});
}

void pl_device_measure_image(pl_queue *queue, const pl_device_image_norm *n) {
    pl_image_norm_parameters p = describe(queue, n);
    pl_tensor x = pl_queue_operand(queue, n->x);
    pl_tensor means = per_set(queue, n, p.lines.pieces),
              squares = per_set(queue, n, p.lines.pieces);
    launch(queue, PL_FN_COPY,
           (pl_kernel_call){NULL, MEASURE_PIECES, {0}, PL_ARGUMENTS(p, &means, &squares, &x)});
    launch(
        queue, PL_FN_COPY,
        (pl_kernel_call){NULL, JOIN_MOMENTS, {0}, PL_ARGUMENTS(p, &means, &squares, n->moments)});
}

void pl_device_normalise_image(pl_queue *queue, const pl_device_image_norm *n,
                               const pl_device_epilogue *epilogue, const pl_tensor *y) {
    pl_image_norm_parameters p = describe(queue, n);
    pl_tensor x = pl_queue_operand(queue, n->x), moments = pl_queue_operand(queue, n->moments);
    pl_bound_epilogue bound;
    pl_bind_device_epilogue(queue, epilogue, y, &bound);
    p.epilogue = bound.parameters;
    launch(
        queue, bound.activation,
        (pl_kernel_call){NULL, NORMALISE, {0}, PL_ARGUMENTS(p, PL_TERMS(&bound), y, &x, &moments)});
}

void pl_device_pull_back_image(pl_queue *queue, const pl_device_image_norm *n,
                               const pl_device_image_gradient *g) {
    pl_function_kind gate = g->gate.kind;
    pl_image_norm_parameters p = describe(queue, n);
    p.gate = gate == PL_FN_COPY         ? PL_GATE_NONE
             : gate == PL_FN_CLAMP_MASK ? PL_GATE_MASK
                                        : PL_GATE_SLOPE;
    p.epilogue = (pl_epilogue_parameters){g->gate.alpha, g->gate.beta};
    pl_tensor x = pl_queue_operand(queue, n->x), moments = pl_queue_operand(queue, n->moments);
    pl_tensor scale = pl_queue_operand(queue, g->scale), bias = pl_queue_operand(queue, g->bias);
    pl_tensor dy = pl_queue_operand(queue, g->dy), means = per_set(queue, n, 2);
    pl_tensor sums = per_set(queue, n, p.lines.pieces), along = per_set(queue, n, p.lines.pieces);
    launch(queue, gate,
           (pl_kernel_call){NULL,
                            SUM_PIECES,
                            {0},
                            PL_ARGUMENTS(p, &x, &moments, &scale, &bias, &dy, &sums, &along)});
    launch(queue, gate,
           (pl_kernel_call){NULL, JOIN_SUMS, {0}, PL_ARGUMENTS(p, &sums, &along, &means, &scale)});
    launch(queue, gate,
           (pl_kernel_call){NULL,
                            PULL_BACK,
                            {0},
                            PL_ARGUMENTS(p, &x, &moments, &scale, &bias, &dy, &means, g->dx)});
    pl_along pieces = {1, n->sets * p.lines.pieces, n->channels};
    if (g->dscale) pl_device_fold(queue, PL_REDUCE_SUM, pieces, g->dscale, &along);
    if (g->dbias) pl_device_fold(queue, PL_REDUCE_SUM, pieces, g->dbias, &sums);
}
