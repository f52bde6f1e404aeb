/* What the parts of the ONNX writer share.
 *
 * Writing builds protobuf-c's structs in a scratch arena: each starts as the `extras` that loading
 * kept, and gains what the IR holds. They borrow the model's text and weights. Functions that
 * return a message give NULL on failure. */
#ifndef PL_IO_ONNX_WRITER_H
#define PL_IO_ONNX_WRITER_H

#include "base/map.h"
#include "io/onnx/wire.h"
#include "ir/ir.h"

/* A tensor whose `raw_data` is large enough to be worth moving to an external file. */
typedef struct pl_weight {
    Pl__TensorProto *proto;
    const pl_tensor *tensor;
} pl_weight;

typedef struct pl_writer {
    pl_env *env;
    const pl_model *model;
    pl_arena scratch;
    const char **names; /* What each value is called in the file, by its id. */
    int64_t renamed;    /* Counts the names that were made up. */
    bool added_identity, has_constants;
    pl_weight *weights;
    size_t weight_count;
} pl_writer;

/* A message of `type` that holds `extras`. */
void *pl_begin_message(pl_writer *w, const ProtobufCMessageDescriptor *type, plait_string extras);

/* Zeroed room for `count` pointers. */
void *pl_pointer_list(pl_writer *w, size_t count);

/* Sets a string field, unless `string` is empty: the extras then decide whether it is present. */
void pl_put_string(char **field, const char *string);

/* Puts the type, shape and elements of `tensor` into `proto`. */
plait_status pl_write_tensor(pl_writer *w, const pl_tensor *tensor, Pl__TensorProto *proto);

Pl__TypeProto *pl_write_type(pl_writer *w, const pl_declared *type);

/* The names that a graph has taken. They differ from each other and from those of `outer`. */
typedef struct pl_namespace {
    const struct pl_namespace *outer;
    pl_map taken;
    /* For each output: its name, and whether an Identity has to give it that name. */
    struct pl_output_name {
        const char *name;
        bool needs_identity;
    } * outputs;
} pl_namespace;

/* Names the values and outputs of a graph. The caller frees `space->taken`. */
plait_status pl_name_edges(pl_writer *w, const pl_graph *graph, pl_namespace *space);

/* `outer` is NULL for the main graph, and for the default of a function's attribute. */
Pl__GraphProto *pl_write_graph(pl_writer *w, const pl_namespace *outer, const pl_graph *graph);
Pl__AttributeProto *pl_write_attr(pl_writer *w, const pl_namespace *outer, const pl_attr *attr);
Pl__FunctionProto *pl_write_function(pl_writer *w, const pl_function *function);
Pl__ModelProto *pl_write_model(pl_writer *w);

#endif
