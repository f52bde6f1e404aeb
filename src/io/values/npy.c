/* NumPy's .npy: a magic string, a header that is a Python dictionary, and the elements. */
#include "io/values/formats.h"

#include "base/memory.h"
#include "base/utf8.h"
#include "io/values/pieces.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";

static const char *const codes[PL_DTYPE_COUNT] = {
    [PLAIT_BOOL] = "b1",      [PLAIT_INT8] = "i1",        [PLAIT_INT16] = "i2",
    [PLAIT_INT32] = "i4",     [PLAIT_INT64] = "i8",       [PLAIT_UINT8] = "u1",
    [PLAIT_UINT16] = "u2",    [PLAIT_UINT32] = "u4",      [PLAIT_UINT64] = "u8",
    [PLAIT_FLOAT16] = "f2",   [PLAIT_FLOAT32] = "f4",     [PLAIT_FLOAT64] = "f8",
    [PLAIT_COMPLEX64] = "c8", [PLAIT_COMPLEX128] = "c16",
};

typedef struct header {
    char code[24]; /* Such as "f4" or "U12". */
    bool big_endian, fortran_order;
    int rank;
    int64_t dims[PLAIT_MAX_RANK + 1];
    size_t item_size;
    plait_string elements;
} header;

static plait_status fail_on_header(pl_env *env) {
    return pl_fail(env, PLAIT_INVALID_DATA, "the .npy header is damaged or cut short");
}

/* The text after "'key':", or "". */
static const char *find_entry(const char *text, const char *key) {
    const char *found = strstr(text, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static plait_status parse_shape(pl_env *env, const char *text, header *h) {
    if (*text++ != '(') return fail_on_header(env);
    /* Python 2 wrote an L after long integers. */
    while (isdigit((unsigned char)*(text += strspn(text, "L, "))) && h->rank <= PLAIT_MAX_RANK) {
        char *end;
        h->dims[h->rank++] = strtoll(text, &end, 10);
        text = end;
    }
    return *text == ')' || h->rank > PLAIT_MAX_RANK ? PLAIT_OK : fail_on_header(env);
}

static plait_status parse_header(pl_env *env, const char *text, header *h) {
    const char *type = find_entry(text, "descr"), *order = find_entry(text, "fortran_order");
    if (*type == '[')
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "the array has named fields; save each as an array of its own");
    h->big_endian = *type == '>';
    type += strspn(type, "<>|=");
    size_t length = strcspn(type, "'\"");
    if (length == 0 || length >= sizeof h->code || (*order != 'T' && *order != 'F'))
        return fail_on_header(env);
    memcpy(h->code, type, length);
    uint64_t width = strtoull(h->code + 1, NULL, 10);
    if (width > INT32_MAX) return fail_on_header(env);
    h->item_size = (size_t)width * (h->code[0] == 'U' ? 4 : 1);
    h->fortran_order = *order == 'T';
    return parse_shape(env, find_entry(text, "shape"), h);
}

static plait_status read_header(pl_env *env, plait_string file, header *h) {
    if (!pl_string_has_at(file, 0, magic))
        return pl_fail(env, PLAIT_INVALID_DATA, "this is not a .npy file, as numpy.save writes");
    if (file.size < 12) return fail_on_header(env);
    size_t start = file.data[6] == 1 ? 10 : 12, length = 0;
    for (size_t at = start; at-- > 8;)
        length = length << 8 | (uint8_t)file.data[at];
    if (length > file.size - start) return fail_on_header(env);
    h->elements = (plait_string){file.data + start + length, file.size - start - length};
    pl_text text = {.env = env};
    pl_text_append(&text, file.data + start, length);
    if (!pl_failed(env)) parse_header(env, text.data, h);
    pl_free(text.data);
    return pl_status(env);
}

static plait_dtype choose_dtype(pl_env *env, const header *h, const pl_declared *expected) {
    if (h->code[0] == 'U' || h->code[0] == 'S') return PLAIT_STRING;
    for (plait_dtype dtype = 0; (int)dtype < PL_DTYPE_COUNT; dtype++)
        if (codes[dtype] && strcmp(codes[dtype], h->code) == 0) return dtype;
    /* numpy saves the types of ml_dtypes as anonymous bytes. */
    if (strcmp(h->code, "V2") == 0) return PLAIT_BFLOAT16;
    bool one_byte = strcmp(h->code, "V1") == 0 || strcmp(h->code, "f1") == 0;
    if (one_byte && !codes[expected->dtype] && pl_dtype_size(expected->dtype) == 1)
        return expected->dtype;
    if (h->code[0] == 'O')
        pl_fail(env, PLAIT_INVALID_DATA,
                "the array holds pickled Python objects; save array.astype(str) or "
                "array.astype(float) instead");
    else
        pl_fail(env, PLAIT_INVALID_DATA, "cannot read numpy's type '%s'; save the array as float32",
                h->code);
    return PLAIT_UNDEFINED;
}

static void reverse_bytes(const pl_tensor *tensor) {
    size_t width = pl_dtype_size(tensor->dtype) / (pl_dtype_in(tensor->dtype, PL_NUMBERS) ? 1 : 2);
    char *end = (char *)tensor->data + pl_tensor_bytes(tensor);
    for (char *number = tensor->data; number < end; number += width) {
        for (char *low = number, *high = number + width - 1; low < high; low++, high--) {
            char byte = *low;
            *low = *high;
            *high = byte;
        }
    }
}

/* Appends one string of fixed width, without the zeros that pad it. */
static void append_string(pl_text *text, const header *h, const char *item) {
    size_t size = h->item_size;
    while (size > 0 && !item[size - 1])
        size--;
    if (h->code[0] == 'S') pl_text_append(text, item, size);
    for (size_t at = 0; h->code[0] == 'U' && at < size; at += 4) {
        uint32_t character;
        memcpy(&character, item + at, sizeof character);
        pl_utf8_append(text, h->big_endian ? __builtin_bswap32(character) : character);
    }
}

static plait_status read_strings(pl_env *env, const header *h, pl_tensor layout, pl_tensor *out) {
    int64_t count = pl_tensor_count(&layout);
    plait_string *strings = layout.data = pl_alloc(env, (size_t)count, sizeof *strings);
    pl_text text = {.env = env};
    pl_text_append(&text, "", 0);
    for (int64_t i = 0; i < count && !pl_failed(env); i++) {
        size_t start = text.size;
        append_string(&text, h, h->elements.data + (size_t)i * h->item_size);
        strings[i].size = text.size - start;
    }
    for (int64_t i = 0; i < count && !pl_failed(env); i++)
        strings[i].data = i ? strings[i - 1].data + strings[i - 1].size : text.data;
    if (!pl_failed(env)) pl_tensor_clone(env, NULL, &layout, out);
    pl_free(text.data);
    pl_free(strings);
    return pl_status(env);
}

plait_status pl_read_npy(pl_env *env, plait_string file, const plait_read_options *options,
                         pl_value *out_value) {
    header h = {0};
    PL_TRY(read_header(env, file, &h));
    plait_dtype dtype = choose_dtype(env, &h, pl_expected_type(options->expected));
    PL_TRY(pl_status(env));
    pl_tensor layout;
    PL_TRY(pl_tensor_describe(env, dtype, h.rank, h.dims, &layout));
    if ((uint64_t)pl_tensor_count(&layout) > h.elements.size / (h.item_size ? h.item_size : 1))
        return pl_fail(env, PLAIT_INVALID_DATA, "the file is cut short: %zu bytes cannot hold %s",
                       h.elements.size, pl_tensor_label(&layout).text);
    for (int axis = 0; h.fortran_order && axis < h.rank; axis++)
        layout.strides[axis] = pl_product(h.dims, 0, axis);

    out_value->kind = PLAIT_TENSOR;
    if (dtype == PLAIT_STRING) return read_strings(env, &h, layout, &out_value->tensor);
    layout.data = (void *)h.elements.data;
    PL_TRY(pl_copy_from_file(env, &layout, &out_value->tensor));
    if (h.big_endian) reverse_bytes(&out_value->tensor);
    return PLAIT_OK;
}

/* Whatever is wrong with the file is for pl_read_npy() to say. */
bool pl_npy_is_plain(pl_env *env, plait_string head, uint64_t size, pl_tensor *out_layout,
                     size_t *out_start) {
    pl_env quiet;
    pl_env_init(&quiet, env->context);
    header h = {0};
    if (read_header(&quiet, head, &h) || h.big_endian || (h.fortran_order && h.rank > 1))
        return false;
    plait_dtype dtype = choose_dtype(&quiet, &h, pl_expected_type(NULL));
    if (pl_failed(&quiet) || dtype == PLAIT_STRING ||
        pl_tensor_describe(&quiet, dtype, h.rank, h.dims, out_layout))
        return false;
    *out_start = (size_t)(h.elements.data - head.data);
    return (uint64_t)pl_tensor_count(out_layout) <= (size - *out_start) / pl_dtype_size(dtype);
}

static void write_header(pl_text *file, const char *code, const pl_tensor *tensor) {
    enum { PREFIX = 10, ALIGNMENT = 64 };
    size_t start = file->size;
    pl_text_append(file, "\x93NUMPY\1\0\0\0", PREFIX);
    pl_text_printf(file, "{'descr': '<%s', 'fortran_order': False, 'shape': (", code);
    for (int axis = 0; axis < tensor->rank; axis++)
        pl_text_printf(file, "%" PRId64 ",", tensor->dims[axis]);
    pl_text_printf(file, ")}");
    pl_text_printf(file, "%*s\n", (int)(ALIGNMENT - 1 - (file->size - start) % ALIGNMENT), "");
    uint16_t length = (uint16_t)(file->size - start - PREFIX);
    if (!pl_failed(file->env))
        memcpy(file->data + start + PREFIX - sizeof length, &length, sizeof length);
}

/* Writes each string as `width` characters of UTF-32. A byte that is not UTF-8 becomes a surrogate,
 * as under Python's "surrogateescape". With no file, it returns the width that is needed. */
static size_t write_strings(pl_text *file, const pl_tensor *tensor, size_t width) {
    const plait_string *strings = tensor->data;
    for (int64_t i = 0, count = pl_tensor_count(tensor); i < count; i++) {
        size_t written = 0;
        for (size_t at = 0; at < strings[i].size || (file && written < width); written++) {
            uint32_t character = 0;
            if (at < strings[i].size) {
                int length = pl_utf8_decode(strings[i].data + at, strings[i].size - at, &character);
                if (length == 0) character = 0xdc00 + (uint8_t)strings[i].data[at];
                at += length ? (size_t)length : 1;
            }
            if (file) pl_text_append(file, &character, sizeof character);
        }
        if (written > width) width = written;
    }
    return width;
}

/* numpy lacks the narrow types, which widen without loss. */
static plait_dtype numpy_type_for(plait_dtype dtype) {
    if (codes[dtype] || dtype == PLAIT_STRING) return dtype;
    return pl_dtype_is_float(dtype)        ? PLAIT_FLOAT32
           : pl_dtype_in(dtype, PL_SIGNED) ? PLAIT_INT8
                                           : PLAIT_UINT8;
}

plait_status pl_write_npy(pl_text *file, const pl_value *value) {
    pl_tensor given, tensor;
    PL_TRY(pl_as_one_tensor(file->env, value, &given));
    pl_tensor_dense(file->env, NULL, &given, numpy_type_for(given.dtype), &tensor);
    pl_tensor_release(&given);
    PL_TRY(pl_status(file->env));
    if (tensor.dtype == PLAIT_STRING) {
        size_t width = write_strings(NULL, &tensor, 1);
        pl_label code = {0};
        pl_label_printf(&code, "U%zu", width);
        write_header(file, code.text, &tensor);
        write_strings(file, &tensor, width);
    } else {
        write_header(file, codes[tensor.dtype], &tensor);
        pl_text_append(file, tensor.data, pl_tensor_bytes(&tensor));
    }
    pl_tensor_release(&tensor);
    return pl_status(file->env);
}
