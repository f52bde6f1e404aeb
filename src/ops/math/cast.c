/* Changing the element type: Cast, CastLike and BitCast. */
#include "ops/math/cast.h"
#include "base/convert.h"
#include "base/number.h"
#include "ops/core/axes.h"
#include "ops/math/elementwise.h"
#include "ops/math/symbolic.h"
#include "ops/older/forms.h"

#include <string.h>

static const char *const rounding_names[] = {
    [PL_ROUND_UP] = "up", [PL_ROUND_DOWN] = "down", [PL_ROUND_NEAREST] = "nearest"};

/* The node's pl_rounding, or -1 if it names none. */
static int rounding_of(const pl_node *node) {
    for (int i = 0; i < PL_COUNT(rounding_names); i++)
        if (strcmp(pl_attr_string(node, "round_mode", "up"), rounding_names[i]) == 0) return i;
    return -1;
}

bool pl_infer_named_type(pl_infer *c, const char *name, plait_dtype fallback, pl_dtypes allowed) {
    int64_t number = pl_attr_int(c->node, name, fallback);
    if (!pl_infer_check(c, pl_dtype_is_valid(number), "'%s' is %lld, which is no element type",
                        name, (long long)number))
        return false;
    c->out[0].dtype = (plait_dtype)number;
    return pl_infer_check(c, pl_dtype_in(c->out[0].dtype, allowed), "the result cannot be %s",
                          pl_dtype_name(c->out[0].dtype));
}

static bool infer_target(pl_infer *c, pl_dtypes allowed) {
    if (pl_type_is_ranked(c->in[0])) pl_infer_like(c, 0, 0);
    return pl_infer_named_type(c, "to", PLAIT_UNDEFINED, allowed);
}

/* Cast */

static void infer_cast(pl_infer *c) {
    if (infer_target(c, PL_NUMBERS | 1 << PLAIT_STRING))
        pl_infer_check(c, rounding_of(c->node) >= 0,
                       "round_mode is '%s', not 'up', 'down' or 'nearest'",
                       pl_attr_string(c->node, "round_mode", ""));
}

/* A plain conversion saturates and rounds up. Only the 8-bit floats can be asked for another. */
static int translate_cast(const pl_translation *t) {
    if (!pl_dtype_is_float(t->result) || pl_dtype_bits(t->result) != 8)
        return pl_translate_function(t);
    bool saturate = pl_attr_int(t->node, "saturate", 1) != 0;
    int rounding = rounding_of(t->node);
    if (saturate && rounding == PL_ROUND_UP) return pl_translate_function(t);
    int wide = pl_program_cast(t->program, t->operands[0], PLAIT_FLOAT64);
    pl_scalar_function encode = {PL_FN_ENCODE, saturate, (float)rounding};
    return pl_program_add(t->program, encode, &wide, t->result);
}

static plait_status cast_to_strings(pl_run *c, const pl_tensor *x) {
    int64_t count = pl_tensor_count(x);
    pl_numeral *numerals = pl_run_scratch(c, (size_t)count, sizeof *numerals);
    if (!numerals) return pl_status(c->env);
    plait_string *out = c->out[0]->data;
    for (int64_t i = 0; i < count; i++) {
        numerals[i] = pl_write_numeral(x->dtype, pl_tensor_at(x, i));
        out[i] = (plait_string){numerals[i].text, strlen(numerals[i].text)};
    }
    return PLAIT_OK;
}

static plait_status cast_from_strings(pl_run *c, const pl_tensor *x) {
    plait_dtype dtype = c->out[0]->dtype;
    plait_dtype wide = pl_dtype_is_integer(dtype) ? PLAIT_INT64 : PLAIT_FLOAT64;
    pl_tensor numbers;
    PL_TRY(pl_run_scratch_tensor(c, wide, x->rank, x->dims, &numbers));
    for (int64_t i = 0, count = pl_tensor_count(x); i < count; i++) {
        plait_string text = *(const plait_string *)pl_tensor_at(x, i);
        if (!pl_read_numeral(text, wide, (int64_t *)numbers.data + i))
            return pl_run_fail(c, "element %lld, '%.*s', is not a number", (long long)i,
                               (int)pl_min((int64_t)text.size, 40), text.size ? text.data : "");
    }
    pl_run_elementwise_on(c, (const pl_tensor *[]){&numbers}, 1);
    return PLAIT_OK;
}

static plait_status run_cast(pl_run *c) {
    const pl_tensor *x = c->in[0];
    bool from_text = x->dtype == PLAIT_STRING, to_text = c->out[0]->dtype == PLAIT_STRING;
    if (from_text != to_text) return to_text ? cast_to_strings(c, x) : cast_from_strings(c, x);
    return pl_run_elementwise(c);
}

static void vjp_cast(pl_vjp *c) {
    c->in_grad[0] = pl_cast_like(c->b, c->out_grad[0], c->in[0]);
}

static void expand_cast_like(pl_builder *b, const pl_node *node, pl_edge **out) {
    plait_dtype to = pl_input(node, 1)->type.dtype;
    if (to == PLAIT_UNDEFINED) {
        out[0] = pl_emit_fail(b, PLAIT_UNSUPPORTED, "the element type of target_type is not known");
        return;
    }
    pl_attr rounding = to == PLAIT_FLOAT8_E8M0 ? pl_attr_of(node, "round_mode") : (pl_attr){0};
    out[0] = pl_emit(b, "Cast", PL_EDGES(pl_input(node, 0)),
                     PL_ATTRS(pl_int_attr("to", to), pl_attr_of(node, "saturate"), rounding));
}

/* BitCast */

static void infer_bit_cast(pl_infer *c) {
    if (!infer_target(c, ~(pl_dtypes)(1 << PLAIT_STRING))) return;
    plait_dtype from = c->in[0]->dtype, to = c->out[0].dtype;
    pl_infer_check(c, pl_dtype_bits(from) == pl_dtype_bits(to), "%s has %d bits, but %s has %d",
                   pl_dtype_name(from), pl_dtype_bits(from), pl_dtype_name(to), pl_dtype_bits(to));
}

static plait_status run_bit_cast(pl_run *c) {
    pl_tensor view = *c->in[0];
    view.dtype = c->out[0]->dtype;
    pl_run_set_view(c, 0, &view);
    return PLAIT_OK;
}

static const pl_scalar_rule cast = {PL_FN_COPY, .translate = translate_cast};

const pl_op pl_math_cast_ops[] = {
    {"Cast", .since = 6, .scalar = &cast, .flags = PL_OP_ELEMENTWISE | PL_OP_UNRANKED,
     .any_layout = PL_INPUT(0), .overwrites = PL_INPUT(0), .infer = infer_cast,
     .contents = pl_contents_cast, .prepare = pl_prepare_elementwise, .run = run_cast,
     .device = &pl_elementwise_on_device, .vjp = vjp_cast, .older = pl_older_cast},
    {"CastLike", .flags = PL_OP_UNRANKED, .expand = expand_cast_like, .axes = &pl_axes_kept,
     .settings = PL_INPUT(1)},
    {"BitCast", .flags = PL_OP_VIEW | PL_OP_ELEMENTWISE, .any_layout = PL_INPUT(0),
     .infer = infer_bit_cast, .run = run_bit_cast,
     .no_gradient = "it reads a number's bits, not its value"},
    {0},
};
