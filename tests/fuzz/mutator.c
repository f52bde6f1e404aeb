/* Changes a model as a message, not as bytes, so that most mutants get past the loader and reach
 * the operators with odd attributes, shapes, types and wiring. */
#include "fuzzer.h"

#include "base/random.h"
#include "io/onnx/wire.h"
#include "ops/core/schema.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PARTS = 256, LARGEST_TENSOR = 1 << 14 };

typedef struct parts {
    void *items[MOST_PARTS];
    size_t count;
} parts;

typedef struct mutator {
    pl_env env;
    pl_arena arena;
    pl_random random;
    Pl__ModelProto *model;
    parts nodes, attrs, tensors, types, names; /* A name is the address of its pointer. */
} mutator;

static size_t below(mutator *m, size_t bound) {
    return bound ? pl_random_bits(&m->random) % bound : 0;
}

static void *pick(mutator *m, const parts *from) {
    return from->count ? from->items[below(m, from->count)] : NULL;
}

static void *allocate(mutator *m, size_t count, size_t size) {
    void *memory = pl_arena_alloc(&m->env, &m->arena, count, size);
    if (!memory) abort();
    return memory;
}

static void *create(mutator *m, const ProtobufCMessageDescriptor *type) {
    void *message = allocate(m, 1, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

static void note(parts *list, void *item) {
    if (item && list->count < MOST_PARTS) list->items[list->count++] = item;
}

static void survey_graph(mutator *m, Pl__GraphProto *graph);

static void survey_nodes(mutator *m, Pl__NodeProto **nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        note(&m->nodes, nodes[i]);
        for (size_t k = 0; k < nodes[i]->n_output; k++)
            note(&m->names, &nodes[i]->output[k]);
        for (size_t k = 0; k < nodes[i]->n_attribute; k++) {
            note(&m->attrs, nodes[i]->attribute[k]);
            note(&m->tensors, nodes[i]->attribute[k]->t);
            survey_graph(m, nodes[i]->attribute[k]->g);
        }
    }
}

static void survey_graph(mutator *m, Pl__GraphProto *graph) {
    if (!graph) return;
    survey_nodes(m, graph->node, graph->n_node);
    for (size_t i = 0; i < graph->n_initializer; i++) {
        note(&m->tensors, graph->initializer[i]);
        note(&m->names, &graph->initializer[i]->name);
    }
    for (size_t i = 0; i < graph->n_input; i++) {
        Pl__TypeProto *type = graph->input[i]->type;
        note(&m->names, &graph->input[i]->name);
        if (type && type->value_case == PL__TYPE_PROTO__VALUE_TENSOR_TYPE)
            note(&m->types, type->tensor_type);
    }
}

static int64_t odd_integer(mutator *m, int64_t old) {
    static const int64_t extremes[] = {
        INT64_MAX, INT64_MIN, INT64_MAX / 2 + 1, -INT64_MAX,   INT32_MAX, INT32_MIN,
        1LL << 31, 1LL << 32, 1LL << 40,         -(1LL << 33), 65536,     1000};
    switch (below(m, 6)) {
    case 0: return extremes[below(m, PL_COUNT(extremes))];
    case 1: return (int64_t)((uint64_t)old + below(m, 3) - 1);
    case 2: return (int64_t)below(m, 40);
    case 3: return 0;
    default: return (int64_t)below(m, 9) - 3;
    }
}

static float odd_float(mutator *m) {
    static const float values[] = {0,    1,     -1,     0.5f,     2.5f, 1e-30f,
                                   1e9f, 3e38f, -1e19f, INFINITY, NAN};
    return values[below(m, PL_COUNT(values))];
}

/* Drops an item of a list, repeats one, or swaps two. `list` is the address of its pointer. */
static void rearrange(mutator *m, void *list, size_t *count, size_t size) {
    if (*count == 0) return;
    char *old, *items = allocate(m, *count + 1, size);
    memcpy(&old, list, sizeof old);
    memcpy(items, old, *count * size);
    memcpy(list, &items, sizeof items);
    size_t a = below(m, *count), b = below(m, *count);
    switch (below(m, 3)) {
    case 0: memmove(items + a * size, items + (a + 1) * size, (--*count - a) * size); break;
    case 1: memcpy(items + (*count)++ * size, old + a * size, size); break;
    default:
        memcpy(items + a * size, old + b * size, size);
        memcpy(items + b * size, old + a * size, size);
    }
}

static void append_pointer(mutator *m, void *list, size_t *count, void *item) {
    void **old, **items = allocate(m, *count + 1, sizeof item);
    memcpy(&old, list, sizeof old);
    if (*count) memcpy(items, old, *count * sizeof item);
    items[(*count)++] = item;
    memcpy(list, &items, sizeof items);
}

static char *any_name(mutator *m) {
    char **name = pick(m, &m->names);
    return name && *name && below(m, 8) ? *name : "";
}

static void change_attr(mutator *m, Pl__AttributeProto *attr) {
    static const char *const words[] = {"SAME_UPPER",    "SAME_LOWER", "VALID",
                                        "reflect",       "edge",       "wrap",
                                        "linear",        "cubic",      "nearest",
                                        "reverse",       "none",       "bidirectional",
                                        "max",           "mul",        "border",
                                        "reflection",    "ceil",       "CRD",
                                        "align_corners", "...i,ii",    "tf_crop_and_resize"};
    if (attr->has_i) attr->i = odd_integer(m, attr->i);
    if (attr->has_f) attr->f = odd_float(m);
    if (attr->has_s && attr->s.len > 0 && below(m, 2)) {
        uint8_t *text = memcpy(allocate(m, attr->s.len + 8, 1), attr->s.data, attr->s.len);
        attr->s = (ProtobufCBinaryData){LLVMFuzzerMutate(text, attr->s.len, attr->s.len + 8), text};
    } else if (attr->has_s) {
        const char *word = words[below(m, PL_COUNT(words))];
        attr->s = (ProtobufCBinaryData){strlen(word), (uint8_t *)word};
    }
    rearrange(m, &attr->strings, &attr->n_strings, sizeof *attr->strings);
    if (below(m, 4) == 0) {
        rearrange(m, &attr->ints, &attr->n_ints, sizeof(int64_t));
        rearrange(m, &attr->floats, &attr->n_floats, sizeof(float));
        return;
    }
    size_t at = below(m, attr->n_ints);
    if (attr->n_ints) attr->ints[at] = odd_integer(m, attr->ints[at]);
    if (attr->n_floats) attr->floats[below(m, attr->n_floats)] = odd_float(m);
}

/* Gives a node one of the attributes that its operator takes. */
static void add_attr(mutator *m, Pl__NodeProto *node) {
    const pl_schema *schema = pl_schema_find(node->domain ? node->domain : "",
                                             node->op_type ? node->op_type : "", PL_NEWEST_OPSET);
    pl_attr known = schema ? pl_schema_attr(schema, (int)below(m, 10)) : (pl_attr){0};
    if (!known.name) return;
    Pl__AttributeProto *attr = create(m, &pl__attribute_proto__descriptor);
    attr->name = (char *)known.name;
    attr->has_type = true;
    attr->type = (Pl__AttributeProto__AttributeType)known.kind;
    attr->has_i = known.kind == PL_ATTR_INT;
    attr->has_f = known.kind == PL_ATTR_FLOAT;
    attr->has_s = known.kind == PL_ATTR_STRING;
    attr->n_ints = known.kind == PL_ATTR_INTS ? 1 + below(m, 4) : 0;
    attr->ints = allocate(m, attr->n_ints, sizeof(int64_t));
    for (size_t i = 0; i < attr->n_ints; i++)
        attr->ints[i] = 1;
    change_attr(m, attr);
    append_pointer(m, &node->attribute, &node->n_attribute, attr);
}

/* Feeds a node's output through a new node, which takes over the name. */
static void add_successor(mutator *m, Pl__NodeProto *node) {
    Pl__GraphProto *graph = m->model->graph;
    if (node->n_output == 0) return;
    const pl_op *op = pl_op_at((int)below(m, (size_t)pl_op_count()));
    Pl__NodeProto *added = create(m, &pl__node_proto__descriptor);
    added->op_type = (char *)op->name;
    added->domain = (char *)op->domain;
    append_pointer(m, &added->output, &added->n_output, node->output[0]);
    node->output[0] = pl_arena_printf(&m->env, &m->arena, "v%zu", below(m, 1000));
    append_pointer(m, &added->input, &added->n_input, node->output[0]);
    while (below(m, 3) == 0)
        append_pointer(m, &added->input, &added->n_input, any_name(m));
    append_pointer(m, &graph->node, &graph->n_node, added);
}

static void change_node(mutator *m, Pl__NodeProto *node) {
    switch (below(m, 10)) {
    case 0: node->op_type = (char *)pl_op_at((int)below(m, (size_t)pl_op_count()))->name; break;
    case 1: rearrange(m, &node->input, &node->n_input, sizeof(char *)); break;
    case 2: rearrange(m, &node->attribute, &node->n_attribute, sizeof(void *)); break;
    case 3: append_pointer(m, &node->input, &node->n_input, any_name(m)); break;
    case 4: append_pointer(m, &node->output, &node->n_output, below(m, 2) ? "extra" : ""); break;
    case 5:
        if (node->n_input) node->input[below(m, node->n_input)] = any_name(m);
        break;
    case 6: add_successor(m, node); break;
    default: add_attr(m, node);
    }
}

/* Makes `raw_data` as long as the tensor's shape and type need, by repeating what it has. */
static void refill(mutator *m, Pl__TensorProto *tensor) {
    if (!pl_dtype_is_valid(tensor->data_type)) return;
    double bits = pl_dtype_bits((plait_dtype)tensor->data_type);
    for (size_t i = 0; i < tensor->n_dims; i++)
        bits *= (double)tensor->dims[i];
    if (!(bits >= 0 && bits < 8 * LARGEST_TENSOR)) return;
    ProtobufCBinaryData old = tensor->raw_data, data = {(size_t)(bits + 7) / 8};
    data.data = allocate(m, data.len, 1);
    for (size_t i = 0; old.len > 0 && i < data.len; i++)
        data.data[i] = old.data[i % old.len];
    tensor->has_raw_data = true;
    tensor->raw_data = data;
}

static void change_element(mutator *m, Pl__TensorProto *tensor) {
    int64_t integer = odd_integer(m, 1);
    float real = odd_float(m);
    size_t size = tensor->data_type == PLAIT_INT64 ? 8 : 4, count = tensor->raw_data.len / size;
    if (count > 0)
        memcpy(tensor->raw_data.data + below(m, count) * size,
               tensor->data_type == PLAIT_FLOAT32 ? (void *)&real : (void *)&integer, size);
    if (tensor->n_int64_data) tensor->int64_data[below(m, tensor->n_int64_data)] = integer;
}

static void change_tensor(mutator *m, Pl__TensorProto *tensor) {
    switch (below(m, 8)) {
    case 0: tensor->data_type = (int32_t)below(m, PL_DTYPE_COUNT); break;
    case 1: rearrange(m, &tensor->dims, &tensor->n_dims, sizeof(int64_t)); break;
    case 2:
        if (tensor->n_dims) tensor->dims[below(m, tensor->n_dims)] = (int64_t)below(m, 6);
        break;
    default: change_element(m, tensor); return;
    }
    refill(m, tensor);
}

static void change_type(mutator *m, Pl__TypeProto__Tensor *type) {
    Pl__TensorShapeProto *shape = type->shape;
    size_t choice = below(m, 16);
    if (choice == 0 || !shape || shape->n_dim == 0) {
        int32_t dtype = (int32_t)below(m, PL_DTYPE_COUNT), old = type->elem_type;
        for (size_t i = 0; i < m->types.count; i++) {
            Pl__TypeProto__Tensor *other = m->types.items[i];
            if (other->elem_type == old) other->elem_type = dtype;
        }
    } else if (choice == 1) {
        type->shape = NULL;
    } else if (choice < 5) {
        rearrange(m, &shape->dim, &shape->n_dim, sizeof(void *));
    } else if (choice < 9) {
        Pl__TensorShapeProto__Dimension *dim = shape->dim[below(m, shape->n_dim)];
        dim->value_case = PL__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
        dim->dim_param = below(m, 2) ? "n" : "m";
    } else {
        Pl__TensorShapeProto__Dimension *dim = shape->dim[below(m, shape->n_dim)];
        dim->value_case = PL__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        dim->dim_value = odd_integer(m, 2);
    }
}

static void change_model(mutator *m) {
    size_t choice = below(m, 21);
    if (choice < 5 && m->attrs.count)
        change_attr(m, pick(m, &m->attrs));
    else if (choice < 10 && m->tensors.count)
        change_tensor(m, pick(m, &m->tensors));
    else if (choice < 15 && m->types.count)
        change_type(m, pick(m, &m->types));
    else if (choice < 20 && m->nodes.count)
        change_node(m, pick(m, &m->nodes));
    else if (m->model->n_opset_import)
        m->model->opset_import[0]->version = 1 + (int64_t)below(m, PL_NEWEST_OPSET);
}

/* The size of the mutant, or 0 if the bytes are no model or the mutant does not fit. */
static size_t mutate(mutator *m, uint8_t *data, size_t size, size_t capacity) {
    plait_string bytes = {(const char *)data, size};
    m->model = pl_wire_message(&m->env, &m->arena, &pl__model_proto__descriptor, bytes);
    if (!m->model || !m->model->graph) return 0;
    survey_graph(m, m->model->graph);
    for (size_t i = 0; i < m->model->n_functions; i++)
        survey_nodes(m, m->model->functions[i]->node, m->model->functions[i]->n_node);
    do
        change_model(m);
    while (below(m, 4) == 0);
    if (protobuf_c_message_get_packed_size(&m->model->base) > capacity) return 0;
    return protobuf_c_message_pack(&m->model->base, data);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    mutator m = {.random = {seed}};
    pl_env_init(&m.env, NULL);
    size_t mutated = below(&m, 8) ? mutate(&m, data, size, capacity) : 0;
    pl_arena_free(&m.arena);
    return mutated ? mutated : LLVMFuzzerMutate(data, size, capacity);
}
