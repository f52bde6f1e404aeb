/* The data that `plait train` is given. What these make is kept until the end. */
#ifndef PLAIT_CLI_DATASETS_H
#define PLAIT_CLI_DATASETS_H

#include "cli/cli.h"

/* Whether the operands after the first are one folder, which may have pictures. */
bool cli_has_one_folder(const cli_args *args);

/* The data in those operands, for a trainer with these losses. */
const plait_dataset *cli_open_data(const cli_args *args, const plait_model *model,
                                   const plait_trainer_options *options);

/* What --validation gives: a share of the data, or else 0; and data of its own, or else NULL. */
double cli_validation_share(const cli_args *args);
const plait_dataset *cli_open_validation(const cli_args *args, const plait_model *model,
                                         const plait_trainer_options *options,
                                         const plait_dataset *data);

#endif
