#include "ops/math/recurrence.h"
#include "ops/core/formula.h"

#include <float.h>

enum { MOST_SCANNED = 3 };

/* A Scan of `body` whose `in` and `out` start with `states` states, and go on with the tensors that
 * are read and written along `axis`. */
static void emit_scan(pl_builder *b, pl_builder *body, int axis, bool reverse, int states,
                      pl_edges in, int out_count, pl_edge **out) {
    int64_t axes[MOST_SCANNED] = {axis, axis, axis};
    int64_t directions[MOST_SCANNED] = {reverse, reverse, reverse};
    int read = in.count - states, written = out_count - states;
    pl_emit_node(b, "Scan", in,
                 PL_ATTRS(pl_graph_attr("body", &body->graph), pl_int_attr("num_scan_inputs", read),
                          pl_ints_attr("scan_input_axes", axes, read),
                          pl_ints_attr("scan_input_directions", directions, read),
                          pl_ints_attr("scan_output_axes", axes, written),
                          pl_ints_attr("scan_output_directions", directions, written)),
                 out_count, out);
}

/* A value with the type and shape of one position of `x` along `axis`. */
static pl_edge *cross_section(pl_builder *b, pl_edge *x, int axis) {
    return pl_reduce(b, "ReduceSum", x, PL_INTS(axis), false);
}

pl_edge *pl_emit_recurrence(pl_builder *b, double start, pl_edge *terms, pl_edge *factors, int axis,
                            bool reverse) {
    pl_edge *across = cross_section(b, factors, axis), *first = pl_full_like(b, across, start);
    pl_builder body = pl_begin_subgraph(b, "recurrence");
    pl_edge *state = pl_add_parameter(&body, &across->type);
    pl_edge *factor = pl_add_parameter(&body, &across->type);
    pl_edge *sum = terms ? pl_add(&body, state, pl_add_parameter(&body, &across->type)) : state;
    pl_add_result(&body, pl_mul(&body, sum, factor));
    pl_add_result(&body, pl_emit1(&body, "Identity", state));

    pl_edge *in[] = {first, factors, terms}, *out[2];
    emit_scan(b, &body, axis, reverse, 1, (pl_edges){in, terms ? 3 : 2}, 2, out);
    return out[1];
}

/* From the greatest element, the total and an element, to the first two again and the step. */
static void emit_softmax_step(pl_builder *body, const pl_type *type) {
    pl_edge *old_peak = pl_add_parameter(body, type), *old_total = pl_add_parameter(body, type);
    pl_edge *x = pl_add_parameter(body, type), *peak = pl_emit2(body, "Max", old_peak, x);
    pl_edge *power = pl_emit1(body, "Exp", pl_sub(body, x, peak));
    pl_edge *decay = pl_emit1(body, "Exp", pl_sub(body, old_peak, peak));
    pl_edge *total = pl_add(body, pl_mul(body, old_total, decay), power);
    pl_edge *results[] = {peak, total, power, decay, pl_emit1(body, "Identity", total)};
    for (int i = 0; i < PL_COUNT(results); i++)
        pl_add_result(body, results[i]);
}

/* The greatest element is held within the finite numbers, so that no difference is NaN. */
pl_running_softmax pl_emit_running_softmax(pl_builder *b, pl_edge *x, int axis) {
    double largest = x->type.dtype == PLAIT_FLOAT64 ? DBL_MAX : FLT_MAX;
    x = pl_emit2(b, "Min", x, pl_scalar_like(b, x, largest));
    pl_edge *across = cross_section(b, x, axis), *out[5];
    pl_edge *peak = pl_full_like(b, across, -largest), *total = pl_full_like(b, across, 0);
    pl_builder body = pl_begin_subgraph(b, "running_softmax");
    emit_softmax_step(&body, &across->type);
    emit_scan(b, &body, axis, false, 2, PL_EDGES(peak, total, x), PL_COUNT(out), out);
    return (pl_running_softmax){out[2], out[3], out[4]};
}
