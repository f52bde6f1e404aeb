/* Value number N of the program is the variable vN. */
#include "device/map_source.h"

#include "device/sources.h"

#include <inttypes.h>
#include <string.h>

static const char integer_helpers[] = {
#include "integer_helpers_text.inc"
};
static const char map_helpers[] = {
#include "map_text.inc"
};

/* Formulas in x, y and z, as in kernels/integer_functions.inc. */
static const char *const integer_formulas[PL_FUNCTION_COUNT] = {
#define PL_INTEGER_FUNCTION(kind, Result, formula) [PL_FN_##kind] = #formula,
#include "kernels/integer_functions.inc"
#undef PL_INTEGER_FUNCTION
    [PL_FN_ADD] = "x + y",     [PL_FN_SUB] = "x - y",     [PL_FN_MUL] = "x * y",
    [PL_FN_BIT_NOT] = "~x",    [PL_FN_BIT_AND] = "x & y", [PL_FN_BIT_OR] = "x | y",
    [PL_FN_BIT_XOR] = "x ^ y", [PL_FN_NOT] = "!x",        [PL_FN_AND] = "x && y",
    [PL_FN_OR] = "x || y",     [PL_FN_XOR] = "!x != !y",
};

static plait_dtype type_of(const pl_map_key *key, int value) {
    return value < key->input_count ? key->input_types[value]
                                    : key->steps[value - key->input_count].dtype;
}

static int operand_count(const pl_map_step *step) {
    return pl_functions[step->kind].inputs;
}

static plait_dtype working_type(const pl_map_key *key, const pl_map_step *step) {
    return type_of(key, step->operands[operand_count(step) - 1]);
}

/* Functions */

static void write_functions(pl_text *text, const pl_map_key *key) {
    plait_dtype real = PLAIT_FLOAT32;
    for (int value = 0; value < key->input_count + key->step_count; value++)
        if (type_of(key, value) == PLAIT_FLOAT64) real = PLAIT_FLOAT64;
    pl_write_real_helpers(text, real);
    pl_text_printf(text, "%s%s", integer_helpers, map_helpers);
    for (int i = 0; i < key->step_count; i++) {
        const pl_map_step *step = &key->steps[i];
        const char *formula = integer_formulas[step->kind];
        pl_label name = {""};
        pl_label_printf(&name, "step%d", i);
        if (step->kind == PL_FN_COPY || step->kind == PL_FN_WHERE) continue;
        if (pl_dtype_is_float(working_type(key, step)))
            pl_write_formula(text, name.text, step->kind);
        else
            pl_text_printf(text,
                           "FUNCTION ulong %s(ulong x, ulong y, ulong z, ulong sign) {\n"
                           "return %s;\n}\n",
                           name.text, formula ? formula : "x");
    }
}

/* Steps */

static void write_conversion(pl_text *text, int value, plait_dtype from, plait_dtype to) {
    const char *read = from == to               ? ""
                       : from == PLAIT_FLOAT16  ? "from_float16"
                       : from == PLAIT_BFLOAT16 ? "from_bfloat16"
                       : from == PLAIT_BOOL     ? "0 != "
                                                : "";
    bool truncates = pl_dtype_is_float(from) && pl_dtype_is_integer(to);
    const char *convert = from == to             ? ""
                          : to == PLAIT_FLOAT16  ? "to_float16"
                          : to == PLAIT_BFLOAT16 ? "to_bfloat16"
                          : to == PLAIT_BOOL     ? "0 != "
                          : !truncates           ? ""
                          : to == PLAIT_UINT64   ? "unsigned_part"
                                                 : "integer_part";
    pl_text_printf(text, "%s(%s(v%d))", convert, read, value);
}

static uint32_t bits_of(float number) {
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static void write_call(pl_text *text, const pl_map_key *key, int index) {
    const pl_map_step *step = &key->steps[index];
    plait_dtype dtype = working_type(key, step);
    pl_text_printf(text, "step%d(", index);
    for (int k = 0; k < 3; k++)
        pl_text_printf(text, "v%d, ", step->operands[k < operand_count(step) ? k : 0]);
    if (pl_dtype_is_float(dtype))
        pl_text_printf(text, "float_of(0x%" PRIx32 "u), float_of(0x%" PRIx32 "u))",
                       bits_of(step->alpha), bits_of(step->beta));
    else
        pl_text_printf(text, "%s)", dtype == PLAIT_UINT64 ? "0" : "SIGN_BIT");
}

static void write_step(pl_text *text, const pl_map_key *key, int index) {
    const pl_map_step *step = &key->steps[index];
    const uint8_t *operands = step->operands;
    const char *type = pl_device_type_name(step->dtype);
    int value = key->input_count + index;
    pl_text_printf(text, "%s v%d = (%s)(", type, value, type);
    if (step->kind == PL_FN_COPY)
        write_conversion(text, operands[0], type_of(key, operands[0]), step->dtype);
    else if (step->kind == PL_FN_WHERE)
        pl_text_printf(text, "v%d ? v%d : v%d", operands[0], operands[1], operands[2]);
    else
        write_call(text, key, index);
    pl_text_printf(text, ");\n");
    if (step->output)
        pl_text_printf(text, "OPERAND(%s, %d)[to[i]] = v%d;\n", type, step->output - 1, value);
}

static void write_loads(pl_text *text, const pl_map_key *key, const char *axes) {
    pl_text_printf(text,
                   "UNROLLED(i, PL_WALK_BATCH) if (item_of_batch(i) < p.walk.count) {\n"
                   "position at = position_within(&p.walk, %s, item_of_batch(i));\n"
                   "to[i] = offset_of(&at, &p.to);\n",
                   axes);
    for (int k = 0; k < key->input_count; k++)
        pl_text_printf(text, "in%d[i] = OPERAND(const %s, %d)[offset_of(&at, &p.from[%d])];\n", k,
                       pl_device_type_name(type_of(key, k)), key->output_count + k, k);
    pl_text_printf(text, "}\n");
}

/* A thread loads all of its batch before it stores, since an output may lie on an input. */
void pl_write_map(pl_text *text, const void *map_key) {
    const pl_map_key *key = map_key;
    write_functions(text, key);
    pl_text_printf(text, "KERNEL(map, pl_map_parameters, %d) {\nint to[PL_WALK_BATCH];\n",
                   key->output_count + key->input_count);
    for (int k = 0; k < key->input_count; k++)
        pl_text_printf(text, "%s in%d[PL_WALK_BATCH];\n", pl_device_type_name(type_of(key, k)), k);
    /* Most walks have one or two axes, and arithmetic on six takes a GPU longer than its loads. */
    pl_text_printf(text, "#if HAS_PTX\nif (p.walk.rank <= 2) {\n");
    write_loads(text, key, "2");
    pl_text_printf(text, "} else\n#endif\n");
    write_loads(text, key, "PL_WALK_AXES");
    pl_text_printf(text, "UNROLLED(i, PL_WALK_BATCH) if (item_of_batch(i) < p.walk.count) {\n");
    for (int k = 0; k < key->input_count; k++)
        pl_text_printf(text, "%s v%d = in%d[i];\n", pl_device_type_name(type_of(key, k)), k, k);
    for (int i = 0; i < key->step_count; i++)
        write_step(text, key, i);
    pl_text_printf(text, "}\n}\n");
}
