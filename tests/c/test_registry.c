/* What every built-in operator must have, and the page that lists them.
 *
 * With PLAIT_UPDATE_DOCS set in the environment, that page is written instead of compared. */
#include "base/memory.h"
#include "ops/core/axes.h"
#include "ops/core/schema.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAGE PLAIT_SOURCE_DIR "/docs/operators.md"

enum { MOST_INPUTS = 12 };

static const pl_schema *newest_schema(const pl_op *op) {
    return pl_op_schema(op, pl_domain_newest(pl_op_domain(op)));
}

static bool passes_check(const pl_schema *schema, int input, const pl_type *type) {
    const pl_type *in[MOST_INPUTS] = {0};
    in[input] = type;
    bool passes = pl_schema_check_types(test_env, schema, in, input + 1) == PLAIT_OK;
    pl_error_recover(test_env);
    return passes;
}

/* Anything passes for an input that does not exist, even a map of booleans, which none takes. */
static bool accepts(const pl_schema *schema, int input, const pl_type *type) {
    pl_type boolean = pl_type_tensor(PLAIT_BOOL, 0, NULL);
    pl_type map = {.kind = PL_TYPE_MAP, .dtype = PLAIT_INT64, .element = &boolean};
    return passes_check(schema, input, type) && !passes_check(schema, input, &map);
}

/* The element types of the tensors that an input takes. */
static pl_dtypes types_of_input(const pl_schema *schema, int input) {
    pl_dtypes types = 0;
    for (plait_dtype dtype = PLAIT_FLOAT32; (int)dtype < PL_DTYPE_COUNT; dtype++) {
        pl_type type = pl_type_tensor(dtype, PL_UNKNOWN_RANK, NULL);
        if (accepts(schema, input, &type)) types |= 1u << dtype;
    }
    return types;
}

/* Whether floats in some input can lead to floats in the first output. */
static bool maps_floats(const pl_schema *schema) {
    pl_type real = pl_type_tensor(PLAIT_FLOAT32, PL_UNKNOWN_RANK, NULL);
    for (int input = 0; input < MOST_INPUTS; input++) {
        const pl_type *in[MOST_INPUTS] = {0};
        in[input] = &real;
        if (!accepts(schema, input, &real)) continue;
        plait_dtype result = pl_schema_output_dtype(schema, in, input + 1, 0);
        if (result == PLAIT_UNDEFINED || pl_dtype_is_float(result)) return true;
    }
    return false;
}

static bool is_differentiable(const pl_op *op) {
    return op->vjp || op->expand || op->flags & PL_OP_ZERO_GRADIENT;
}

START_TEST(each_operator_is_registered_once_and_can_run) {
    ck_assert_int_ge(pl_op_count(), 202 + 19);
    for (int i = 0; i < pl_op_count(); i++) {
        const pl_op *op = pl_op_at(i), *next = pl_op_at(i + 1);
        ck_assert_msg(!next || strcmp(op->name, next->name) ||
                          strcmp(pl_op_domain(op), pl_op_domain(next)),
                      "%s is registered twice", op->name);
        ck_assert_msg(op->expand || (op->infer && op->run), "%s cannot run", op->name);
        ck_assert_msg(!op->upgrade == !op->upgrade_before, "%s has half an upgrade", op->name);
    }
}

#define PL_FAMILY(name) extern const pl_op pl_##name##_ops[];
#include "ops/core/families.inc"
#undef PL_FAMILY

static void expect_registered(const pl_op *family) {
    for (const pl_op *op = family; op->name; op++)
        ck_assert_msg(pl_op_find(pl_op_domain(op), op->name) == op,
                      "%s is missing from the index in registry.c, which may be full", op->name);
}

START_TEST(the_index_holds_every_operator) {
#define PL_FAMILY(name) expect_registered(pl_##name##_ops);
#include "ops/core/families.inc"
#undef PL_FAMILY
}

START_TEST(each_operator_that_a_file_may_hold_has_a_signature_and_an_axis_rule) {
    for (int i = 0; i < pl_op_count(); i++) {
        const pl_op *op = pl_op_at(i);
        if (strcmp(pl_op_domain(op), PL_FUSED_DOMAIN) == 0) continue;
        ck_assert_msg(newest_schema(op), "%s has neither a schema nor a signature_of", op->name);
        ck_assert_msg(pl_axis_rule_of(op), "%s has no axis rule", op->name);
    }
}

START_TEST(an_operator_may_borrow_a_signature) {
    const pl_op own = {"ReduceRange", PL_DIALECT_DOMAIN, .signature_of = "ReduceSum"};
    ck_assert_ptr_eq(pl_op_schema(&own, 1), newest_schema(pl_op_find("", "ReduceSum")));
}

START_TEST(traits_agree_with_each_other) {
    for (int i = 0; i < pl_op_count(); i++) {
        const pl_op *op = pl_op_at(i);
        ck_assert_msg(!(op->flags & PL_OP_RESHAPES) ||
                          (op->flags & PL_OP_VIEW && op->moves == PL_INPUT(0)),
                      "%s reshapes, but is no view of input 0", op->name);
        ck_assert_msg(!(op->weights & op->settings), "%s takes weights as settings", op->name);
    }
}

START_TEST(each_operator_on_floats_has_a_gradient_or_a_reason) {
    pl_label lacking = {0};
    for (int i = 0; i < pl_op_count(); i++) {
        const pl_op *op = pl_op_at(i);
        const pl_schema *schema = newest_schema(op);
        if (schema && maps_floats(schema) && !is_differentiable(op) && !op->no_gradient)
            pl_label_printf(&lacking, " %s", op->name);
    }
    ck_assert_msg(!lacking.text[0], "neither a gradient nor a reason:%s", lacking.text);
}

/* The page */

enum {
    WIDE_FLOATS = PL_F32 | PL_F64 | 1 << PLAIT_FLOAT16 | 1 << PLAIT_BFLOAT16,
    NARROW_INTEGERS = 1 << PLAIT_INT4 | 1 << PLAIT_UINT4 | 1 << PLAIT_INT2 | 1 << PLAIT_UINT2,
    WIDE_INTEGERS = PL_INTEGERS & ~NARROW_INTEGERS,
    COMPLEX = 1 << PLAIT_COMPLEX64 | 1 << PLAIT_COMPLEX128,
    ORDINARY = WIDE_FLOATS | WIDE_INTEGERS | COMPLEX | 1 << PLAIT_BOOL | 1 << PLAIT_STRING,
};

static const struct {
    const char *name;
    pl_dtypes types;
} type_groups[] = {
    {"all", (1u << PL_DTYPE_COUNT) - 2},
    {"all but float6", ((1u << PL_DTYPE_COUNT) - 2) & ~PL_FLOAT6S},
    {"ordinary", ORDINARY},
    {"floats", WIDE_FLOATS},
    {"integers", WIDE_INTEGERS},
    {"complex", COMPLEX},
    {"float8", PL_FLOAT8S},
    {"float6", PL_FLOAT6S},
};

static const char introduction[] =
    "# Operators\n\n"
    "plait runs the operators below. A model that needs others is refused when it is loaded, with\n"
    "a list of them all. This page is generated from the operator registry: after a change, run\n"
    "`PLAIT_UPDATE_DOCS=1 ctest --test-dir build -R test_registry`.\n\n"
    "- **Versions** are the opsets in which the operator changed. Each keeps its own meaning.\n"
    "- **Types** are those of the first input, in the newest version. *floats* are float16,\n"
    "  bfloat16, float32 and float64; *integers* have 8 to 64 bits; *ordinary* is both of those,\n"
    "  bool, string and *complex*; *float8* is the four types with a sign. A dash means that the\n"
    "  first input is not a tensor, or that there is none.\n"
    "- **Gradient** is *yes*, *zero* where it is zero wherever it exists, or the reason for "
    "having\n"
    "  none. A dash means that the operator never takes floats to floats.\n"
    "\n"
    "## Conformance\n"
    "\n"
    "`tests/python/test_backend.py` runs the 2,251 backend tests of onnx 1.24.0, with and without\n"
    "optimisation, at onnx's own tolerances. All but these 57 match their stored results.\n"
    "\n"
    "| Tests | What they store | What plait is held to |\n"
    "|---|---|---|\n"
    "| 10 of Bernoulli and training Dropout | numpy's random draws | Statistics |\n"
    "| 24 casts to 4-bit and 2-bit integers | 0 for a float out of range, which is undefined | "
    "The elements in range |\n"
    "| 2 inverse DFTs | numpy's float32 rounding, 1.9e-7 for a true 0 | The float64 transform |\n"
    "| 18 older expansions of LogSoftmax | A result that their own graph rounds to 0 | "
    "onnx's reference on that graph |\n"
    "| 2 of causal Attention in float16 | numpy's rounding at each step | Being nearer to float64 "
    "|\n"
    "| 1 AveragePool | A divisor that counts the overhang of `ceil_mode` | ONNX Runtime |\n"
    "\n"
    "| Where runtimes differ | plait |\n"
    "|---|---|\n"
    "| A Resize scale such as 0.7 | Takes it for 7/10 in coordinates. Sizes are [ONNX "
    "Runtime's](shapes.md) |\n"
    "| A Resize that keeps its aspect, at an exact half | Rounds up, as the standard says |\n"
    "| AveragePool with `ceil_mode` and `count_include_pad` | Counts the pads but not the "
    "overhang, as PyTorch and ONNX Runtime do |\n"
    "| Interpolated integers in Resize | Rounds to nearest, and saturates |\n"
    "| Repeated indices in a scatter | Applies the updates in order |\n"
    "| Clip without a bound | Keeps an infinity from opset 11 on; before, clips to float32's range "
    "|\n"
    "| NaN in TopK and Unique | Orders it above every number |\n"
    "| Reflected padding wider than its axis | Goes on reflecting, as numpy does |\n";

static void append_types(pl_text *page, pl_dtypes types) {
    const char *separator = "";
    if (!types) pl_text_printf(page, "-");
    for (int i = 0; i < PL_COUNT(type_groups); i++) {
        if ((types & type_groups[i].types) != type_groups[i].types) continue;
        pl_text_printf(page, "%s%s", separator, type_groups[i].name);
        types &= ~type_groups[i].types;
        separator = ", ";
    }
    for (plait_dtype dtype = PLAIT_FLOAT32; (int)dtype < PL_DTYPE_COUNT; dtype++) {
        if (!pl_dtype_in(dtype, types)) continue;
        pl_text_printf(page, "%s%s", separator, pl_dtype_name(dtype));
        separator = ", ";
    }
}

static void append_versions(pl_text *page, const pl_op *op) {
    const char *domain = pl_op_domain(op);
    const pl_schema *previous = NULL;
    for (int opset = op->since ? op->since : 1; opset <= pl_domain_newest(domain); opset++) {
        const pl_schema *schema = pl_op_schema(op, opset);
        if (schema != previous) pl_text_printf(page, "%s%d", previous ? ", " : "", opset);
        previous = schema;
    }
}

static void append_row(pl_text *page, const pl_op *op, const pl_schema *schema) {
    pl_text_printf(page, "| %s | ", op->name);
    append_versions(page, op);
    pl_text_printf(page, " | ");
    append_types(page, types_of_input(schema, 0));
    if (op->no_gradient)
        pl_text_printf(page, " | no: %s |\n", op->no_gradient);
    else if (op->flags & PL_OP_ZERO_GRADIENT)
        pl_text_printf(page, " | zero |\n");
    else
        pl_text_printf(page, " | %s |\n", op->vjp || maps_floats(schema) ? "yes" : "-");
}

static pl_text render_page(void) {
    pl_text page = {.env = test_env};
    const char *domain = NULL;
    pl_text_printf(&page, "%s", introduction);
    for (int i = 0; i < pl_op_count(); i++) {
        const pl_op *op = pl_op_at(i);
        const pl_schema *schema = newest_schema(op);
        if (!schema) continue;
        if (!domain || strcmp(domain, pl_op_domain(op))) {
            domain = pl_op_domain(op);
            pl_text_printf(&page, "\n## %s, through opset %d\n\n", *domain ? domain : "ai.onnx",
                           pl_domain_newest(domain));
            pl_text_printf(&page,
                           "| Operator | Versions | Types | Gradient |\n|---|---|---|---|\n");
        }
        append_row(&page, op, schema);
    }
    return page;
}

START_TEST(the_page_of_operators_is_current) {
    pl_text page = render_page();
    bool updating = getenv("PLAIT_UPDATE_DOCS") != NULL;
    FILE *file = fopen(PAGE, updating ? "w+" : "r");
    ck_assert_msg(file, "cannot open %s", PAGE);
    if (updating) ck_assert_int_ge(fputs(page.data, file), 0);
    rewind(file);
    char *stored = pl_alloc_zeroed(test_env, page.size + 2, 1);
    size_t size = fread(stored, 1, page.size + 1, file);
    bool is_current = size == page.size && strcmp(stored, page.data) == 0;
    fclose(file);
    pl_free(stored);
    pl_free(page.data);
    ck_assert_msg(is_current, "%s is out of date: run this test with PLAIT_UPDATE_DOCS=1", PAGE);
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, each_operator_is_registered_once_and_can_run);
    tcase_add_test(tests, the_index_holds_every_operator);
    tcase_add_test(tests, each_operator_that_a_file_may_hold_has_a_signature_and_an_axis_rule);
    tcase_add_test(tests, an_operator_may_borrow_a_signature);
    tcase_add_test(tests, traits_agree_with_each_other);
    tcase_add_test(tests, each_operator_on_floats_has_a_gradient_or_a_reason);
    tcase_add_test(tests, the_page_of_operators_is_current);
}
