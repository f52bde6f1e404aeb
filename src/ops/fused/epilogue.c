#include "ops/fused/epilogue.h"

#include <string.h>

void pl_epilogue_to_attrs(const pl_epilogue *e, pl_attr out_attrs[PL_EPILOGUE_ATTRS]) {
    out_attrs[0] = pl_string_attr("activation", pl_functions[e->activation.kind].name);
    out_attrs[1] = pl_float_attr("activation_alpha", e->activation.alpha);
    out_attrs[2] = pl_float_attr("activation_beta", e->activation.beta);
    out_attrs[3] = e->low != 0 ? pl_float_attr("low", e->low) : (pl_attr){0};
    out_attrs[4] = e->high != 0 ? pl_float_attr("high", e->high) : (pl_attr){0};
}

bool pl_has_epilogue(const pl_node *node) {
    return pl_attr_find(node, "activation") != NULL;
}

pl_epilogue pl_epilogue_from_attrs(const pl_node *node) {
    const char *name = pl_attr_string(node, "activation", NULL);
    if (!name) return (pl_epilogue){0};
    return (pl_epilogue){.activation = {pl_function_named(name, strlen(name)),
                                        pl_attr_float(node, "activation_alpha", 0),
                                        pl_attr_float(node, "activation_beta", 0)},
                         .low = pl_attr_float(node, "low", 0),
                         .high = pl_attr_float(node, "high", 0)};
}

static pl_rows term_of(pl_run *c, int input) {
    const pl_tensor *term = c->in[input], *y = c->out[0];
    if (!term) return (pl_rows){0};
    int64_t count = pl_tensor_count(term), width = y->dims[y->rank - 1];
    if (count == width) return (pl_rows){term->data, 0};
    if (count == pl_tensor_count(y)) return (pl_rows){term->data, width};
    if (count != 1) pl_run_fail(c, "input %d does not fit the result", input);
    float *row = count == 1 ? pl_run_scratch(c, (size_t)width, sizeof *row) : NULL;
    for (int64_t i = 0; row && i < width; i++)
        row[i] = *(const float *)term->data;
    return (pl_rows){row, 0};
}

plait_status pl_bind_epilogue(pl_run *c, int first, pl_epilogue *e) {
    e->bias = term_of(c, first + PL_EPILOGUE_BIAS).data;
    e->residual = term_of(c, first + PL_EPILOGUE_RESIDUAL);
    e->factor = term_of(c, first + PL_EPILOGUE_FACTOR);
    e->skip = term_of(c, first + PL_EPILOGUE_SKIP);
    e->clamp_mask = term_of(c, first + PL_EPILOGUE_CLAMP_MASK);
    return pl_status(c->env);
}
