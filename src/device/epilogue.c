#include "device/epilogue.h"

#include "device/layout.h"
#include "device/transfer.h"

static int extent_of(pl_queue *queue, const pl_tensor *term, const pl_tensor *result) {
    int64_t count = term ? pl_tensor_count(term) : 1;
    if (count == 1) return PL_TERM_SCALAR;
    if (count == pl_size_back(result, 0)) return PL_TERM_ROW;
    if (count != pl_tensor_count(result))
        pl_fail(queue->env, PLAIT_INVALID_DATA, "%s does not fit the result",
                pl_tensor_label(term).text);
    return PL_TERM_WHOLE;
}

void pl_bind_device_epilogue(pl_queue *queue, const pl_device_epilogue *epilogue,
                             const pl_tensor *result, pl_bound_epilogue *out_bound) {
    const pl_device_epilogue e = epilogue ? *epilogue : (pl_device_epilogue){0};
    const pl_tensor *operands[] = {e.scale,
                                   e.terms[PL_EPILOGUE_BIAS],
                                   e.terms[PL_EPILOGUE_RESIDUAL],
                                   e.terms[PL_EPILOGUE_FACTOR],
                                   e.terms[PL_EPILOGUE_SKIP],
                                   e.terms[PL_EPILOGUE_CLAMP_MASK]};
    int extents[PL_COUNT(operands)];
    out_bound->activation = e.settings.activation.kind;
    out_bound->does_nothing = out_bound->activation == PL_FN_COPY;
    for (int i = 0; i < PL_COUNT(operands); i++) {
        out_bound->operands[i] = pl_dense_operand(queue, operands[i], PLAIT_FLOAT32);
        out_bound->does_nothing &= !operands[i];
        extents[i] = extent_of(queue, operands[i], result);
    }
    out_bound->parameters = (pl_epilogue_parameters){e.settings.activation.alpha,
                                                     e.settings.activation.beta,
                                                     e.settings.low,
                                                     e.settings.high,
                                                     extents[1],
                                                     extents[2],
                                                     extents[3],
                                                     extents[4],
                                                     extents[5]};
}

void pl_advance_device_epilogue(pl_bound_epilogue *bound, int64_t results) {
    const pl_epilogue_parameters *p = &bound->parameters;
    const int extents[] = {PL_TERM_ROW, p->bias, p->residual, p->factor, p->skip, p->clamp_mask};
    for (int i = 0; i < PL_COUNT(extents); i++)
        if (extents[i] == PL_TERM_WHOLE)
            bound->operands[i].data = (float *)bound->operands[i].data + results;
}
