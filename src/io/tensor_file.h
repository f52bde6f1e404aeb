/* Values in the files that people keep them in. plait/files.h describes the formats. */
#ifndef PL_IO_TENSOR_FILE_H
#define PL_IO_TENSOR_FILE_H

#include "base/value.h"
#include "ir/type.h"
#include "plait/files.h"

typedef enum pl_value_format {
    PL_FORMAT_NPY,
    PL_FORMAT_NPZ,
    PL_FORMAT_SAFETENSORS,
    PL_FORMAT_JSON,
    PL_FORMAT_CSV,
    PL_FORMAT_PICTURE,
    PL_FORMAT_COUNT,
} pl_value_format;

/* Reads a value from a file's bytes, which are not needed afterwards. `options` may be NULL. */
plait_status pl_value_decode(pl_env *env, pl_value_format format, const void *bytes, size_t size,
                             const plait_read_options *options, pl_value *out_value);

/* Reads a file in the format that its first bytes show, or failing that its extension. */
plait_status pl_value_read(pl_env *env, const char *path, const plait_read_options *options,
                           pl_value *out_value, plait_content *out_content);

/* Replaces a file, whole or not at all, in the format that its extension names. */
plait_status pl_value_write(pl_env *env, const pl_value *value, const char *path);

#endif
