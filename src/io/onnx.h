/* ONNX models and values, in and out. */
#ifndef PL_IO_ONNX_H
#define PL_IO_ONNX_H

#include "base/value.h"
#include "ir/ir.h"
#include "plait/model.h"

/* Loads a model as it is written, with its nodes sorted so that they can run in order. Large
 * weights stay in a mapping of the file, or of its external data. */
plait_status pl_onnx_load(pl_env *env, const char *path, pl_model **out_model);

/* The same from memory, which is not needed afterwards. External data is refused. */
plait_status pl_onnx_parse(pl_env *env, const void *bytes, size_t size, pl_model **out_model);

/* Those two, with other sources of weights. The dictionaries hold tensors on the host, by name. */
plait_status pl_onnx_load_with(pl_env *env, const char *path, plait_load_options sources,
                               pl_model **out_model);
plait_status pl_onnx_parse_with(pl_env *env, const void *bytes, size_t size,
                                plait_load_options sources, pl_model **out_model);

/* Replaces the file at `path` whole or not at all. Weights go to external data beside it if the
 * model is too large for one file. Values get unique names, inputs and outputs keeping theirs, and
 * the types written are the `declared` ones. */
plait_status pl_onnx_save(pl_env *env, const pl_model *model, const char *path);

/* The same, with a lower bound than protobuf's 2 GiB on what one file may hold. */
plait_status pl_onnx_save_split(pl_env *env, const pl_model *model, const char *path,
                                size_t most_in_one_file);

/* The same into memory, for pl_free(). */
plait_status pl_onnx_serialize(pl_env *env, const pl_model *model, void **out_bytes,
                               size_t *out_size);

/* Reads a TensorProto, SequenceProto, MapProto or OptionalProto file, as `kind` says. */
plait_status pl_onnx_read_value(pl_env *env, const char *path, pl_type_kind kind,
                                pl_value *out_value);

/* The same from memory, which is not needed afterwards. External data is refused. */
plait_status pl_onnx_parse_value(pl_env *env, const void *bytes, size_t size, pl_type_kind kind,
                                 pl_value *out_value);

#endif
