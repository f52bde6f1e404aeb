/* ONNX models, and the types of their inputs and outputs.
 *
 * A model never changes, so any number of threads may use it. Functions that transform one make
 * another, which shares its weights. Text and types from a model last as long as it does. */
#ifndef PLAIT_MODEL_H
#define PLAIT_MODEL_H

#include "plait/base.h"
#include "plait/value.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_model plait_model;

/* Loads an ONNX file with any external data. Large weights are mapped, not read. If their file is
 * then changed in place, calls that need the weights fail with PLAIT_IO_ERROR; renaming another
 * file over it does no harm. */
PLAIT_API plait_status plait_model_load(plait_context *context, const char *path,
                                        plait_model **out_model, plait_error *error);

/* Loads a model from the bytes of an ONNX file, which are not needed afterwards. */
PLAIT_API plait_status plait_model_parse(plait_context *context, const void *bytes, size_t size,
                                         plait_model **out_model, plait_error *error);

/* Where weights come from, other than the model's file and its folder. What these point at is
 * copied, and is not needed after loading. */
typedef struct plait_load_options {
    size_t size; /* sizeof(plait_load_options) */
    /* NULL, or the folder under which external data must lie, in place of the model's own. */
    const char *data_folder;
    /* NULL, or a dictionary of files of external data, as dense uint8 tensors by their locations.
     * Any that it lacks is read from the folder. */
    const plait_value *data_files;
    /* NULL, or a dictionary of tensors that replace the main graph's initializers of those names,
     * whose types and shapes they must have. A name that is no initializer's gets a warning. */
    const plait_value *initializers;
} plait_load_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_load_options_init(plait_load_options *options, size_t size);

/* plait_model_load() and plait_model_parse(), with options. */
PLAIT_API plait_status plait_model_load_with(plait_context *context, const char *path,
                                             const plait_load_options *options,
                                             plait_model **out_model, plait_error *error);
PLAIT_API plait_status plait_model_parse_with(plait_context *context, const void *bytes,
                                              size_t size, const plait_load_options *options,
                                              plait_model **out_model, plait_error *error);

/* Replaces the file at `path` whole or not at all. A model too large for one ONNX file gets a file
 * of external data beside it. */
PLAIT_API plait_status plait_model_save(const plait_model *model, const char *path,
                                        plait_error *error);

/* The bytes of an ONNX file, for plait_free(). */
PLAIT_API plait_status plait_model_serialize(const plait_model *model, void **out_bytes,
                                             size_t *out_size, plait_error *error);

/* Gives up the handle. Sessions and models made from this one stay valid. */
PLAIT_API void plait_model_release(plait_model *model);

/* Makes a model that also outputs the named values of the main graph, after its own outputs. */
PLAIT_API plait_status plait_model_expose(const plait_model *model, const char *const *names,
                                          int count, plait_model **out_model, plait_error *error);

/* Warning number `index` from loading or making the model, or NULL past the last. */
PLAIT_API const char *plait_model_warning(const plait_model *model, int index);

/* Number `index` of the files of external data that the model was loaded from, as its own file
 * names it, relative to its folder; or NULL past the last. */
PLAIT_API const char *plait_model_data_file(const plait_model *model, int index);

/* What the model says about itself, as a JSON object for plait_free(): "ir_version", "opset"
 * of ONNX's own domain, "producer", "producer_version", "domain", "version", "doc", "graph",
 * "graph_doc" and "properties". */
PLAIT_API plait_status plait_model_metadata(const plait_model *model, char **out_json,
                                            plait_error *error);

/* The type of an input or output. NULL is a type about which nothing is known. */
typedef struct plait_type plait_type;

/* The inputs, in the file's order. Past the last, the name and the type are NULL. An input with a
 * default need not be given. */
PLAIT_API int plait_model_input_count(const plait_model *model);
PLAIT_API const char *plait_model_input_name(const plait_model *model, int index);
PLAIT_API const plait_type *plait_model_input_type(const plait_model *model, int index);
PLAIT_API bool plait_model_input_has_default(const plait_model *model, int index);

/* The outputs, with the types that the file declares, which may be stale. */
PLAIT_API int plait_model_output_count(const plait_model *model);
PLAIT_API const char *plait_model_output_name(const plait_model *model, int index);
PLAIT_API const plait_type *plait_model_output_type(const plait_model *model, int index);

/* The position of an input or output. If there is none, the error suggests what was meant. */
PLAIT_API plait_status plait_model_find_input(const plait_model *model, const char *name,
                                              int *out_index, plait_error *error);
PLAIT_API plait_status plait_model_find_output(const plait_model *model, const char *name,
                                               int *out_index, plait_error *error);

typedef enum plait_type_kind {
    PLAIT_TYPE_UNKNOWN = 0,
    PLAIT_TYPE_TENSOR,
    PLAIT_TYPE_SEQUENCE,
    PLAIT_TYPE_MAP,
    PLAIT_TYPE_OPTIONAL,
} plait_type_kind;

PLAIT_API plait_type_kind plait_type_kind_of(const plait_type *type);

/* The element type of a tensor, or the type of a map's keys. */
PLAIT_API plait_dtype plait_type_dtype(const plait_type *type);

/* The rank of a tensor, or -1 if it is unknown. */
PLAIT_API int plait_type_rank(const plait_type *type);

/* The size of an axis, or -1 unless it is fixed; and its name, or NULL unless it has one. */
PLAIT_API int64_t plait_type_size(const plait_type *type, int axis);
PLAIT_API const char *plait_type_size_name(const plait_type *type, int axis);

/* What a sequence, map or optional holds. */
PLAIT_API const plait_type *plait_type_element(const plait_type *type);

#ifdef __cplusplus
}
#endif

#endif
