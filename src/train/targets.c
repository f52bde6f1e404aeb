#include "train/targets.h"

const pl_node *pl_final_node(const pl_edge *edge, const char *op) {
    while (pl_node_is(edge->producer, "Identity"))
        edge = pl_input(edge->producer, 0);
    return pl_node_is(edge->producer, op) ? edge->producer : NULL;
}

bool pl_is_time_major(const pl_loss_site *site, const pl_edge *output) {
    const pl_type *type = &output->type;
    return pl_type_is_ranked(type) && type->rank >= 3 && pl_dim_same(type->dims[1], site->batch) &&
           !pl_dim_same(type->dims[0], site->batch);
}

pl_edge *pl_samples_first(const pl_loss_site *site, pl_edge *output) {
    if (pl_is_time_major(site, output)) output = pl_exchange_axes(site->b, output, 0, 1);
    return pl_widen(site->b, output);
}

static bool may_be_equal(pl_dim a, pl_dim b) {
    return !pl_dim_is_concrete(a) || !pl_dim_is_concrete(b) || a.n == b.n;
}

bool pl_sizes_agree(const pl_type *a, int skipped, const pl_type *b) {
    for (int i = 1, j = 1;; i++, j++) {
        while (i < a->rank && (i == skipped || pl_dim_is(a->dims[i], 1)))
            i++;
        while (j < b->rank && pl_dim_is(b->dims[j], 1))
            j++;
        if (i >= a->rank || j >= b->rank) {
            while (i < a->rank && (i == skipped || !pl_dim_is_concrete(a->dims[i])))
                i++;
            return i >= a->rank && j >= b->rank;
        }
        if (!may_be_equal(a->dims[i], b->dims[j])) return false;
    }
}

pl_edge *pl_refuse_target(const pl_loss_site *site, const pl_edge *output) {
    return pl_emit_fail(site->b, PLAIT_INVALID_DATA, "the target is %s, which does not suit %s",
                        pl_type_label(&site->example).text, pl_type_label(&output->type).text);
}

pl_edge *pl_target_like(const pl_loss_site *site, pl_edge *output) {
    if (pl_type_is_ranked(&output->type) && !pl_sizes_agree(&output->type, -1, &site->example))
        return pl_refuse_target(site, output);
    return pl_reshape_like(site->b, pl_cast_like(site->b, site->target, output), output);
}

pl_edge *pl_count_elements(pl_builder *b, pl_edge *x) {
    return pl_cast(b, pl_emit1(b, "Size", x), PLAIT_FLOAT64);
}

pl_edge *pl_count_true(pl_builder *b, pl_edge *flags) {
    return pl_reduce_all(b, "ReduceSum", pl_cast(b, flags, PLAIT_FLOAT64));
}

pl_edge *pl_is_counted(pl_builder *b, pl_edge *labels, int64_t ignored) {
    return pl_emit1(b, "Not", pl_emit2(b, "Equal", labels, pl_emit_int(b, ignored)));
}

pl_edge *pl_weigh_labels(pl_builder *b, pl_edge *labels, pl_edge *counted, pl_edge *class_weights) {
    if (!class_weights) return pl_count_true(b, counted);
    pl_edge *weights = pl_emit2(b, "Gather", pl_cast(b, class_weights, PLAIT_FLOAT64),
                                pl_masked(b, counted, labels));
    return pl_reduce_all(b, "ReduceSum", pl_masked(b, counted, weights));
}
