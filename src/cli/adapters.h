/* The options that give a model adapters or a new head, and saving what comes of them. */
#ifndef PLAIT_CLI_ADAPTERS_H
#define PLAIT_CLI_ADAPTERS_H

#include "cli/cli.h"

/* --classes, --lora, --lora-alpha, --lora-to, --adapters, --merge */
extern const cli_option cli_adapter_options[];

/* The model with the adapters in the file of --adapters, if that is given. */
const plait_model *cli_load_adapters(const cli_args *args, const plait_model *model);

/* The model as all those options but --merge ask, with the seed of --seed. It fails now if
 * cli_save_adapted() would refuse to save it to `path`. */
const plait_model *cli_adapt(const cli_args *args, const plait_model *model, const char *path);

/* Saves only the adapters if `path` ends in .safetensors; or else the model, merged if asked. */
void cli_save_adapted(const cli_args *args, const plait_model *model, const char *path);

#endif
