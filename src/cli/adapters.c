#include "cli/adapters.h"

#include "cli/models.h"

#include <math.h>
#include <string.h>
#include <strings.h>

const cli_option cli_adapter_options[] = {
    {"classes", "N", "Replace the last layer by a fresh one with N outputs"},
    {"lora", "RANK", "Add low-rank adapters, which are then all that is trained"},
    {"lora-alpha", "ALPHA", "Scale them by ALPHA / RANK; by default 1"},
    {"lora-to", "LAYER", "Adapt only this, by name or glob; may be repeated"},
    {"adapters", "FILE", "Load the adapters in this .safetensors file"},
    {"merge", NULL, "Save the model with its adapters added into its weights"},
    {0},
};

static bool names_adapter_file(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".safetensors") == 0;
}

static bool has_adapters(const plait_model *model) {
    char *json;
    cli_check(plait_model_adapters(model, &json, &cli_error));
    return json_array_size(cli_parse_report(cli_keep_text(json))) > 0;
}

const plait_model *cli_load_adapters(const cli_args *args, const plait_model *model) {
    const char *path = cli_text(args, "adapters", NULL);
    if (!path) return model;
    plait_model *adapted;
    cli_check(plait_model_load_adapters(model, path, &adapted, &cli_error));
    return cli_keep_model(adapted);
}

static const plait_model *add_lora(const cli_args *args, const plait_model *model, uint64_t seed) {
    plait_lora_options options = {sizeof options, cli_int(args, "lora", 0, 1),
                                  cli_number(args, "lora-alpha", 0), .seed = seed,
                                  .interrupt = cli_interrupt()};
    options.to = cli_texts(args, "lora-to", &options.to_count);
    if (cli_flag(args, "lora-alpha") && !(options.alpha > 0 && isfinite(options.alpha)))
        cli_usage("--lora-alpha must be positive");
    plait_model *adapted;
    cli_check(plait_model_add_lora(model, &options, &adapted, &cli_error));
    return cli_keep_model(adapted);
}

static void check_options(const cli_args *args, const char *path) {
    if (!cli_flag(args, "lora") && (cli_flag(args, "lora-alpha") || cli_flag(args, "lora-to")))
        cli_usage("--lora-alpha and --lora-to need --lora");
    if (cli_flag(args, "lora") && cli_flag(args, "adapters"))
        cli_usage("--lora makes fresh adapters, and --adapters loads some: use one");
    if (cli_flag(args, "merge") && names_adapter_file(path))
        cli_usage("--merge gives a model, so %s cannot be its name", path);
}

const plait_model *cli_adapt(const cli_args *args, const plait_model *model, const char *path) {
    check_options(args, path);
    uint64_t seed = (uint64_t)cli_int(args, "seed", 0, 0);
    model = cli_load_adapters(args, model);
    if (cli_flag(args, "classes")) {
        plait_model *headed;
        cli_check(plait_model_with_head(model, cli_int(args, "classes", 0, 1), seed, &headed,
                                        &cli_error));
        model = cli_keep_model(headed);
    }
    if (cli_flag(args, "lora")) model = add_lora(args, model, seed);
    if ((cli_flag(args, "merge") || names_adapter_file(path)) && !has_adapters(model))
        cli_fail("the model has no adapters to %s; --lora adds some, and --adapters loads some",
                 cli_flag(args, "merge") ? "merge" : "save");
    return model;
}

static const plait_model *merge(const plait_model *model) {
    plait_interrupt interrupt = cli_interrupt();
    plait_model *merged;
    cli_check(plait_model_merge_lora(model, &interrupt, &merged, &cli_error));
    for (int i = 0; plait_model_warning(merged, i); i++)
        if (!plait_model_warning(model, i)) cli_warn("%s", plait_model_warning(merged, i));
    return cli_keep_model(merged);
}

void cli_save_adapted(const cli_args *args, const plait_model *model, const char *path) {
    if (!names_adapter_file(path)) {
        cli_save_model(cli_flag(args, "merge") ? merge(model) : model, path);
        return;
    }
    cli_poll();
    cli_check(plait_model_save_adapters(model, path, &cli_error));
    cli_note("wrote %s", path);
}
