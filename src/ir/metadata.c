#include "ir/metadata.h"

/* The numbers of the fields in onnx.proto. */
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2, VALUE_METADATA = 4, NODE_METADATA = 9 };
enum { VARINT = 0, FIXED64 = 1, DELIMITED = 2, FIXED32 = 5 };

static plait_string take_bytes(plait_string *rest, uint64_t size) {
    plait_string taken = {rest->data, size < rest->size ? (size_t)size : rest->size};
    *rest = (plait_string){rest->data + taken.size, rest->size - taken.size};
    return taken;
}

static uint64_t take_varint(plait_string *rest) {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && rest->size > 0; shift += 7) {
        uint8_t byte = (uint8_t)*take_bytes(rest, 1).data;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) break;
    }
    return number;
}

/* Reads on to the next text or message with this field number. */
static plait_string take_field(plait_string *rest, uint64_t number) {
    while (rest->size > 0) {
        uint64_t tag = take_varint(rest), kind = tag & 7;
        uint64_t size = kind == FIXED64 ? 8 : kind == FIXED32 ? 4 : take_varint(rest);
        plait_string content = take_bytes(rest, kind == VARINT ? 0 : size);
        if (kind == DELIMITED && tag >> 3 == number) return content;
    }
    return (plait_string){0};
}

static plait_string field_of(plait_string message, uint64_t number) {
    return take_field(&message, number);
}

static plait_string look_up(plait_string extras, uint64_t field, const char *key) {
    for (plait_string entry; (entry = take_field(&extras, field)).data;) {
        plait_string name = field_of(entry, ENTRY_KEY);
        if (name.data && pl_string_is(name, key)) return field_of(entry, ENTRY_VALUE);
    }
    return (plait_string){0};
}

plait_string pl_node_metadata(const pl_node *node, const char *key) {
    return look_up(node->extras, NODE_METADATA, key);
}

plait_string pl_edge_metadata(const pl_edge *edge, const char *key) {
    return look_up(edge->extras, VALUE_METADATA, key);
}

pl_label pl_listed_from_end(plait_string list, int index) {
    size_t end = 0;
    for (size_t at = list.size, quotes = 0; at-- > 0;) {
        if (list.data[at] != '\'') continue;
        if (++quotes == 2 * (size_t)index + 2) return pl_label_of(list.data + at + 1, end - at - 1);
        end = at;
    }
    return (pl_label){""};
}
