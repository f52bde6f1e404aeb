/* safetensors: the length of a JSON header, that header, and the elements of each tensor. */
#include "io/values/safetensors.h"

#include "base/json.h"
#include "base/memory.h"
#include "io/values/formats.h"
#include "io/values/pieces.h"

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

/* Writing */

static void describe_entry(pl_text *json, const pl_tensor *tensor, int64_t begin) {
    pl_json_open(json, '{');
    pl_json_string(pl_json_key(json, "dtype"), names[tensor->dtype]);
    pl_json_open(pl_json_key(json, "shape"), '[');
    for (int axis = 0; axis < tensor->rank; axis++)
        pl_json_int(json, tensor->dims[axis]);
    pl_json_close(json, ']');
    pl_json_open(pl_json_key(json, "data_offsets"), '[');
    pl_json_int(json, begin);
    pl_json_int(json, begin + (int64_t)pl_tensor_bytes(tensor));
    pl_json_close(json, ']');
    pl_json_close(json, '}');
}

/* The widest types go first, which aligns every tensor, since the format allows no gaps. */
static void write_entries(pl_text *header, pl_text *elements, const pl_value *tensors) {
    for (size_t width = sizeof(int64_t); width > 0; width /= 2) {
        for (size_t i = 0; i < tensors->count; i++) {
            const pl_tensor *tensor = &tensors->items[i].tensor;
            if (pl_dtype_size(tensor->dtype) != width) continue;
            describe_entry(pl_json_key(header, tensors->keys[i].text.data), tensor,
                           (int64_t)elements->size);
            pl_text_append(elements, tensor->data, pl_tensor_bytes(tensor));
        }
    }
}

plait_status pl_encode_safetensors(pl_text *file, const pl_value *tensors, const char *key,
                                   const char *value) {
    for (size_t i = 0; i < tensors->count; i++)
        if (!names[tensors->items[i].tensor.dtype])
            return pl_fail(file->env, PLAIT_UNSUPPORTED, "safetensors files cannot hold %s",
                           pl_dtype_name(tensors->items[i].tensor.dtype));
    pl_text header = {.env = file->env}, elements = {.env = file->env};
    pl_json_open(&header, '{');
    pl_json_open(pl_json_key(&header, "__metadata__"), '{');
    pl_json_string(pl_json_key(&header, key), value);
    pl_json_close(&header, '}');
    write_entries(&header, &elements, tensors);
    pl_json_close(&header, '}');
    uint64_t length = (uint64_t)pl_round_up((int64_t)header.size, sizeof length);
    pl_text_append(&header, "       ", length - header.size);
    pl_text_append(file, &length, sizeof length);
    if (header.data) pl_text_append(file, header.data, header.size);
    if (elements.data) pl_text_append(file, elements.data, elements.size);
    pl_free(header.data);
    pl_free(elements.data);
    return pl_status(file->env);
}

/* Reading */

#ifdef PL_WITH_JSON

#include <jansson.h>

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
static plait_status find_tensor(pl_env *env, json_t *entry, plait_string elements, size_t *left,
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
    *out = layout;
    return PLAIT_OK;
}

/* NULL on failure. `out_left` gets the size of the rest of the file. */
static json_t *read_header(pl_env *env, plait_string file, size_t *out_left) {
    uint64_t length = 0;
    if (file.size >= sizeof length) memcpy(&length, file.data, sizeof length);
    bool fits = length > 0 && length <= file.size - sizeof length;
    json_t *header =
        fits ? json_loadb(file.data + sizeof length, length, JSON_REJECT_DUPLICATES, NULL) : NULL;
    *out_left = file.size - sizeof length - length;
    if (json_is_object(header)) return header;
    json_decref(header);
    pl_fail(env, PLAIT_INVALID_DATA, "the safetensors header is damaged or cut short");
    return NULL;
}

plait_status pl_safetensors_metadata(pl_env *env, plait_string file, const char *key,
                                     pl_label *out_value) {
    size_t left;
    json_t *header = read_header(env, file, &left);
    const char *value =
        json_string_value(json_object_get(json_object_get(header, "__metadata__"), key));
    *out_value = (pl_label){""};
    if (value) pl_label_printf(out_value, "%s", value);
    json_decref(header);
    return pl_status(env);
}

plait_status pl_index_safetensors(pl_env *env, plait_string file, pl_value *out_views) {
    size_t left;
    json_t *header = read_header(env, file, &left);
    if (!header) return pl_status(env);
    plait_string elements = {file.data + file.size - left, left};
    out_views->kind = PLAIT_DICT;
    for (void *at = json_object_iter(header); at && !pl_failed(env);
         at = json_object_iter_next(header, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, "__metadata__") == 0) continue;
        pl_value item = {.kind = PLAIT_TENSOR};
        if (find_tensor(env, json_object_iter_value(at), elements, &left, &item.tensor) == PLAIT_OK)
            pl_dict_append(env, out_views, pl_text_key(name), &item);
        pl_error_prefix(env, "tensor '%s'", name);
    }
    json_decref(header);
    return pl_status(env);
}

#else

plait_status pl_safetensors_metadata(pl_env *env, plait_string file, const char *key,
                                     pl_label *out_value) {
    return pl_fail_without(env, "safetensors files", "PLAIT_WITH_JSON");
}

plait_status pl_index_safetensors(pl_env *env, plait_string file, pl_value *out_views) {
    return pl_fail_without(env, "safetensors files", "PLAIT_WITH_JSON");
}

#endif

plait_status pl_read_safetensors(pl_env *env, plait_string file, const plait_read_options *options,
                                 pl_value *out_value) {
    PL_TRY(pl_index_safetensors(env, file, out_value));
    for (size_t i = 0; i < out_value->count; i++) {
        pl_tensor *tensor = &out_value->items[i].tensor, view = *tensor;
        if (pl_copy_from_file(env, &view, tensor))
            return pl_error_prefix(env, "tensor '%s'", out_value->keys[i].text.data);
    }
    return PLAIT_OK;
}
