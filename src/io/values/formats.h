/* The readers and writers behind tensor_file.h, which calls them in the C locale.
 *
 * A reader fills a zeroed value, which its caller releases on failure. `options` is never NULL.
 * A writer appends a file's bytes to `file`. */
#ifndef PL_IO_VALUES_FORMATS_H
#define PL_IO_VALUES_FORMATS_H

#include "io/tensor_file.h"

typedef plait_status pl_value_reader(pl_env *env, plait_string file,
                                     const plait_read_options *options, pl_value *out_value);
pl_value_reader pl_read_npy, pl_read_npz, pl_read_safetensors, pl_read_json, pl_read_csv;

typedef plait_status pl_value_writer(pl_text *file, const pl_value *value);
pl_value_writer pl_write_npy, pl_write_npz, pl_write_json, pl_write_csv;

/* A caller's type without its "optional". It is never NULL, though its kind may be unknown. */
const pl_declared *pl_expected_type(const plait_type *type);

/* Tells the caller of a guess, or of something left out. */
void pl_note(const plait_read_options *options, plait_header otherwise, const char *format, ...)
    PL_PRINTF(3, 4);

/* A dense tensor for a format that holds just one. A list of maps with the same keys, which is how
 * classifiers give their scores, becomes a matrix with a column for each key. */
plait_status pl_as_one_tensor(pl_env *env, const pl_value *value, pl_tensor *out_tensor);

/* Whether `value` is such a list. */
bool pl_is_score_table(const pl_value *value);

/* Makes the elements of a dense tensor that come from a file what the kernels count on. */
void pl_tidy_elements(const pl_tensor *tensor);

/* A new tensor with a copy of the elements that `layout` borrows from a file. */
plait_status pl_copy_from_file(pl_env *env, const pl_tensor *layout, pl_tensor *out_tensor);

/* Appends a text file as UTF-8 without a byte order mark: from that or UTF-16, or with a note
 * from Latin-1. */
plait_status pl_decode_text(plait_string file, const plait_read_options *options, pl_text *text);

/* An element of PL_NUMBERS in the fewest digits that read back the same. */
pl_label pl_number_label(const pl_tensor *tensor, int64_t index);

/* Whether text needs an apostrophe before it in a CSV file: a spreadsheet would take it for a
 * formula, or would but for the apostrophes that it starts with. */
bool pl_needs_apostrophe(plait_string text);

/* A number in text. `integer` is set if it is written as one and fits. */
typedef struct pl_number {
    double real;
    int64_t integer;
    bool is_integer;
} pl_number;

/* Reads all of `text` as a decimal number, "nan" or "inf". */
bool pl_parse_number(const char *text, pl_number *out_number);

#endif
