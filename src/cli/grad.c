/* plait grad */
#include "cli/inputs.h"
#include "cli/models.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "cli/values.h"

#include <math.h>

/* Differentiating reads no data, so data that is invalid is the choice of values or of names. */
static const char hint[] = "see --of, --wrt, --wrt-weights and --suffix";

static plait_grad_options read_options(const cli_args *args) {
    plait_grad_options options = {sizeof options,
                                  .wrt_weights = cli_flag(args, "wrt-weights"),
                                  .forward = cli_flag(args, "forward"),
                                  .suffix = cli_text(args, "suffix", NULL),
                                  .threads = cli_threads(args),
                                  .interrupt = cli_interrupt(),
                                  .device = cli_device(args),
                                  .precision = cli_precision(args)};
    options.of = cli_texts(args, "of", &options.of_count);
    options.wrt = cli_texts(args, "wrt", &options.wrt_count);
    options.wrt_weights |= options.wrt_count == 0 && cli_flag(args, "per-sample");
    options.stop_gradient = cli_texts(args, "stop-gradient", &options.stop_gradient_count);
    return options;
}

static const plait_model *differentiate(const plait_model *model,
                                        const plait_grad_options *options) {
    plait_model *gradient;
    cli_check_with_hint(plait_model_grad(model, options, &gradient, &cli_error), hint);
    return cli_keep_model(gradient);
}

/* The model's own inputs, and those of the seeds that are given. */
static plait_value *read_inputs(const cli_args *args, const plait_model *model,
                                const plait_model *gradient) {
    plait_value *inputs = cli_given_inputs_of(args, gradient, model);
    cli_complete_inputs(args, model, inputs, cli_flag(args, "random"));
    for (int i = 0; i < plait_model_input_count(gradient); i++) {
        const char *name = plait_model_input_name(gradient, i);
        int position;
        if (!cli_find(inputs, name) && plait_model_find_input(model, name, &position, NULL))
            cli_note("'%s' is not given, so it is all ones", name);
    }
    return inputs;
}

static bool verify(const plait_model *model, const plait_grad_options *options,
                   const plait_value *inputs) {
    char *text;
    cli_check(plait_model_verify_grad(model, options, inputs, &text, &cli_error));
    json_t *report = cli_parse_report(cli_keep_text(text)), *error;
    double tolerance = json_number_value(json_object_get(report, "tolerance"));
    if (json_is_true(json_object_get(report, "moved")))
        cli_note("the inputs lie on a tie or a kink, so a point nearby was checked");
    cli_table table = {"lrl", .headed = true};
    cli_table_row(&table, (const char *[]){"with respect to", "relative error", ""});
    const char *name;
    json_object_foreach(json_object_get(report, "errors"), name, error) {
        double size = json_is_number(error) ? json_number_value(error) : NAN;
        const char *verdict = size <= tolerance ? "ok" : "WRONG";
        cli_table_row(&table, (const char *[]){name, cli_format("%.1e", size), verdict});
    }
    cli_table_print(&table, stdout);
    return json_is_true(json_object_get(report, "ok"));
}

static plait_derivative_kind read_kind(const cli_args *args) {
    static const char *const flags[] = {[PLAIT_JACOBIAN] = "jacobian",
                                        [PLAIT_HESSIAN] = "hessian",
                                        [PLAIT_PER_SAMPLE_GRADIENTS] = "per-sample"};
    plait_derivative_kind kind = PLAIT_GRADIENTS;
    for (plait_derivative_kind each = PLAIT_JACOBIAN; each <= PLAIT_PER_SAMPLE_GRADIENTS; each++) {
        if (!cli_flag(args, flags[each])) continue;
        if (kind != PLAIT_GRADIENTS) cli_usage("choose --%s or --%s", flags[kind], flags[each]);
        if (cli_flag(args, "verify")) cli_usage("--verify is for gradients, not --%s", flags[each]);
        kind = each;
    }
    return kind;
}

static void release_derivative(void *derivative) {
    plait_derivative_release(derivative);
}

static const plait_value *derive(const plait_model *model, plait_derivative_kind kind,
                                 const plait_grad_options *options, const plait_value *inputs) {
    plait_derivative *derivative;
    cli_check_with_hint(
        plait_derivative_create(model, kind, options, inputs, &derivative, &cli_error), hint);
    cli_defer(release_derivative, derivative);
    const char *warning;
    for (int i = 0; (warning = plait_derivative_warning(derivative, i)); i++)
        cli_warn("%s", warning);
    plait_value *derivatives;
    cli_check(plait_derivative_compute(derivative, inputs, &options->interrupt, &derivatives,
                                       &cli_error));
    return cli_keep_value(derivatives);
}

static int compute(const cli_args *args, const char *path) {
    cli_check_result_path(path);
    if (cli_flag(args, "verify") && cli_flag(args, "stop-gradient"))
        cli_usage("--verify takes finite differences, which see through --stop-gradient");
    plait_grad_options options = read_options(args);
    plait_derivative_kind kind = read_kind(args);
    const plait_model *model = cli_load_model(args->operands[0]);
    bool takes_seeds = kind == PLAIT_GRADIENTS || kind == PLAIT_PER_SAMPLE_GRADIENTS;
    const plait_value *inputs =
        read_inputs(args, model, takes_seeds ? differentiate(model, &options) : model);
    const plait_value *gradients = derive(model, kind, &options, inputs);
    if (path)
        cli_save_results(gradients, path);
    else
        cli_print_results(gradients);
    if (!cli_flag(args, "verify")) return CLI_DONE;
    if (!verify(model, &options, inputs))
        cli_fail("the gradients do not match float64 finite differences");
    printf("the gradients match float64 finite differences\n");
    return CLI_DONE;
}

static int run(const cli_args *args) {
    const char *path = cli_text(args, "output", NULL);
    bool has_inputs = args->operand_count > 1 || cli_flag(args, "random");
    if (has_inputs && path && cli_has_extension(path, ".onnx"))
        cli_usage("a gradient model takes no INPUT; to save the gradients, use -o OUT.npz");
    if (has_inputs || (path && cli_has_extension(path, ".npz"))) return compute(args, path);
    if (cli_flag(args, "verify")) cli_usage("--verify needs an INPUT, or --random");
    if (read_kind(args) != PLAIT_GRADIENTS)
        cli_usage("--jacobian, --hessian and --per-sample need an INPUT, or --random");
    if (!path) cli_usage("give -o OUT.onnx for the gradient model, or an INPUT for the gradients");
    if (cli_flag(args, "device") || cli_flag(args, "precision"))
        cli_usage("--device and --precision are for computing, which needs an INPUT or --random");
    plait_grad_options options = read_options(args);
    const plait_model *model = cli_load_model(args->operands[0]);
    const plait_model *gradient = differentiate(model, &options);
    const char *warning;
    for (int i = 0; (warning = plait_model_warning(gradient, i)); i++)
        if (!plait_model_warning(model, i)) cli_warn("%s", warning);
    cli_save_model(gradient, path);
    return CLI_DONE;
}

static const cli_option options[] = {
    {"output", "FILE", "Save the gradient model as .onnx, or the gradients as .npz", 'o'},
    {"of", "VALUE", "What to differentiate, by name or glob; by default the float outputs"},
    {"wrt", "VALUE", "With respect to what, likewise; by default the float inputs"},
    {"wrt-weights", NULL, "With respect to every trainable initializer"},
    {"stop-gradient", "VALUE", "Let no gradient through this, by name or glob; may be repeated"},
    {"forward", NULL, "Forward mode: from <wrt>_tangent to <of>_tangent"},
    {"suffix", "S", "End the new names with S, not _grad or _tangent"},
    {"jacobian", NULL, "Compute the whole Jacobian of one value with respect to one"},
    {"hessian", NULL, "Compute the Hessian, likewise"},
    {"per-sample", NULL, "Compute the gradients of each sample; by default for the weights"},
    {"verify", NULL, "Compare with finite differences, in float64"},
    {"device", "NAME", CLI_DEVICE_HELP},
    {"precision", "TYPE", CLI_PRECISION_HELP},
    {"threads", "N", "Use N threads; by default one on each core"},
    {0},
};

const cli_command cli_grad_command = {
    .name = "grad",
    .summary = "Write a model's gradient model, or compute its gradients",
    .operands = "MODEL [INPUT...]",
    .least_operands = 1,
    .most_operands = CLI_ANY_NUMBER,
    .description =
        "Without an INPUT it writes a standard ONNX model, which has a new input <of>_grad for "
        "each --of, unless the only one is a scalar, and a new output <wrt>_grad for each --wrt. "
        "Both options may be repeated, and take inner values too.\n"
        "With an INPUT, or --random, it computes the gradients. An <of>_grad that is not given is "
        "all ones, which gives the gradient of the sum.\n" CLI_INPUT_HELP,
    .examples = "plait grad model.onnx --wrt-weights -o backward.onnx\n"
                "plait grad energy.onnx positions.npy --verify -o forces.npz\n"
                "plait grad backward.onnx --of x_grad --wrt x --suffix _2 -o second.onnx",
    .options = {options, cli_random_options, cli_size_options, cli_table_options,
                cli_picture_options, cli_limit_options},
    .run = run,
};
