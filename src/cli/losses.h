/* The losses of `plait train`, from its options. */
#ifndef PLAIT_CLI_LOSSES_H
#define PLAIT_CLI_LOSSES_H

#include "cli/cli.h"

extern const cli_option cli_loss_options[]; /* --loss, --target, --of and so on */

/* A term for each --loss, with the options that follow it. The loss `of_pictures` is by default
 * cross-entropy against "label". */
const plait_loss_term *cli_read_losses(const cli_args *args, bool of_pictures, int *out_count);

/* The arrays that the terms name, each once. */
const char *const *cli_loss_keys(const plait_loss_term *terms, int term_count, int *out_count);

#endif
