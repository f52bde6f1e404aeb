/* Files that hold one value: a TensorProto, SequenceProto, MapProto or OptionalProto.
 *
 * On failure the functions here leave what they have read so far, for the caller to release. */
#include "io/onnx.h"
#include "io/onnx/reader.h"

static plait_status read_value(pl_reader *r, ProtobufCMessage *message, pl_value *out_value);

/* `messages` is an array of pointers to one kind of message. */
static plait_status append_items(pl_reader *r, void *messages, size_t count, pl_value *list) {
    for (size_t i = 0; i < count; i++) {
        pl_value item = {0};
        PL_TRY(pl_list_insert(r->env, list, list->count, &item));
        PL_TRY(read_value(r, ((ProtobufCMessage **)messages)[i], &list->items[list->count - 1]));
    }
    return PLAIT_OK;
}

static plait_status read_sequence(pl_reader *r, Pl__SequenceProto *proto, pl_value *list) {
    list->kind = PLAIT_LIST;
    PL_TRY(append_items(r, proto->tensor_values, proto->n_tensor_values, list));
    PL_TRY(append_items(r, proto->sparse_tensor_values, proto->n_sparse_tensor_values, list));
    PL_TRY(append_items(r, proto->sequence_values, proto->n_sequence_values, list));
    PL_TRY(append_items(r, proto->map_values, proto->n_map_values, list));
    return append_items(r, proto->optional_values, proto->n_optional_values, list);
}

static pl_key key_at(const Pl__MapProto *proto, size_t index) {
    if (proto->n_string_keys == 0) return (pl_key){.number = proto->keys[index]};
    ProtobufCBinaryData text = proto->string_keys[index];
    return (pl_key){.text = {text.len > 0 ? (const char *)text.data : "", text.len}};
}

static plait_status pair_up(pl_env *env, const Pl__MapProto *proto, pl_value *values,
                            pl_value *dict) {
    size_t count = proto->n_string_keys ? proto->n_string_keys : proto->n_keys;
    if (count != values->count)
        return pl_fail(env, PLAIT_INVALID_DATA, "a map has %zu keys and %zu values", count,
                       values->count);
    pl_map seen = {0};
    for (size_t i = 0; i < count && !pl_failed(env); i++) {
        pl_key key = key_at(proto, i);
        if (key.text.data)
            pl_map_store(env, &seen, key.text.data, key.text.size, dict);
        else
            pl_map_store(env, &seen, &proto->keys[i], sizeof(int64_t), dict);
        if (seen.count <= i) pl_fail(env, PLAIT_INVALID_DATA, "a map has one key twice");
        if (!pl_failed(env)) pl_dict_append(env, dict, key, &values->items[i]);
    }
    pl_map_free(&seen);
    return pl_status(env);
}

static plait_status read_map(pl_reader *r, Pl__MapProto *proto, pl_value *dict) {
    dict->kind = PLAIT_DICT;
    pl_value values = {0};
    if (!proto->values || read_sequence(r, proto->values, &values) == PLAIT_OK)
        pair_up(r->env, proto, &values, dict);
    pl_value_release(&values);
    return pl_status(r->env);
}

static plait_status read_optional(pl_reader *r, Pl__OptionalProto *proto, pl_value *out_value) {
    void *contents[] = {proto->tensor_value, proto->sparse_tensor_value, proto->sequence_value,
                        proto->map_value, proto->optional_value};
    for (int i = 0; i < PL_COUNT(contents); i++)
        if (contents[i]) return read_value(r, contents[i], out_value);
    return PLAIT_OK;
}

/* A value's file is not checked for changes once it has been read, so its elements are copied
 * out. */
static plait_status read_tensor(pl_reader *r, Pl__TensorProto *proto, pl_tensor *tensor) {
    PL_TRY(pl_read_tensor(r, proto, tensor));
    if (!tensor->buffer || tensor->buffer->kind != PL_BUFFER_MAPPED) return PLAIT_OK;
    pl_tensor copy;
    PL_TRY(pl_tensor_clone(r->env, NULL, tensor, &copy));
    pl_tensor_release(tensor);
    *tensor = copy;
    return PLAIT_OK;
}

static plait_status read_value(pl_reader *r, ProtobufCMessage *message, pl_value *out_value) {
    const ProtobufCMessageDescriptor *type = message->descriptor;
    void *proto = message;
    if (type == &pl__sequence_proto__descriptor) return read_sequence(r, proto, out_value);
    if (type == &pl__map_proto__descriptor) return read_map(r, proto, out_value);
    if (type == &pl__optional_proto__descriptor) return read_optional(r, proto, out_value);
    out_value->kind = PLAIT_TENSOR;
    if (type == &pl__tensor_proto__descriptor) return read_tensor(r, proto, &out_value->tensor);
    return pl_read_sparse_tensor(r, proto, &out_value->tensor);
}

static const ProtobufCMessageDescriptor *message_for(pl_type_kind kind) {
    switch (kind) {
    case PL_TYPE_SEQUENCE: return &pl__sequence_proto__descriptor;
    case PL_TYPE_MAP: return &pl__map_proto__descriptor;
    case PL_TYPE_OPTIONAL: return &pl__optional_proto__descriptor;
    default: return &pl__tensor_proto__descriptor;
    }
}

static void read_message(pl_reader *r, const void *bytes, size_t size, pl_type_kind kind,
                         pl_value *out_value) {
    ProtobufCMessage *message = pl_wire_unpack(r->env, &r->scratch, message_for(kind), bytes, size);
    if (message) read_value(r, message, out_value);
}

static plait_status finish(pl_reader *r, pl_value *value) {
    if (pl_reader_close(r)) pl_value_release(value);
    return pl_status(r->env);
}

plait_status pl_onnx_read_value(pl_env *env, const char *path, pl_type_kind kind,
                                pl_value *out_value) {
    *out_value = (pl_value){0};
    pl_reader r;
    if (pl_reader_open(env, path, &r) == PLAIT_OK)
        read_message(&r, r.file->data, r.file->size, kind, out_value);
    return finish(&r, out_value);
}

plait_status pl_onnx_parse_value(pl_env *env, const void *bytes, size_t size, pl_type_kind kind,
                                 pl_value *out_value) {
    *out_value = (pl_value){0};
    pl_reader r = {.env = env};
    read_message(&r, bytes, size, kind, out_value);
    return finish(&r, out_value);
}
