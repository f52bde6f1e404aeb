/* What the operating system lets this process use. */
#ifndef PL_BASE_MACHINE_H
#define PL_BASE_MACHINE_H

#include <stddef.h>

/* The least of the machine's memory, the control groups' limits and the resource limits. */
size_t pl_usable_memory(void);

/* The cores that the affinity mask and the control groups' quotas leave; at least 1. */
int pl_usable_cores(void);

#endif
