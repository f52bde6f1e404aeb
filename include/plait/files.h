/* Values in files. A format whose library this build lacks gives PLAIT_UNSUPPORTED. */
#ifndef PLAIT_FILES_H
#define PLAIT_FILES_H

#include "plait/model.h"
#include "plait/value.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Reads .npy, .pb (ONNX's own), .json, .csv, or a picture as uint8[height, width,
 * channels]; or .npz or .safetensors as a dictionary. `expected`, which may be NULL, settles what
 * the format leaves open, such as whether a JSON array is a tensor or a list. Numbers in text
 * become int64 if all are whole, or else float64. */
PLAIT_API plait_status plait_value_read(plait_context *context, const char *path,
                                        const plait_type *expected, plait_value **out_value,
                                        plait_error *error);

/* Reads JSON text likewise. */
PLAIT_API plait_status plait_value_parse(plait_context *context, const char *json,
                                         const plait_type *expected, plait_value **out_value,
                                         plait_error *error);

/* Replaces a file, whole or not at all, in the format that its extension names: .npz for a
 * dictionary of tensors, .json for any value, .npy or .csv for a tensor, or .png for a picture. */
PLAIT_API plait_status plait_value_write(plait_context *context, const plait_value *value,
                                         const char *path, plait_error *error);

/* Replaces a file by `size` bytes, whole or not at all. */
PLAIT_API plait_status plait_file_write(plait_context *context, const char *path, const void *bytes,
                                        size_t size, plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
