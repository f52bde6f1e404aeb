#include "device/sources.h"

#include "device/driver.h"

static const char prelude[] = {
#include "prelude_text.inc"
};
static const char parameters[] = {
#include "parameters_text.inc"
};
static const char halves[] = {
#include "halves_text.inc"
};
static const char real_helpers[] = {
#include "real_helpers_text.inc"
};
static const char epilogue[] = {
#include "epilogue_text.inc"
};
static const char lines[] = {
#include "lines_text.inc"
};

void pl_write_prelude(pl_text *text) {
    pl_text_printf(text, "#define OPERANDS_0\n");
    for (int i = 0; i < PL_MOST_OPERANDS; i++)
        pl_text_printf(text, "#define OPERANDS_%d OPERANDS_%d DECLARE_OPERAND(%d)\n", i + 1, i, i);
    pl_text_printf(text, "%s%s%s", parameters, prelude, halves);
}

const char *pl_device_type_name(plait_dtype dtype) {
    static const char *const integers[2][4] = {{"uchar", "ushort", "uint", "ulong"},
                                               {"signed char", "short", "int", "long"}};
    if (dtype == PLAIT_FLOAT32) return "float";
    if (dtype == PLAIT_FLOAT64) return "double";
    return integers[pl_dtype_in(dtype, PL_SIGNED)][__builtin_ctzll(pl_dtype_size(dtype))];
}

void pl_write_real_helpers(pl_text *text, plait_dtype real) {
    pl_text_printf(text, "typedef %s real;\ntypedef real wide;\n%s", pl_device_type_name(real),
                   real_helpers);
}

void pl_write_formula(pl_text *text, const char *name, pl_function_kind kind) {
    static const char *const formulas[] = {
#define PL_FUNCTION(kind, name, inputs, domain, cost, formula) #formula,
#include "kernels/functions.inc"
#undef PL_FUNCTION
    };
    pl_text_printf(text,
                   "FUNCTION real %s(real x, real y, real z, real alpha, real beta) {\n"
                   "return %s;\n}\n",
                   name, formulas[kind]);
}

void pl_write_epilogue(pl_text *text, pl_function_kind activation) {
    pl_write_real_helpers(text, PLAIT_FLOAT32);
    pl_write_formula(text, "activation", activation);
    pl_text_printf(text, "%s", epilogue);
}

void pl_write_lines(pl_text *text, plait_dtype dtype) {
    pl_text_printf(text, "typedef %s number;\n%s", pl_device_type_name(dtype), lines);
}
