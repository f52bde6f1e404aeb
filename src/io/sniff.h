/* Recognising the files that people hand over in place of a model. */
#ifndef PL_IO_SNIFF_H
#define PL_IO_SNIFF_H

#include <stddef.h>

/* What a file that failed to load seems to be, and what to do about it; NULL if nothing shows. */
const char *pl_sniff(const void *bytes, size_t size);

/* The same, for the stand-ins that a failed download leaves in place of a file of any kind. */
const char *pl_sniff_download(const void *bytes, size_t size);

#endif
