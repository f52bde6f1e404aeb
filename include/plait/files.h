/* Values in files. A format whose library this build lacks gives PLAIT_UNSUPPORTED. */
#ifndef PLAIT_FILES_H
#define PLAIT_FILES_H

#include "plait/model.h"
#include "plait/value.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Reads .npy, .pb (ONNX's own), .json, .csv, or a picture as upright uint8[height, width,
 * channels]; or .npz or .safetensors as a dictionary. `expected`, which may be NULL, settles what
 * the format leaves open, such as whether a JSON array is a tensor or a list. Numbers in text
 * become int64 if all are whole, or else float64. To learn which lines of a table are left out,
 * use plait_value_read_with(). */
PLAIT_API plait_status plait_value_read(plait_context *context, const char *path,
                                        const plait_type *expected, plait_value **out_value,
                                        plait_error *error);

/* Whether the first row of a table names its columns. */
typedef enum plait_header {
    PLAIT_HEADER_GUESS = 0,
    PLAIT_HEADER_YES,
    PLAIT_HEADER_NO
} plait_header;

/* A value that a file may hold by name. `type` may be NULL. */
typedef struct plait_field {
    const char *name;
    const plait_type *type;
} plait_field;

typedef struct plait_read_options {
    size_t size;
    const plait_type *expected;
    plait_header header;
    /* These give the members of a JSON object their types, and pick columns from a table: if its
     * header has any of the names, the result is a dictionary with a matrix of one column for each.
     * If not, the result is the whole table as `expected`; or an empty dictionary, if that is NULL.
     * A type that has several columns picks none, nor does one that may if `expected` is set. */
    const plait_field *fields;
    size_t field_count;
    /* Puts the other columns in that dictionary too, as one matrix of the `expected` type under
     * this name, unless a column has taken the name. */
    const char *rest;
    /* Gives a picture of more than 8 bits as uint16, with 65535 for white. */
    bool keep_depth;
    /* Is told of each guess, and of what is left out. If the guess is about a header, `otherwise`
     * is the setting that gives the other reading; or else it is PLAIT_HEADER_GUESS. */
    void (*note)(void *user, const char *message, plait_header otherwise);
    void *user;
    plait_interrupt interrupt;
} plait_read_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_read_options_init(plait_read_options *options, size_t size);

/* What a file turned out to hold. Only arrays have an element type and a shape of their own. */
typedef enum plait_content {
    PLAIT_CONTENT_ARRAYS = 0,
    PLAIT_CONTENT_JSON,
    PLAIT_CONTENT_TABLE,
    PLAIT_CONTENT_PICTURE,
} plait_content;

/* plait_value_read() with options. `out_content` may be NULL. */
PLAIT_API plait_status plait_value_read_with(plait_context *context, const char *path,
                                             const plait_read_options *options,
                                             plait_value **out_value, plait_content *out_content,
                                             plait_error *error);

/* Reads JSON text as plait_value_read() does. */
PLAIT_API plait_status plait_value_parse(plait_context *context, const char *json,
                                         const plait_type *expected, plait_value **out_value,
                                         plait_error *error);

/* Replaces a file, whole or not at all, in the format that its extension names: .npz for a
 * dictionary of tensors, .json for any value, .npy or .csv for a tensor, or .png for a picture.
 * In .csv, text that a spreadsheet would take for a formula gets an apostrophe before it. */
PLAIT_API plait_status plait_value_write(plait_context *context, const plait_value *value,
                                         const char *path, plait_error *error);

typedef struct plait_write_options {
    size_t size;
    plait_interrupt interrupt;
} plait_write_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_write_options_init(plait_write_options *options, size_t size);

/* plait_value_write() with options. */
PLAIT_API plait_status plait_value_write_with(plait_context *context, const plait_value *value,
                                              const char *path, const plait_write_options *options,
                                              plait_error *error);

/* Replaces a file by `size` bytes, whole or not at all. */
PLAIT_API plait_status plait_file_write(plait_context *context, const char *path, const void *bytes,
                                        size_t size, plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
