/* safetensors: the length of a JSON header, that header, and the elements of each tensor. */
#include "io/values/formats.h"

#ifdef PL_WITH_JSON

#include <jansson.h>
#include <string.h>

static const char *const names[PL_DTYPE_COUNT] = {
    [PLAIT_BOOL] = "BOOL",
    [PLAIT_INT8] = "I8",
    [PLAIT_INT16] = "I16",
    [PLAIT_INT32] = "I32",
    [PLAIT_INT64] = "I64",
    [PLAIT_UINT8] = "U8",
    [PLAIT_UINT16] = "U16",
    [PLAIT_UINT32] = "U32",
    [PLAIT_UINT64] = "U64",
    [PLAIT_FLOAT16] = "F16",
    [PLAIT_BFLOAT16] = "BF16",
    [PLAIT_FLOAT32] = "F32",
    [PLAIT_FLOAT64] = "F64",
    [PLAIT_COMPLEX64] = "C64",
    [PLAIT_FLOAT8_E4M3FN] = "F8_E4M3",
    [PLAIT_FLOAT8_E5M2] = "F8_E5M2",
    [PLAIT_FLOAT8_E8M0] = "F8_E8M0",
};

static plait_status describe(pl_env *env, const char *type, const json_t *shape,
                             pl_tensor *out_layout) {
    int dtype = 0;
    while (dtype < PL_DTYPE_COUNT && !(names[dtype] && strcmp(names[dtype], type) == 0))
        dtype++;
    if (dtype == PL_DTYPE_COUNT)
        return pl_fail(env, PLAIT_UNSUPPORTED, "cannot read the type %s", type);
    int64_t dims[PLAIT_MAX_RANK + 1];
    int rank = (int)pl_min((int64_t)json_array_size(shape), PL_COUNT(dims));
    for (int axis = 0; axis < rank; axis++) {
        const json_t *size = json_array_get(shape, (size_t)axis);
        dims[axis] = json_is_integer(size) ? json_integer_value(size) : -1;
    }
    return pl_tensor_describe(env, (plait_dtype)dtype, rank, dims, out_layout);
}

/* `left` is the bytes that no tensor has claimed yet, so that overlaps cannot multiply the file. */
static plait_status read_tensor(pl_env *env, json_t *entry, plait_string elements, size_t *left,
                                pl_tensor *out) {
    const char *type;
    json_t *shape;
    json_int_t begin, end;
    if (json_unpack(entry, "{ss so s[II]}", "dtype", &type, "shape", &shape, "data_offsets", &begin,
                    &end) < 0 ||
        !json_is_array(shape))
        return pl_fail(env, PLAIT_INVALID_DATA, "it lacks a type, a shape or offsets");
    pl_tensor layout;
    PL_TRY(describe(env, type, shape, &layout));
    if (begin < 0 || end < begin || (uint64_t)end > elements.size || (size_t)(end - begin) > *left)
        return pl_fail(env, PLAIT_INVALID_DATA, "it lies outside the file, which may be cut short");
    size_t size = (size_t)(end - begin), width = pl_dtype_size(layout.dtype);
    if (size % width != 0 || size / width != (uint64_t)pl_tensor_count(&layout))
        return pl_fail(env, PLAIT_INVALID_DATA, "%zu bytes do not make %s", size,
                       pl_tensor_label(&layout).text);
    *left -= size;
    layout.data = (void *)(elements.data + begin);
    return pl_copy_from_file(env, &layout, out);
}

plait_status pl_read_safetensors(pl_env *env, plait_string file, const plait_read_options *options,
                                 pl_value *out_value) {
    uint64_t length = 0;
    if (file.size >= sizeof length) memcpy(&length, file.data, sizeof length);
    bool fits = length > 0 && length <= file.size - sizeof length;
    json_t *header =
        fits ? json_loadb(file.data + sizeof length, length, JSON_REJECT_DUPLICATES, NULL) : NULL;
    if (!json_is_object(header)) {
        json_decref(header);
        return pl_fail(env, PLAIT_INVALID_DATA, "the safetensors header is damaged or cut short");
    }
    size_t left = file.size - sizeof length - length;
    plait_string elements = {file.data + file.size - left, left};
    out_value->kind = PLAIT_DICT;
    for (void *at = json_object_iter(header); at && !pl_failed(env);
         at = json_object_iter_next(header, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, "__metadata__") == 0) continue;
        pl_value item = {.kind = PLAIT_TENSOR};
        if (read_tensor(env, json_object_iter_value(at), elements, &left, &item.tensor) == PLAIT_OK)
            pl_dict_append(env, out_value, pl_text_key(name), &item);
        pl_error_prefix(env, "tensor '%s'", name);
    }
    json_decref(header);
    return pl_status(env);
}

#else

plait_status pl_read_safetensors(pl_env *env, plait_string file, const plait_read_options *options,
                                 pl_value *out_value) {
    return pl_fail_without(env, "safetensors files", "PLAIT_WITH_JSON");
}

#endif
