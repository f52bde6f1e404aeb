#include "device/heads.h"

#include "device/kernels/head_parameters.h"
#include "device/layout.h"
#include "device/sources.h"
#include "device/transfer.h"

static void write_source(pl_text *text, const void *key) {
    static const char parameters[] = {
#include "head_parameters_text.inc"
    };
    static const char kernels[] = {
#include "heads_text.inc"
    };
    pl_text_printf(text, "%s%s", parameters, kernels);
}

static const pl_kernel_source source = {"heads", {"turn_heads"}, write_source};

static pl_head_strides strides_of(const pl_tensor *heads) {
    const int64_t *s = heads->strides;
    return (pl_head_strides){pl_format_of(heads->dtype), (int)s[0], (int)s[1], (int)s[2],
                             (int)s[3]};
}

static pl_head_part describe(const pl_head_turning *t, int index, const pl_tensor *from) {
    bool turns = index < PL_COUNT(t->norms);
    return (pl_head_part){(int)pl_tensor_count(from),
                          pl_divisor_of(from->dims[3]),
                          pl_divisor_of(from->dims[1]),
                          pl_divisor_of(from->dims[2]),
                          strides_of(from),
                          strides_of(&t->to[index]),
                          turns && t->cos ? (int)t->cos->dims[1] : 0,
                          turns ? t->epsilons[index] : 0};
}

static pl_tensor weights_of(pl_queue *queue, const pl_head_turning *t, int index) {
    if (!t->norms[index]) return (pl_tensor){0};
    pl_tensor row = pl_tensor_broadcast(t->norms[index], 1, &t->from[index].dims[3]);
    return pl_dense_operand(queue, &row, PLAIT_FLOAT32);
}

static pl_tensor list_of(pl_queue *queue, const int64_t *numbers, int64_t count) {
    return pl_queue_operand(
        queue, &(pl_tensor){PLAIT_INT64, 1, (void *)numbers, .dims = {count}, .strides = {1}});
}

void pl_device_turn_heads(pl_queue *queue, const pl_head_turning *t) {
    const int64_t *n = t->from->dims;
    plait_dtype of_tables = t->cos ? t->cos->dtype : PLAIT_FLOAT32;
    pl_tensor from[3];
    int64_t most = 0;
    for (int i = 0; i < PL_COUNT(from); i++) {
        from[i] = pl_queue_operand(queue, &t->from[i]);
        most = pl_max(most, pl_tensor_count(&from[i]));
    }
    pl_tensor q_norm = weights_of(queue, t, 0), k_norm = weights_of(queue, t, 1);
    pl_tensor cos = pl_dense_operand(queue, t->cos, of_tables);
    pl_tensor sin = pl_dense_operand(queue, t->sin, of_tables);
    pl_tensor rows = list_of(queue, t->table_rows, n[0] * n[2]);
    pl_tensor starts = list_of(queue, t->starts, n[0]);
    pl_head_parameters p = {describe(t, 0, &from[0]), describe(t, 1, &from[1]),
                            describe(t, 2, &from[2]), t->is_interleaved, pl_format_of(of_tables)};
    pl_queue_launch(queue, &(pl_kernel_call){pl_queue_module(queue, &source, "", 0),
                                             .groups = {pl_groups_for(most, 1), PL_COUNT(from)},
                                             PL_ARGUMENTS(p, &from[0], &from[1], &from[2],
                                                          &t->to[0], &t->to[1], &t->to[2], &q_norm,
                                                          &k_norm, &cos, &sin, &rows, &starts)});
}
