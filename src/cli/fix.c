/* plait fix */
#include "cli/models.h"

#include <inttypes.h>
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

static void tell_evidence(const char *name, plait_verification shown) {
    static const char *const findings[] = {
        [PLAIT_EVIDENCE_SHAPES] =
            "it runs, and only the shapes are checked, as the original can vouch for no value",
        [PLAIT_EVIDENCE_CROP] = "the interior of a crop agrees with the original",
        [PLAIT_EVIDENCE_PREFIX] = "the prefix of a causal sequence agrees with the original",
        [PLAIT_EVIDENCE_PADDING] = "a padded and masked sequence agrees with the original"};
    if (shown.evidence == PLAIT_EVIDENCE_RENAMED)
        cli_note("renamed: '%s' was free already, and the graph is unchanged", name);
    else if (shown.evidence == PLAIT_EVIDENCE_SAMPLES)
        cli_note("verified: a batch gives what the original gives one sample at a time");
    else
        cli_note("verified: at %s = %" PRId64 " the result is the original's; at %" PRId64 " %s",
                 name, shown.frozen_size, shown.tried_size, findings[shown.evidence]);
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

    const plait_model *model = cli_load_model(args->operands[0]);
    plait_verification *shown = cli_alloc((size_t)count, sizeof *shown);
    plait_model *fixed;
    cli_check(
        plait_model_fix_verified(model, axes, (size_t)count, &options, &fixed, shown, &cli_error));
    cli_keep_model(fixed);
    for (int i = 0; i < count; i++) {
        int first = 0;
        while (strcmp(axes[first].name, axes[i].name) != 0)
            first++;
        if (first == i) tell_evidence(axes[i].name, shown[i]);
    }
    for (int i = 0; plait_model_warning(fixed, i); i++)
        if (!plait_model_warning(model, i)) cli_warn("%s", plait_model_warning(fixed, i));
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
        "Frees a batch, a height, a width or a length: follows it through the graph, and rewrites "
        "what froze it, such as the targets of Reshape and Resize, grids and masks. Axes that get "
        "one name are one size. A size that is free already is renamed.\n"
        "The result is written only once it has been run and compared with the original, and a "
        "note says what that could vouch for. If they differ, or if the meaning at other sizes "
        "would be a guess, the status is 1 and the message names the node. --dim sets the other "
        "sizes for that trial, or says what a size that is declared dynamic was frozen to.",
    .examples =
        "plait fix model.onnx --dynamic image:0=batch -o batched.onnx\n"
        "plait fix yolo.onnx --dynamic images:2=height images:3=width -o any_size.onnx\n"
        "plait fix bert.onnx --dynamic input_ids:1=seq attention_mask:1=seq -o any_length.onnx",
    .options = {fix_options, cli_size_options, cli_limit_options},
    .run = run_fix,
};
