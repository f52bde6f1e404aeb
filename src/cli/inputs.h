/* A model's inputs, from the forms that people have them in. All the values are kept to the end. */
#ifndef PLAIT_CLI_INPUTS_H
#define PLAIT_CLI_INPUTS_H

#include "cli/files.h"

extern const cli_option cli_random_options[];  /* --random, --seed */
extern const cli_option cli_picture_options[]; /* --resize, --layout, --mean and so on */

/* The paragraph of help that explains INPUT. */
#define CLI_INPUT_HELP                                                                             \
    "An INPUT is FILE.npz with arrays by name, NAME=FILE, NAME=[[1,2,3]], or a bare FILE if the "  \
    "model has one input; several bare files make a batch. A FILE is .npy, .npz, .pb, "            \
    ".safetensors, .json, .csv, or a PNG or JPEG picture. Columns of a table that are named "      \
    "after inputs feed them."

/* A dictionary of the inputs in the operands after the first, fitted to the model's types. Arrays
 * that the model has no input for are left out, with a note. */
plait_value *cli_given_inputs(const cli_args *args, const plait_model *model);

/* The same for a model that adds inputs to `original`, whose only input a bare file is for. */
plait_value *cli_given_inputs_of(const cli_args *args, const plait_model *model,
                                 const plait_model *original);

/* Adds the required inputs that are missing if `at_random` is set, or else fails on the first. */
void cli_complete_inputs(const cli_args *args, const plait_model *model, plait_value *inputs,
                         bool at_random);

/* Reads the given inputs and completes them, with random ones under --random. */
plait_value *cli_read_inputs(const cli_args *args, const plait_model *model);

/* The data to train on, from a file: arrays by name as they are, or else a table's
 * columns. Those that are named after no input and no target go to a model's only input. */
const plait_value *cli_read_samples(const cli_args *args, const char *path,
                                    const plait_model *model, const char *const *targets,
                                    int target_count);

/* `value` made to fit the input `name`: converted if no element is spoilt by that, and given a
 * missing batch axis, each with a note. Text has no element type, and a table no shape, of its own,
 * so with `from_text` those go without saying. What cannot fit is left for the session to refuse.
 */
const plait_value *cli_fit(const char *name, const plait_value *value, const plait_type *type,
                           bool from_text);

/* What the picture options say, and for the rest what the model keeps from its training. */
plait_picture_options cli_picture_options_of(const cli_args *args, const plait_model *model);

/* cli_check() for a call that was given those. */
void cli_check_pictures(plait_status status);

/* A picture of uint8 or uint16[height, width, channels] in the size, layout, rank and type of the
 * model's input number `input`. */
const plait_value *cli_fit_picture(const cli_args *args, const plait_value *picture,
                                   const plait_model *model, int input);

#endif
