/* plait reshape */
#include "cli/terminal.h"

static int run_reshape(const cli_args *args) {
    plait_dialect dialect = (plait_dialect)cli_choice(
        args, "dialect", "onnx|allowzero|torch|keras|mxnet|singa", PLAIT_DIALECT_ONNX);
    if (cli_flag(args, "reverse")) {
        if (dialect != PLAIT_DIALECT_MXNET) cli_usage("--reverse is for --dialect mxnet");
        dialect = PLAIT_DIALECT_MXNET_REVERSE;
    }
    char *json;
    plait_status status = plait_resolve_symbolic(cli_context, dialect, args->operands[0],
                                                 args->operands[1], &json, &cli_error);
    if (status == PLAIT_INVALID_ARGUMENT) cli_usage("%s", cli_error.message);
    cli_check(status);
    const json_t *result = cli_parse_report(cli_keep_text(json));
    if (cli_flag(args, "json")) {
        printf("%s\n", json);
        return CLI_DONE;
    }
    const json_t *shape = json_object_get(result, "shape"),
                 *conditions = json_object_get(result, "requires");
    printf("%s\n", cli_sizes_text(shape, ","));
    for (size_t i = 0; i < json_array_size(conditions); i++)
        cli_note("requires %s", json_string_value(json_array_get(conditions, i)));
    return CLI_DONE;
}

static const cli_option reshape_options[] = {
    {"dialect", "NAME", "onnx (the default), allowzero, torch, keras, mxnet or singa"},
    {"reverse", NULL, "For mxnet: line the target up with the shape from the right"},
    {"json", NULL, "Print the shape and its conditions as JSON"},
    {0},
};

const cli_command cli_reshape_command = {
    "reshape",
    "Resolve a reshape's target in any framework's dialect",
    "SHAPE TARGET",
    2,
    2,
    .description =
        "Prints the shape that SHAPE takes under TARGET, or why there is none. Both are lists of "
        "numbers, names and formulas such as H*W. None or ? is a size without a name, and in "
        "TARGET stands for -1. In the singa dialect, TARGET is the axis of a Flatten.",
    .examples = "plait reshape --dialect mxnet N,3,4 0,-3\n"
                "plait reshape --dialect torch 2,3,4 -1,0,-1",
    .options = {reshape_options},
    .run = run_reshape,
};
