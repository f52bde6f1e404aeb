#include "ir/ir.h"

#include <string.h>

const pl_attr *pl_attr_find(const pl_node *node, const char *name) {
    for (int i = 0; i < node->attr_count; i++)
        if (strcmp(node->attrs[i].name, name) == 0) return &node->attrs[i];
    return NULL;
}

static const pl_attr *find_kind(const pl_node *node, const char *name, pl_attr_kind kind) {
    const pl_attr *attr = pl_attr_find(node, name);
    return attr && attr->kind == kind && !attr->reference ? attr : NULL;
}

int64_t pl_attr_int(const pl_node *node, const char *name, int64_t fallback) {
    const pl_attr *attr = find_kind(node, name, PL_ATTR_INT);
    return attr ? attr->i : fallback;
}

float pl_attr_float(const pl_node *node, const char *name, float fallback) {
    const pl_attr *attr = find_kind(node, name, PL_ATTR_FLOAT);
    return attr ? attr->f : fallback;
}

const char *pl_attr_string(const pl_node *node, const char *name, const char *fallback) {
    const pl_attr *attr = find_kind(node, name, PL_ATTR_STRING);
    return attr ? attr->s.data : fallback;
}

int pl_attr_choice(const pl_node *node, const char *attribute, const char *const *names) {
    const char *value = pl_attr_string(node, attribute, NULL);
    if (!value) return 0;
    for (int i = 0; names[i]; i++)
        if (!strcmp(value, names[i])) return i;
    return -1;
}

pl_ints pl_attr_ints(const pl_node *node, const char *name) {
    const pl_attr *attr = find_kind(node, name, PL_ATTR_INTS);
    return attr ? (pl_ints){attr->ints, attr->count} : (pl_ints){0};
}

pl_floats pl_attr_floats(const pl_node *node, const char *name) {
    const pl_attr *attr = find_kind(node, name, PL_ATTR_FLOATS);
    return attr ? (pl_floats){attr->floats, attr->count} : (pl_floats){0};
}

pl_strings pl_attr_strings(const pl_node *node, const char *name) {
    const pl_attr *attr = find_kind(node, name, PL_ATTR_STRINGS);
    return attr ? (pl_strings){attr->strings, attr->count} : (pl_strings){0};
}

const pl_tensor *pl_attr_tensor(const pl_node *node, const char *name) {
    const pl_attr *attr = find_kind(node, name, PL_ATTR_TENSOR);
    return attr && attr->count > 0 ? attr->tensors : NULL;
}

pl_graph *pl_attr_graph(const pl_node *node, const char *name) {
    const pl_attr *attr = find_kind(node, name, PL_ATTR_GRAPH);
    return attr && attr->count > 0 ? attr->graphs[0] : NULL;
}

pl_attr pl_int_attr(const char *name, int64_t value) {
    return (pl_attr){name, PL_ATTR_INT, .i = value};
}

pl_attr pl_float_attr(const char *name, float value) {
    return (pl_attr){name, PL_ATTR_FLOAT, .f = value};
}

pl_attr pl_string_attr(const char *name, const char *value) {
    return (pl_attr){name, PL_ATTR_STRING, .s = {value, strlen(value)}};
}

pl_attr pl_ints_attr(const char *name, const int64_t *values, int64_t count) {
    return (pl_attr){name, PL_ATTR_INTS, .count = count, .ints = values};
}

pl_attr pl_floats_attr(const char *name, const float *values, int64_t count) {
    return (pl_attr){name, PL_ATTR_FLOATS, .count = count, .floats = values};
}

pl_attr pl_tensor_attr(const char *name, const pl_tensor *value) {
    return (pl_attr){name, PL_ATTR_TENSOR, .count = 1, .tensors = value};
}

pl_attr pl_graph_attr(const char *name, pl_graph **graph) {
    return (pl_attr){name, PL_ATTR_GRAPH, .count = 1, .graphs = graph};
}

pl_graph *pl_node_subgraph(const pl_node *node, int index) {
    for (int i = 0; i < node->attr_count; i++) {
        int count = (int)pl_attr_graph_count(&node->attrs[i]);
        if (index < count) return node->attrs[i].graphs[index];
        index -= count;
    }
    return NULL;
}
