#include "cli/contract.h"

#include "cli/inputs.h"
#include "cli/models.h"
#include "cli/values.h"

#include <string.h>

const cli_option cli_contract_options[] = {
    {"dim", "NAME=SIZE",
     "Fix a named size, or with NAME=LOW..HIGH[:STEP] demand that all those run; may be repeated"},
    {"value", "INPUT=JSON", "Take an input as known, such as a cache switch; may be repeated"},
    {"expect", "VALUE=SIZE,...",
     "Demand a shape of a value: numbers, formulas, or ? for any size; may be repeated"},
    {"independent", "NAME",
     "Demand that positions along a size neither influence each other nor change places"},
    {"assume-declared", NULL, "Only warn of an unknown operator, and trust its declared outputs"},
    {"strict", NULL, "Fail on a warning too"},
    {0},
};

/* The equals sign that ends an input's name, which may itself hold one; or else the first. */
static const char *end_of_name(const plait_model *model, const char *text) {
    int index;
    for (const char *at = strchr(text, '='); at; at = strchr(at + 1, '='))
        if (plait_model_find_input(model, cli_format("%.*s", (int)(at - text), text), &index,
                                   NULL) == PLAIT_OK)
            return at;
    return strchr(text, '=');
}

static void add_known_input(const plait_model *model, const char *text, plait_value *inputs) {
    const char *equals = end_of_name(model, text);
    if (!equals || equals == text || !equals[1])
        cli_usage("--value takes INPUT=JSON, not '%s'", text);
    const char *name = cli_format("%.*s", (int)(equals - text), text);
    int index;
    cli_check(plait_model_find_input(model, name, &index, &cli_error));
    const plait_type *type = plait_model_input_type(model, index);
    plait_value *parsed;
    cli_check_about(cli_format("input '%s'", name),
                    plait_value_parse(cli_context, equals + 1, type, &parsed, &cli_error));
    const plait_value *value = cli_keep_value(parsed);
    /* A switch is often declared with an axis of size 1, which is no batch. */
    if (plait_tensor_rank(value) == 0 && plait_type_rank(type) == 1)
        value = cli_reshape(value, 1, &(int64_t){1});
    cli_put(inputs, plait_text_key(name), cli_fit(name, value, type, true));
}

static const plait_value *read_known_inputs(const cli_args *args, const plait_model *model) {
    int count;
    const char *const *texts = cli_texts(args, "value", &count);
    plait_value *inputs = cli_empty(PLAIT_DICT);
    for (int i = 0; i < count; i++)
        add_known_input(model, texts[i], inputs);
    return inputs;
}

static const plait_expected_shape *read_expected_shapes(const cli_args *args, size_t *out_count) {
    int count;
    const char *const *texts = cli_texts(args, "expect", &count);
    plait_expected_shape *shapes = cli_alloc((size_t)count, sizeof *shapes);
    for (int i = 0; i < count; i++) {
        const char *equals = strrchr(texts[i], '=');
        if (!equals || equals == texts[i])
            cli_usage("--expect takes VALUE=SIZE,..., not '%s'", texts[i]);
        shapes[i] = (plait_expected_shape){cli_format("%.*s", (int)(equals - texts[i]), texts[i]),
                                           equals + 1};
    }
    *out_count = (size_t)count;
    return shapes;
}

/* LOW..HIGH[:STEP], in which `dots` is the "..". */
static plait_size_range parse_range(const char *name, const char *text, const char *dots) {
    const char *high = dots + 2, *colon = strchr(high, ':');
    if (dots == text || !*high || colon == high || (colon && !colon[1]))
        cli_usage("--dim takes a range as NAME=LOW..HIGH[:STEP], not '%s=%s'", name, text);
    plait_size_range range = {
        name, cli_parse_int("dim", cli_format("%.*s", (int)(dots - text), text), 0),
        cli_parse_int("dim", cli_format("%.*s", (int)strcspn(high, ":"), high), 0),
        colon ? cli_parse_int("dim", colon + 1, INT64_MIN) : 1};
    if (range.step < 1) cli_usage("--dim %s=%s needs a step of at least 1", name, text);
    if (range.high < range.low) cli_usage("--dim %s=%s is an empty range", name, text);
    return range;
}

static const plait_size_range *read_ranges(const cli_args *args, size_t *out_count) {
    int count;
    const char *const *texts = cli_texts(args, "dim", &count);
    plait_size_range *ranges = cli_alloc((size_t)count, sizeof *ranges);
    *out_count = 0;
    for (int i = 0; i < count; i++) {
        const char *name, *text = cli_split_dim(texts[i], &name), *dots = strstr(text, "..");
        if (dots) ranges[(*out_count)++] = parse_range(name, text, dots);
    }
    return ranges;
}

plait_contract cli_contract(const cli_args *args, const plait_model *model) {
    plait_contract contract = {sizeof contract, read_known_inputs(args, model),
                               .assume_declared = cli_flag(args, "assume-declared"),
                               .strict = cli_flag(args, "strict")};
    int count;
    contract.expected_shapes = read_expected_shapes(args, &contract.expected_shape_count);
    contract.independent_sizes = cli_texts(args, "independent", &count);
    contract.independent_size_count = (size_t)count;
    contract.ranges = read_ranges(args, &contract.range_count);
    return contract;
}
