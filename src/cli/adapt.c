/* plait adapt */
#include "cli/adapters.h"
#include "cli/models.h"

static int run(const cli_args *args) {
    const char *path = cli_required(args, "output");
    const plait_model *loaded = cli_load_model(args->operands[0]);
    cli_save_adapted(args, cli_adapt(args, loaded, path), path);
    return CLI_DONE;
}

static const cli_option options[] = {
    {"output", "FILE", "Save the model, or as .safetensors only its adapters; required", 'o'},
    {"seed", "N", "Of the fresh weights; 0"},
    {0},
};

const cli_command cli_adapt_command = {
    .name = "adapt",
    .summary = "Add, load, extract or merge adapters, or replace the head",
    .operands = "MODEL",
    .least_operands = 1,
    .most_operands = 1,
    .description =
        "It changes the model without training it; `plait train` takes the same options. "
        "A model with adapters is ordinary ONNX, and trains only those by default.",
    .examples = "plait adapt base.onnx --adapters tuned.safetensors --merge -o tuned.onnx\n"
                "plait adapt tuned.onnx -o tuned.safetensors\n"
                "plait adapt resnet.onnx --classes 5 -o fresh.onnx",
    .options = {options, cli_adapter_options, cli_limit_options},
    .run = run,
};
