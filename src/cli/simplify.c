/* plait simplify */
#include "cli/models.h"

static int run_simplify(const cli_args *args) {
    const char *path = cli_required(args, "output");
    plait_shape_options options = {sizeof options, .interrupt = cli_interrupt()};
    options.fixed_sizes = cli_sizes(args, &options.fixed_size_count);
    plait_model *simplified;
    cli_check(
        plait_model_simplify(cli_load_model(args->operands[0]), &options, &simplified, &cli_error));
    cli_keep_model(simplified);
    for (int i = 0; plait_model_warning(simplified, i); i++)
        cli_warn("%s", plait_model_warning(simplified, i));
    cli_save_model(simplified, path);
    return CLI_DONE;
}

static const cli_option simplify_options[] = {
    {"output", "FILE", "Where to write the simplified model", 'o'},
    {0},
};

const cli_command cli_simplify_command = {
    "simplify",
    "Fold constants and write standard ONNX",
    "MODEL",
    1,
    1,
    .description =
        "Folds constants, replaces shape arithmetic by constant targets where that is exact, "
        "removes dead "
        "and duplicate nodes, and lowers the ai.plait operators. The outputs do not change.",
    .examples = "plait simplify model.onnx -o small.onnx\n"
                "plait simplify model.onnx --dim batch=1 -o single.onnx",
    .options = {simplify_options, cli_size_options, cli_limit_options},
    .run = run_simplify,
};
