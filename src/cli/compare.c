/* plait compare */
#include "cli/inputs.h"
#include "cli/models.h"
#include "cli/terminal.h"
#include "cli/values.h"

#include <string.h>
#include <unistd.h>

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void print_notes(const json_t *report) {
    const json_t *made_up = json_object_get(report, "made_up");
    const json_t *unmatched = json_object_get(report, "unmatched");
    for (size_t i = 0; i < json_array_size(made_up); i++)
        cli_note("input '%s' is made up", json_string_value(json_array_get(made_up, i)));
    for (size_t i = 0; i < json_array_size(unmatched); i++)
        cli_warn("only one model has the output '%s'",
                 json_string_value(json_array_get(unmatched, i)));
}

/* Lists the outputs, and returns how many values differ. */
static int64_t print_outputs(const json_t *values, int64_t *out_namesakes) {
    cli_table table = {"lrl", .headed = true};
    int64_t differing = 0;
    cli_table_row(&table, (const char *[]){"output", "largest error", ""});
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        const json_t *error = json_object_get(value, "largest_error");
        bool differs = text_of(value, "difference") != NULL;
        if (differs)
            ++*(json_is_true(json_object_get(value, "namesake")) ? out_namesakes : &differing);
        if (!json_is_true(json_object_get(value, "output"))) continue;
        const char *size =
            json_is_number(error) ? cli_format("%.3g", json_number_value(error)) : "-";
        cli_table_row(&table, (const char *[]){text_of(value, "value"), size,
                                               differs ? "differs" : "agrees"});
    }
    cli_table_print(&table, stdout);
    return differing;
}

static void print_first(const json_t *first) {
    printf("the first to part is '%s'", cli_escape(text_of(first, "value")));
    if (text_of(first, "node"))
        printf(", from node '%s' (%s)", cli_escape(text_of(first, "node")),
               cli_escape(text_of(first, "operator")));
    if (text_of(first, "step")) printf(", in the step %s", cli_escape(text_of(first, "step")));
    printf("\n  %s\n", cli_escape(text_of(first, "difference")));
}

static void print_report(const json_t *report) {
    const json_t *values = json_object_get(report, "values"),
                 *first = json_object_get(report, "first");
    int64_t namesakes = 0, differing = print_outputs(values, &namesakes);
    const char *all = cli_plural((int64_t)json_array_size(values) - namesakes, "value");
    if (namesakes > 0)
        cli_note("passed over %s that the models use for different things; --json lists them",
                 cli_plural(namesakes, "name"));
    const char *verdict = differing
                              ? cli_format("DIFFERENT in %lld of %s", (long long)differing, all)
                              : cli_format("OK: no difference in %s", all);
    printf("%s (rtol %g, atol %g)\n", cli_paint(stdout, differing ? CLI_RED : CLI_GREEN, verdict),
           json_number_value(json_object_get(report, "rtol")),
           json_number_value(json_object_get(report, "atol")));
    if (json_is_object(first)) print_first(first);
}

static double read_tolerance(const cli_args *args, const char *name, double fallback) {
    double tolerance = cli_number(args, name, fallback);
    if (cli_flag(args, name) && !(tolerance >= 0)) cli_usage("--%s cannot be negative", name);
    return tolerance;
}

static plait_compare_options read_options(const cli_args *args) {
    plait_compare_options options;
    plait_compare_options_init(&options, sizeof options);
    options.rtol = read_tolerance(args, "rtol", options.rtol);
    options.atol = read_tolerance(args, "atol", options.atol);
    options.outputs_only = cli_flag(args, "outputs-only");
    options.no_winograd = cli_flag(args, "no-winograd");
    options.threads = cli_threads(args);
    options.device = cli_device(args);
    options.precision = cli_precision(args);
    options.fixed_sizes = cli_sizes(args, &options.fixed_size_count);
    options.seed = (uint64_t)cli_int(args, "seed", 0, 0);
    options.interrupt = cli_interrupt();
    return options;
}

static bool names_model(const char *operand) {
    return cli_has_extension(operand, ".onnx") &&
           (!strchr(operand, '=') || access(operand, F_OK) == 0);
}

/* The model whose inputs the operands are for: the first, unless the second only adds to those. */
static const plait_model *model_to_feed(const plait_model *a, const plait_model *b) {
    if (!b || plait_model_input_count(b) <= plait_model_input_count(a)) return a;
    for (int i = 0, index; i < plait_model_input_count(a); i++)
        if (plait_model_find_input(b, plait_model_input_name(a, i), &index, NULL)) return a;
    return b;
}

static int run_compare(const cli_args *args) {
    plait_compare_options options = read_options(args);
    const plait_model *a = cli_load_model(args->operands[0]), *b = NULL;
    cli_args rest = *args;
    if (args->operand_count > 1 && names_model(args->operands[1])) {
        b = cli_load_model(args->operands[1]);
        rest.operands++;
        rest.operand_count--;
        if (strcmp(options.device, "cpu") != 0 || options.precision != PLAIT_PRECISION_FLOAT32)
            cli_usage("--device and --precision are for one model: two both run plainly");
        if (options.no_winograd)
            cli_warn("--no-winograd does nothing: two models both run plainly");
    }
    const plait_value *inputs = cli_given_inputs_of(&rest, model_to_feed(a, b), a);
    bool is_same;
    char *json;
    cli_check(plait_model_compare(a, b, inputs, &options, &is_same, &json, &cli_error));
    const json_t *report = cli_parse_report(cli_keep_text(json));
    print_notes(report);
    if (cli_flag(args, "json"))
        printf("%s\n", json);
    else
        print_report(report);
    return is_same ? CLI_DONE : CLI_FAULT;
}

static const cli_option compare_options[] = {
    {"rtol", "X", "The relative tolerance (default: 1e-3, or 2e-2 with 16-bit floats)"},
    {"atol", "X", "The absolute tolerance (default: 1e-6)"},
    {"outputs-only", NULL, "Look at no inner value"},
    {"json", NULL, "Print the verdict on each value as JSON"},
    {"threads", "N", "Use N threads (default: one on each usable core)"},
    {"device", "NAME", "With one model: run the optimised plan on cuda[:N] or opencl[:N]"},
    {"precision", "TYPE", "With one model: let its products use tf32, bfloat16 or float16"},
    {"no-winograd", NULL, "With one model: optimise without Winograd's method"},
    {0},
};

const cli_command cli_compare_command = {
    .name = "compare",
    .summary = "Find the first value at which two models part",
    .operands = "A.onnx [B.onnx] [INPUT...]",
    .least_operands = 1,
    .most_operands = CLI_ANY_NUMBER,
    .description =
        "Runs both models on the same inputs, and compares their outputs and the inner values that "
        "have one name. With one model, it holds the optimised plan against the plain one on the "
        "CPU. The "
        "status is 1 if they differ.\n" CLI_INPUT_HELP " Those not given are made up.",
    .examples = "plait compare model.onnx small.onnx\n"
                "plait compare model.onnx quantised.onnx cat.jpg --resize 224 --rtol 0.05\n"
                "plait compare model.onnx inputs.npz",
    .options = {compare_options, cli_random_options, cli_size_options, cli_table_options,
                cli_picture_options, cli_limit_options},
    .run = run_compare,
};
