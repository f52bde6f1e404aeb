/* safetensors files with metadata. formats.h has the reader of their tensors. */
#ifndef PL_IO_VALUES_SAFETENSORS_H
#define PL_IO_VALUES_SAFETENSORS_H

#include "base/value.h"

/* Appends a file that holds a dictionary of dense tensors under text keys, and one entry of
 * metadata. */
plait_status pl_encode_safetensors(pl_text *file, const pl_value *tensors, const char *key,
                                   const char *value);

/* An entry of a file's metadata; empty if it has none such. */
plait_status pl_safetensors_metadata(pl_env *env, plait_string file, const char *key,
                                     pl_label *out_value);

#endif
