#include "io/onnx/wire.h"

#include "base/memory.h"
#include "ir/ir.h"

#include <limits.h>
#include <string.h>

enum {
    MAX_DEPTH = 4 * PL_MAX_NESTING, /* A subgraph lies three messages below its parent. */
    MAX_MESSAGES = 25 * PL_MAX_NODES,
    LENGTH_BYTES = 5, /* Lengths are padded to this, so that they can be filled in afterwards. */
    FLOAT_DATA = 4,   /* The fields of TensorProto that can stay in the file. */
    RAW_DATA = 9,
    DOUBLE_DATA = 10,
};

typedef struct span {
    const uint8_t *at, *end;
} span;

typedef struct field {
    uint32_t number;
    ProtobufCWireType wire;
    const uint8_t *start; /* Where the field's tag starts. */
    span value;
} field;

typedef struct walker {
    pl_env *env;
    span file;
    pl_text copy;
    size_t messages; /* How many have been walked, which MAX_MESSAGES bounds. */
    int depth;
    bool verbatim; /* Within a part that is only kept for saving, and so needs its weights. */
} walker;

static size_t span_size(span bytes) {
    return (size_t)(bytes.end - bytes.at);
}

static bool read_varint(span *bytes, uint64_t *out_value) {
    *out_value = 0;
    for (int shift = 0; shift < 64 && bytes->at < bytes->end; shift += 7) {
        uint8_t byte = *bytes->at++;
        *out_value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

static plait_status fail_at(walker *w, const uint8_t *at, const char *fault) {
    return pl_fail(w->env, PLAIT_INVALID_MODEL,
                   "the file is damaged or is not ONNX: %s at byte %td", fault, at - w->file.at);
}

/* Reports a field at `start` that needs `missing` more bytes than its message has. */
static plait_status fail_overrun(walker *w, const uint8_t *start, uint64_t missing) {
    if (w->depth > 1 || missing > (uint64_t)1 << 40)
        return fail_at(w, start, "a field overruns its message");
    size_t size = span_size(w->file);
    return pl_fail(w->env, PLAIT_INVALID_MODEL,
                   "the file is truncated: it has %zu bytes and needs at least %zu; download or "
                   "export it again",
                   size, size + (size_t)missing);
}

/* Takes the first field off `bytes`. */
static plait_status read_field(walker *w, span *bytes, field *out_field) {
    const uint8_t *start = bytes->at;
    uint64_t tag, size = 0, number;
    bool whole = read_varint(bytes, &tag);
    if (whole && (tag >> 3 == 0 || tag > UINT32_MAX))
        return fail_at(w, start, "a field has an impossible number");
    switch (tag & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT: whole = whole && read_varint(bytes, &number); break;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED: whole = whole && read_varint(bytes, &size); break;
    case PROTOBUF_C_WIRE_TYPE_32BIT: size = 4; break;
    case PROTOBUF_C_WIRE_TYPE_64BIT: size = 8; break;
    default: return fail_at(w, start, "a field has an unknown encoding");
    }
    if (!whole && bytes->at < bytes->end) return fail_at(w, start, "a number is too long");
    if (!whole) return fail_overrun(w, start, 1);
    if (size > span_size(*bytes)) return fail_overrun(w, start, size - span_size(*bytes));
    *out_field = (field){(uint32_t)(tag >> 3), tag & 7, start, {bytes->at, bytes->at + size}};
    bytes->at += size;
    return PLAIT_OK;
}

static bool has_fitting_encoding(const ProtobufCFieldDescriptor *known, const field *f) {
    bool prefixed = f->wire == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    if (prefixed && known->label == PROTOBUF_C_LABEL_REPEATED) return true;
    switch (known->type) {
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE: return prefixed;
    case PROTOBUF_C_TYPE_FLOAT: return f->wire == PROTOBUF_C_WIRE_TYPE_32BIT;
    case PROTOBUF_C_TYPE_DOUBLE: return f->wire == PROTOBUF_C_WIRE_TYPE_64BIT;
    default: return f->wire == PROTOBUF_C_WIRE_TYPE_VARINT;
    }
}

/* Starts a length-prefixed field in the copy, and returns where its contents begin. */
static size_t open_field(walker *w, uint32_t number) {
    uint32_t tag = number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    const uint8_t header[2 + LENGTH_BYTES] = {(uint8_t)(tag | 0x80), (uint8_t)(tag >> 7)};
    pl_text_append(&w->copy, header, sizeof header);
    return w->copy.size;
}

static plait_status close_field(walker *w, size_t contents) {
    PL_TRY(pl_status(w->env));
    if (w->copy.size > INT_MAX)
        return pl_fail(w->env, PLAIT_LIMIT_EXCEEDED, "the file passes 2 GiB without its weights");
    size_t size = w->copy.size - contents;
    uint8_t *length = (uint8_t *)w->copy.data + contents - LENGTH_BYTES;
    for (int i = 0; i < LENGTH_BYTES; i++, size >>= 7)
        length[i] = (uint8_t)((size & 0x7f) | (i + 1 < LENGTH_BYTES ? 0x80 : 0));
    return PLAIT_OK;
}

static bool holds_elements(const field *f) {
    return f->number == RAW_DATA || f->number == FLOAT_DATA || f->number == DOUBLE_DATA;
}

/* Whether a tensor's elements are in one piece; a list may be written in several. */
static bool is_in_one_piece(walker *w, span tensor) {
    int pieces = 0;
    for (field f; pieces < 2 && tensor.at < tensor.end && read_field(w, &tensor, &f) == PLAIT_OK;)
        pieces += holds_elements(&f);
    return pieces == 1;
}

static plait_status copy_payload(walker *w, const field *f) {
    pl_payload payload = {f->value.at, span_size(f->value), PLAIT_UNDEFINED};
    if (f->number != RAW_DATA)
        payload.stored_as = f->number == FLOAT_DATA ? PLAIT_FLOAT32 : PLAIT_FLOAT64;
    size_t contents = open_field(w, RAW_DATA);
    pl_text_append(&w->copy, &payload, sizeof payload);
    return close_field(w, contents);
}

static plait_status copy_message(walker *w, const ProtobufCMessageDescriptor *type, span bytes);

static plait_status copy_nested(walker *w, const ProtobufCMessageDescriptor *type, const field *f) {
    if (w->depth == MAX_DEPTH)
        return pl_fail(w->env, PLAIT_LIMIT_EXCEEDED,
                       "subgraphs or types are nested more than %d deep", PL_MAX_NESTING);
    if (++w->messages > MAX_MESSAGES)
        return pl_fail(w->env, PLAIT_LIMIT_EXCEEDED, "the file has too many parts: over %d",
                       MAX_MESSAGES);
    bool was_verbatim = w->verbatim;
    w->verbatim |= type == &pl__training_info_proto__descriptor;
    size_t contents = open_field(w, f->number);
    PL_TRY(copy_message(w, type, f->value));
    w->verbatim = was_verbatim;
    return close_field(w, contents);
}

/* `seen` has a bit for each field of the message that has come so far. */
static plait_status check_field(walker *w, const ProtobufCFieldDescriptor *known, const field *f,
                                uint32_t *seen) {
    if (!has_fitting_encoding(known, f)) return fail_at(w, f->start, "a field has the wrong type");
    if (known->type == PROTOBUF_C_TYPE_STRING && memchr(f->value.at, 0, span_size(f->value)))
        return fail_at(w, f->start, "a name holds a NUL character");
    uint32_t bit = (uint32_t)1 << f->number;
    if (known->type == PROTOBUF_C_TYPE_MESSAGE && known->label != PROTOBUF_C_LABEL_REPEATED &&
        (*seen & bit))
        return fail_at(w, f->start, "a part that may come once comes twice");
    *seen |= bit;
    return PLAIT_OK;
}

static plait_status copy_message(walker *w, const ProtobufCMessageDescriptor *type, span bytes) {
    w->depth++;
    bool leaves_elements = type == &pl__tensor_proto__descriptor && !w->verbatim;
    bool one_piece = leaves_elements && is_in_one_piece(w, bytes);
    uint32_t seen = 0;
    while (bytes.at < bytes.end && !pl_failed(w->env)) {
        field f = {0};
        PL_TRY(read_field(w, &bytes, &f));
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(type, f.number);
        if (known) PL_TRY(check_field(w, known, &f, &seen));
        if (known && known->type == PROTOBUF_C_TYPE_MESSAGE)
            copy_nested(w, known->descriptor, &f);
        else if (one_piece ? holds_elements(&f) : leaves_elements && f.number == RAW_DATA)
            copy_payload(w, &f);
        else
            pl_text_append(&w->copy, f.start, (size_t)(f.value.end - f.start));
    }
    w->depth--;
    return pl_status(w->env);
}

typedef struct arena_source {
    pl_env *env;
    pl_arena *arena;
} arena_source;

static void *take_from_arena(void *user, size_t size) {
    arena_source *source = user;
    return pl_arena_alloc(source->env, source->arena, 1, size);
}

static void leave_in_arena(void *user, void *memory) {
}

void *pl_wire_message(pl_env *env, pl_arena *arena, const ProtobufCMessageDescriptor *type,
                      plait_string extras) {
    arena_source source = {env, arena};
    ProtobufCAllocator allocator = {take_from_arena, leave_in_arena, &source};
    void *message =
        protobuf_c_message_unpack(type, &allocator, extras.size, (const uint8_t *)extras.data);
    if (!message)
        pl_fail(env, PLAIT_INVALID_MODEL, "the file is damaged: it holds a malformed number");
    return message;
}

void *pl_wire_unpack(pl_env *env, pl_arena *arena, const ProtobufCMessageDescriptor *type,
                     const void *bytes, size_t size) {
    const uint8_t *start = size > 0 ? bytes : "";
    walker w = {.env = env, .file = {start, start + size}, .copy = {.env = env}};
    void *message = NULL;
    if (copy_message(&w, type, w.file) == PLAIT_OK)
        message = pl_wire_message(env, arena, type, (plait_string){w.copy.data, w.copy.size});
    pl_free(w.copy.data);
    return message;
}

plait_string pl_wire_extras(pl_env *env, pl_arena *arena, const void *message) {
    size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *bytes = size > 0 ? pl_arena_alloc(env, arena, size, 1) : NULL;
    if (!bytes) return (plait_string){0};
    return (plait_string){(const char *)bytes, protobuf_c_message_pack(message, bytes)};
}
