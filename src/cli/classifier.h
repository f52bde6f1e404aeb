/* What `plait train` settles by itself when its data is a folder of pictures for each class. */
#ifndef PLAIT_CLI_CLASSIFIER_H
#define PLAIT_CLI_CLASSIFIER_H

#include "cli/cli.h"

/* Gives the model any head that the classes need, what cli_adapt() gives it, and their names. It
 * fills in the defaults of the options for pictures. `output` is where the result will go. */
const plait_model *cli_prepare_classifier(const cli_args *args, const plait_model *model,
                                          const plait_dataset *pictures, const char *output,
                                          plait_trainer_options *options, plait_fit_options *fit);

#endif
