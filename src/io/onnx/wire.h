/* Between protobuf's wire format and protobuf-c's structs.
 *
 * Left to itself, protobuf-c recurses without limit, copies every weight, merges a repeated message
 * in quadratic time, and does not say why it failed. So a file is first walked with protobuf-c's
 * own descriptors, and what is unpacked is a checked copy with the weights left out. */
#ifndef PL_IO_ONNX_WIRE_H
#define PL_IO_ONNX_WIRE_H

#include "base/arena.h"
#include "proto/onnx.pb-c.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "weights are used as files store them");

/* Where a tensor's elements lie in the file. This is what an unpacked `raw_data` holds. */
typedef struct pl_payload {
    const uint8_t *data;
    size_t size;
    /* The element type if the bytes are really `float_data` or `double_data`, which are laid out
     * like `raw_data`; else PLAIT_UNDEFINED. */
    plait_dtype stored_as;
} pl_payload;

/* Unpacks a file's bytes into `arena`, or gives NULL. The message points into the bytes. */
void *pl_wire_unpack(pl_env *env, pl_arena *arena, const ProtobufCMessageDescriptor *type,
                     const void *bytes, size_t size);

/* Packs the fields that are still set in `message` into `arena`. A reader clears those that it has
 * interpreted, so these are the `extras` of the IR. */
plait_string pl_wire_extras(pl_env *env, pl_arena *arena, const void *message);

/* A message in `arena` that holds `extras`, for a writer to add to; NULL on failure. */
void *pl_wire_message(pl_env *env, pl_arena *arena, const ProtobufCMessageDescriptor *type,
                      plait_string extras);

#endif
