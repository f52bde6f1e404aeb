/* plait fix */
#include "cli/models.h"

#include <limits.h>
#include <string.h>

/* Reads INPUT:AXIS=NAME from the right, since an input's name may have colons of its own. */
static plait_dynamic_axis parse_axis(const char *text) {
    char *input = cli_format("%s", text), *name = strrchr(input, '=');
    if (name) *name++ = '\0';
    char *axis = strrchr(input, ':');
    if (!name || !*name || !axis)
        cli_usage("--dynamic takes INPUT:AXIS=NAME, such as x:0=batch, not '%s'", text);
    *axis++ = '\0';
    int64_t number = cli_parse_int("dynamic", axis, -PLAIT_MAX_RANK);
    return (plait_dynamic_axis){input, number < INT_MAX ? (int)number : INT_MAX, name};
}

static int run_fix(const cli_args *args) {
    const char *path = cli_required(args, "output");
    cli_required(args, "dynamic");
    int given;
    const char *const *texts = cli_texts(args, "dynamic", &given);
    /* One --dynamic may be followed by several axes. */
    int count = given + args->operand_count - 1;
    plait_dynamic_axis *axes = cli_alloc((size_t)count, sizeof *axes);
    for (int i = 0; i < count; i++)
        axes[i] = parse_axis(i < given ? texts[i] : args->operands[1 + i - given]);
    plait_shape_options options = {sizeof options, .interrupt = cli_interrupt()};
    options.fixed_sizes = cli_sizes(args, &options.fixed_size_count);

    plait_model *fixed;
    cli_check(plait_model_fix(cli_load_model(args->operands[0]), axes, (size_t)count, &options,
                              &fixed, &cli_error));
    cli_keep_model(fixed);
    cli_note("verified: a batch gives what the original gives one sample at a time");
    cli_save_model(fixed, path);
    return CLI_DONE;
}

static const cli_option fix_options[] = {
    {"dynamic", "INPUT:AXIS=NAME", "An axis to free, and the name of its size; may be repeated"},
    {"output", "FILE", "Where to write the repaired model", 'o'},
    {0},
};

const cli_command cli_fix_command = {
    "fix",
    "Free a size that the export froze",
    "MODEL",
    1,
    CLI_ANY_NUMBER,
    .description =
        "Follows an axis through the graph and rewrites what froze it: the targets of Reshape and "
        "Expand, "
        "initial states, class tokens and indices. Axes that get one name are one size.\n"
        "The result is written only if a batch gives what the original gives one sample at a time. "
        "Otherwise "
        "the status is 1, and the message names the node. --dim sets the other sizes for that "
        "trial.",
    .examples =
        "plait fix model.onnx --dynamic image:0=batch -o batched.onnx\n"
        "plait fix bert.onnx --dynamic input_ids:0=batch attention_mask:0=batch -o batched.onnx",
    .options = {fix_options, cli_size_options, cli_limit_options},
    .run = run_fix,
};
