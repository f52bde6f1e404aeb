/* AttributeProto. */
#include "io/onnx/reader.h"

enum {
    SPARSE_TENSOR = PL__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__SPARSE_TENSOR,
    SPARSE_TENSORS = PL__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__SPARSE_TENSORS,
};

typedef struct attr_reader {
    pl_reader *r;
    pl_name_scope *scope;
    pl_arena *arena;
    pl_attr *attr;
} attr_reader;

/* The first versions of the format had no `type` field: the one that is set tells. */
static int stated_kind(const Pl__AttributeProto *proto) {
    if (proto->type) return (int)proto->type;
    if (proto->has_f) return PL_ATTR_FLOAT;
    if (proto->has_i) return PL_ATTR_INT;
    if (proto->has_s) return PL_ATTR_STRING;
    if (proto->t) return PL_ATTR_TENSOR;
    if (proto->g) return PL_ATTR_GRAPH;
    if (proto->n_floats) return PL_ATTR_FLOATS;
    if (proto->n_ints) return PL_ATTR_INTS;
    return proto->n_strings ? PL_ATTR_STRINGS : PL_ATTR_NONE;
}

static pl_attr_kind dense_kind(int kind) {
    if (kind == SPARSE_TENSOR) return PL_ATTR_TENSOR;
    return kind == SPARSE_TENSORS ? PL_ATTR_TENSORS : (pl_attr_kind)kind;
}

/* Room for the attribute's `count` items. */
static void *make_list(attr_reader *a, size_t count, size_t size) {
    a->attr->count = (int64_t)count;
    return pl_arena_alloc(a->r->env, a->arena, count, size);
}

static plait_string read_string(attr_reader *a, ProtobufCBinaryData text) {
    const char *copy = pl_arena_text(a->r->env, a->arena, (const char *)text.data, text.len);
    return (plait_string){copy, text.len};
}

static void read_strings(attr_reader *a, const ProtobufCBinaryData *texts, size_t count) {
    plait_string *strings = make_list(a, count, sizeof *strings);
    for (size_t i = 0; i < count && !pl_failed(a->r->env); i++)
        strings[i] = read_string(a, texts[i]);
    a->attr->strings = strings;
}

static void release_tensor(void *tensor) {
    pl_tensor_release(tensor);
}

/* One of `dense` and `sparse` is set. The dense messages stay, for their names and notes. */
static void read_tensors(attr_reader *a, Pl__TensorProto **dense, Pl__SparseTensorProto **sparse,
                         size_t count) {
    pl_tensor *tensors = make_list(a, count, sizeof *tensors);
    for (size_t i = 0; i < count && !pl_failed(a->r->env); i++) {
        plait_status status = dense ? pl_read_tensor(a->r, dense[i], &tensors[i])
                                    : pl_read_sparse_tensor(a->r, sparse[i], &tensors[i]);
        if (status == PLAIT_OK) pl_arena_defer(a->r->env, a->arena, release_tensor, &tensors[i]);
    }
    a->attr->tensors = tensors;
}

static void read_graphs(attr_reader *a, Pl__GraphProto **protos, size_t count) {
    pl_graph **graphs = make_list(a, count, sizeof(pl_graph *));
    for (size_t i = 0; i < count && !pl_failed(a->r->env); i++)
        graphs[i] = pl_read_subgraph(a->r, a->scope, protos[i]);
    a->attr->graphs = graphs;
}

static void read_types(attr_reader *a, Pl__TypeProto **protos, size_t count) {
    pl_declared *types = make_list(a, count, sizeof *types);
    for (size_t i = 0; i < count && !pl_failed(a->r->env); i++)
        pl_read_type(a->r, protos[i], &types[i]);
    a->attr->types = types;
}

static bool lacks_value(const Pl__AttributeProto *proto, int kind) {
    return (kind == PL_ATTR_TENSOR && !proto->t) || (kind == PL_ATTR_GRAPH && !proto->g) ||
           (kind == PL_ATTR_TYPE && !proto->tp) || (kind == SPARSE_TENSOR && !proto->sparse_tensor);
}

static void read_value(attr_reader *a, Pl__AttributeProto *proto, int kind) {
    pl_env *env = a->r->env;
    pl_attr *attr = a->attr;
    switch (lacks_value(proto, kind) ? PL_ATTR_NONE : kind) {
    case PL_ATTR_FLOAT: attr->f = proto->f; break;
    case PL_ATTR_INT: attr->i = proto->i; break;
    case PL_ATTR_STRING: attr->s = read_string(a, proto->s); break;
    case PL_ATTR_FLOATS:
        attr->count = (int64_t)proto->n_floats;
        attr->floats = pl_arena_copy(env, a->arena, proto->floats, proto->n_floats, sizeof(float));
        break;
    case PL_ATTR_INTS:
        attr->count = (int64_t)proto->n_ints;
        attr->ints = pl_arena_copy(env, a->arena, proto->ints, proto->n_ints, sizeof(int64_t));
        break;
    case PL_ATTR_STRINGS: read_strings(a, proto->strings, proto->n_strings); break;
    case PL_ATTR_TENSOR: read_tensors(a, &proto->t, NULL, 1); break;
    case PL_ATTR_TENSORS: read_tensors(a, proto->tensors, NULL, proto->n_tensors); break;
    case SPARSE_TENSOR: read_tensors(a, NULL, &proto->sparse_tensor, 1); break;
    case SPARSE_TENSORS:
        read_tensors(a, NULL, proto->sparse_tensors, proto->n_sparse_tensors);
        break;
    case PL_ATTR_GRAPH: read_graphs(a, &proto->g, 1); break;
    case PL_ATTR_GRAPHS: read_graphs(a, proto->graphs, proto->n_graphs); break;
    case PL_ATTR_TYPE: read_types(a, &proto->tp, 1); break;
    case PL_ATTR_TYPES: read_types(a, proto->type_protos, proto->n_type_protos); break;
    default: pl_fail(env, PLAIT_INVALID_MODEL, "it has no value");
    }
}

static plait_string take_extras(pl_reader *r, const Pl__AttributeProto *proto, int kind) {
    Pl__AttributeProto rest = PL__ATTRIBUTE_PROTO__INIT;
    rest.base = proto->base;
    rest.has_doc_string = proto->has_doc_string;
    rest.doc_string = proto->doc_string;
    if (kind == PL_ATTR_TENSOR) rest.t = proto->t;
    if (kind == PL_ATTR_TENSORS) {
        rest.n_tensors = proto->n_tensors;
        rest.tensors = proto->tensors;
    }
    return pl_take_extras(r, &rest);
}

plait_status pl_read_attr(pl_reader *r, pl_name_scope *scope, pl_arena *arena,
                          Pl__AttributeProto *proto, pl_attr *out_attr) {
    const char *name = pl_take_string(&proto->name);
    const char *reference = pl_take_string(&proto->ref_attr_name);
    int kind = stated_kind(proto);
    *out_attr = (pl_attr){.name = pl_arena_string(r->env, arena, name), .kind = dense_kind(kind)};
    if (kind < 0 || kind > PL_ATTR_TYPES)
        pl_fail(r->env, PLAIT_UNSUPPORTED, "its type, number %d, is unknown", kind);
    else if (!*reference)
        read_value(&(attr_reader){r, scope, arena, out_attr}, proto, kind);
    else if (r->function && scope)
        out_attr->reference = pl_arena_string(r->env, &r->model->arena, reference);
    else
        pl_fail(r->env, PLAIT_INVALID_MODEL, "it refers to '%s' outside a function", reference);
    if (pl_failed(r->env)) return pl_error_prefix(r->env, "attribute '%s'", name);
    out_attr->extras = take_extras(r, proto, *reference ? PL_ATTR_NONE : kind);
    return pl_status(r->env);
}
