/* Counting what runs ask of a device. */
#ifndef PLAIT_CLI_DEVICES_H
#define PLAIT_CLI_DEVICES_H

#include "cli/cli.h"

/* The counters that a repeated run moves. */
enum { CLI_COUNTERS = PLAIT_COUNT_ALLOCATIONS + 1 };

typedef struct cli_counts {
    const plait_device *device; /* NULL for the CPU. */
    int64_t by_counter[CLI_COUNTERS];
} cli_counts;

cli_counts cli_count_on(const plait_device *device);

/* Prints the mean of each counter over the runs since `start`, unless they were on the CPU. */
void cli_print_counts_since(const cli_counts *start, int64_t runs);

#endif
