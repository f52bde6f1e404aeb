/* Showing and saving named results. */
#ifndef PLAIT_CLI_RESULTS_H
#define PLAIT_CLI_RESULTS_H

#include "cli/cli.h"

/* Fails unless `path` is NULL, or has a folder that exists and a format that can hold results.
 * Called before the work, so that none is wasted. */
void cli_check_result_path(const char *path);

/* Saves a dictionary of results in the format that the path names, and says so. */
void cli_save_results(const plait_value *results, const char *path);

/* Prints the type, the range and the first elements of each. */
void cli_print_results(const plait_value *results);

/* Prints the `count` best classes of each sample, named by the lines of a file if it is given, or
 * else by any names that the model keeps. */
void cli_print_top(const plait_model *model, const plait_value *results, int64_t count,
                   const char *labels_path);

/* Whether the model keeps the names of the classes that the results score. */
bool cli_has_class_names(const plait_model *model, const plait_value *results);

#endif
