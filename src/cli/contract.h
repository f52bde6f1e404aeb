/* The options that tell `plait check` what to take for granted and what to demand. */
#ifndef PLAIT_CLI_CONTRACT_H
#define PLAIT_CLI_CONTRACT_H

#include "cli/cli.h"

/* --dim, --value, --expect, --independent, --assume-declared, --strict */
extern const cli_option cli_contract_options[];

/* The contract that those make for a model. It lasts until the end. */
plait_contract cli_contract(const cli_args *args, const plait_model *model);

#endif
