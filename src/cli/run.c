/* plait run */
#include "cli/adapters.h"
#include "cli/batches.h"
#include "cli/inputs.h"
#include "cli/models.h"
#include "cli/results.h"

static const plait_model *expose(const cli_args *args, const plait_model *model,
                                 const char *option) {
    int count;
    const char *const *names = cli_texts(args, option, &count);
    if (count == 0) return model;
    plait_model *exposed;
    cli_check(plait_model_expose(model, names, count, &exposed, &cli_error));
    return cli_keep_model(exposed);
}

static const char *const *wanted_outputs(const cli_args *args, const plait_model *model,
                                         int *out_count) {
    if (cli_flag(args, "only")) return cli_texts(args, "only", out_count);
    *out_count = plait_model_output_count(model);
    const char **names = cli_alloc((size_t)*out_count, sizeof *names);
    for (int i = 0; i < *out_count; i++)
        names[i] = plait_model_output_name(model, i);
    return names;
}

static int run(const cli_args *args) {
    const char *path = cli_text(args, "output", NULL), *labels = cli_text(args, "labels", NULL);
    int64_t batch_size = cli_int(args, "batch-size", 0, 1),
            top = cli_int(args, "top", labels ? 1 : 0, 1);
    cli_check_result_path(path);
    if (cli_flag(args, "get") && cli_flag(args, "only"))
        cli_usage("--get adds to the outputs, and --only replaces them: use one");

    const plait_model *model = cli_load_adapters(args, cli_load_model(args->operands[0]));
    model = expose(args, expose(args, model, "get"), "only");
    plait_session *session = cli_compile(args, model);
    const plait_value *inputs = cli_read_inputs(args, model);
    int count;
    const char *const *names = wanted_outputs(args, model, &count);
    const plait_value *outputs = cli_run_batches(session, inputs, names, count, batch_size);

    if (path) cli_save_results(outputs, path);
    bool is_plain = !path && !top && !cli_flag(args, "get") && !cli_flag(args, "only");
    if (is_plain && cli_has_class_names(model, outputs)) top = 1;
    if (top) cli_print_top(model, outputs, top, labels);
    if (!path && !top) cli_print_results(outputs);
    return CLI_DONE;
}

static const cli_option options[] = {
    {"output", "FILE", "Save the results as .npz, .npy, .json, .csv or .png", 'o'},
    {"get", "VALUE", "Add an inner value to the results; may be repeated"},
    {"only", "VALUE", "Compute just this output or inner value; may be repeated"},
    {"batch-size", "N", "Run N samples at a time, and join the results"},
    {"top", "K", "Print the K best classes of each sample"},
    {"labels", "FILE", "Name the classes, one to a line"},
    {"adapters", "FILE", "Run with the adapters in this .safetensors file"},
    {0},
};

const cli_command cli_run_command = {
    .name = "run",
    .summary = "Run a model",
    .operands = "MODEL [INPUT...]",
    .least_operands = 1,
    .most_operands = CLI_ANY_NUMBER,
    .description = CLI_INPUT_HELP "\nWithout -o or --top, it prints a summary of each output.",
    .examples = "plait run model.onnx inputs.npz -o outputs.npz\n"
                "plait run bert.onnx 'input_ids=[[101,7592,102]]' --random\n"
                "plait run resnet.onnx cat.jpg --resize 224 --top 5 --labels labels.txt",
    .options = {options, cli_random_options, cli_size_options, cli_session_options,
                cli_table_options, cli_picture_options, cli_limit_options},
    .run = run,
};
