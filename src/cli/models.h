/* Loading and compiling the model that a subcommand works on, and the options for that. */
#ifndef PLAIT_CLI_MODELS_H
#define PLAIT_CLI_MODELS_H

#include "cli/cli.h"

extern const cli_option cli_limit_options[];   /* --max-memory, --timeout */
extern const cli_option cli_size_options[];    /* --dim */
extern const cli_option cli_session_options[]; /* --device, --threads, --plain and so on */

#define CLI_DEVICE_HELP "Compute on cpu, cuda[:N] or opencl[:N] (default: cpu)"
#define CLI_PRECISION_HELP "The least that products may use: float32, tf32, bfloat16 or float16"

/* Loads a model, and prints its warnings. */
const plait_model *cli_load_model(const char *path);

/* Saves a model, and says so. */
void cli_save_model(const plait_model *model, const char *path);

/* What follows the name in a --dim. */
const char *cli_split_dim(const char *text, const char **out_name);

/* The sizes given by --dim. The first refuses a range, and the second passes over it. */
const plait_named_size *cli_sizes(const cli_args *args, size_t *out_count);
const plait_named_size *cli_sizes_among_ranges(const cli_args *args, size_t *out_count);

/* The count given by --threads, or 0. */
int cli_threads(const cli_args *args);

/* The full name of the device that --device asks for, which is opened, and so is there. */
const char *cli_device(const cli_args *args);

plait_precision cli_precision(const cli_args *args);

/* The options that those and --dim ask for, and a session with them. */
plait_session_options cli_session_options_of(const cli_args *args);
plait_session *cli_compile(const cli_args *args, const plait_model *model);

/* "float32[batch, 3]", "sequence of int64[?]" */
const char *cli_type_text(const plait_type *type);

#endif
