/* AttributeProto. */
#include "io/onnx/writer.h"

#include <string.h>

static ProtobufCBinaryData as_bytes(plait_string text) {
    return (ProtobufCBinaryData){text.size, (uint8_t *)text.data};
}

/* `proto` is what the extras hold for the tensor, if anything. */
static Pl__TensorProto *write_tensor(pl_writer *w, const pl_tensor *tensor,
                                     Pl__TensorProto *proto) {
    if (!proto) proto = pl_begin_message(w, &pl__tensor_proto__descriptor, (plait_string){0});
    return proto && pl_write_tensor(w, tensor, proto) == PLAIT_OK ? proto : NULL;
}

static void write_list(pl_writer *w, const pl_namespace *outer, const pl_attr *attr,
                       Pl__AttributeProto *proto) {
    size_t count = (size_t)attr->count;
    if (attr->kind == PL_ATTR_STRINGS) {
        proto->n_strings = count;
        proto->strings = pl_arena_alloc(w->env, &w->scratch, count, sizeof *proto->strings);
        for (size_t i = 0; proto->strings && i < count; i++)
            proto->strings[i] = as_bytes(attr->strings[i]);
    } else if (attr->kind == PL_ATTR_TENSORS) {
        if (proto->n_tensors != count) proto->tensors = pl_pointer_list(w, count);
        proto->n_tensors = count;
        for (size_t i = 0; proto->tensors && i < count; i++)
            proto->tensors[i] = write_tensor(w, &attr->tensors[i], proto->tensors[i]);
    } else if (attr->kind == PL_ATTR_GRAPHS) {
        proto->n_graphs = count;
        proto->graphs = pl_pointer_list(w, count);
        for (size_t i = 0; proto->graphs && i < count; i++)
            proto->graphs[i] = pl_write_graph(w, outer, attr->graphs[i]);
    } else if (attr->kind == PL_ATTR_TYPES) {
        proto->n_type_protos = count;
        proto->type_protos = pl_pointer_list(w, count);
        for (size_t i = 0; proto->type_protos && i < count; i++)
            proto->type_protos[i] = pl_write_type(w, &attr->types[i]);
    }
}

static void write_value(pl_writer *w, const pl_namespace *outer, const pl_attr *attr,
                        Pl__AttributeProto *proto) {
    switch (attr->kind) {
    case PL_ATTR_FLOAT:
        proto->has_f = true;
        proto->f = attr->f;
        break;
    case PL_ATTR_INT:
        proto->has_i = true;
        proto->i = attr->i;
        break;
    case PL_ATTR_STRING:
        proto->has_s = true;
        proto->s = as_bytes(attr->s);
        break;
    case PL_ATTR_FLOATS:
        proto->n_floats = (size_t)attr->count;
        proto->floats = (float *)attr->floats;
        break;
    case PL_ATTR_INTS:
        proto->n_ints = (size_t)attr->count;
        proto->ints = (int64_t *)attr->ints;
        break;
    case PL_ATTR_TENSOR: proto->t = write_tensor(w, attr->tensors, proto->t); break;
    case PL_ATTR_GRAPH: proto->g = pl_write_graph(w, outer, attr->graphs[0]); break;
    case PL_ATTR_TYPE: proto->tp = pl_write_type(w, attr->types); break;
    default: write_list(w, outer, attr, proto);
    }
}

Pl__AttributeProto *pl_write_attr(pl_writer *w, const pl_namespace *outer, const pl_attr *attr) {
    Pl__AttributeProto *proto = pl_begin_message(w, &pl__attribute_proto__descriptor, attr->extras);
    if (!proto) return NULL;
    /* Loading made a Constant's sparse value dense. */
    bool was_sparse = attr->kind == PL_ATTR_TENSOR && strcmp(attr->name, "sparse_value") == 0;
    pl_put_string(&proto->name, was_sparse ? "value" : attr->name);
    proto->has_type = true;
    proto->type = (Pl__AttributeProto__AttributeType)attr->kind;
    if (attr->reference)
        pl_put_string(&proto->ref_attr_name, attr->reference);
    else
        write_value(w, outer, attr, proto);
    return pl_failed(w->env) ? NULL : proto;
}
