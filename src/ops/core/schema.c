#include "ops/core/schema.h"

#include <stdlib.h>
#include <string.h>

/* The element types that a parameter takes, for each container that they may lie in. */
typedef struct type_set {
    pl_dtypes tensor, sequence, optional, optional_sequence, map, map_sequence;
} type_set;

enum { REQUIRED, OPTIONAL, VARIADIC };

/* Here and below, a name is an offset into `names`. */
typedef struct parameter {
    uint16_t name;
    uint8_t types;    /* The index of its type_set. */
    uint8_t variable; /* Parameters that share one, other than 0, have the same type. */
    uint8_t option;   /* REQUIRED, OPTIONAL or VARIADIC. */
} parameter;

typedef struct parameter_list {
    uint16_t first; /* The index of its first parameter. */
    uint8_t count;
    uint8_t least; /* The fewest that a node may have. */
} parameter_list;

typedef struct attribute {
    uint16_t name;
    uint8_t kind;
    bool required;
    uint16_t fallback; /* The default of an integer or a string, as text; "" if there is none. */
} attribute;

typedef struct known_domain {
    uint16_t name, newest;
} known_domain;

enum { STANDARD, DEPRECATED, EXTENSION };

/* Sorted by domain, name and version. */
struct pl_schema {
    uint16_t domain, name;
    uint8_t since, standing;
    parameter_list inputs, outputs;
    uint16_t first_attribute, attribute_count;
};

#include "ops/core/schema_table.inc"

enum { MOST_VARIABLES = 16 };

static int compare_operator(const pl_schema *schema, const char *domain, const char *name) {
    int order = strcmp(names + schema->domain, domain);
    return order ? order : strcmp(names + schema->name, name);
}

const pl_schema *pl_schema_find(const char *domain, const char *name, int opset) {
    int low = 0, high = PL_COUNT(schemas);
    while (low < high) {
        int middle = (low + high) / 2, order = compare_operator(&schemas[middle], domain, name);
        if (order < 0 || (order == 0 && schemas[middle].since <= opset))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0 || compare_operator(&schemas[low - 1], domain, name) != 0) return NULL;
    return &schemas[low - 1];
}

const pl_schema *pl_op_schema(const pl_op *op, int opset) {
    return op->signature_of ? pl_schema_find("", op->signature_of, PL_NEWEST_OPSET)
                            : pl_schema_find(pl_op_domain(op), op->name, opset);
}

int pl_domain_newest(const char *domain) {
    for (int i = 0; i < PL_COUNT(domains); i++)
        if (strcmp(names + domains[i].name, domain) == 0) return domains[i].newest;
    return 0;
}

/* The opset and the element types that came with each version of the file format, newest first. */
static const struct {
    int ir_version, opset;
    pl_dtypes dtypes;
} releases[] = {
    {14, 28, PL_FLOAT6S},
    {13, 25, 1 << PLAIT_INT2 | 1 << PLAIT_UINT2},
    {12, 24, 1 << PLAIT_FLOAT8_E8M0},
    {11, 23, 1 << PLAIT_FLOAT4_E2M1},
    {10, 21, 1 << PLAIT_INT4 | 1 << PLAIT_UINT4},
    {9, 19, PL_FLOAT8S},
    {8, 15},
    {7, 12},
};

int pl_oldest_opset(pl_dtypes dtypes) {
    for (int i = 0; i < PL_COUNT(releases); i++)
        if (dtypes & releases[i].dtypes) return releases[i].opset;
    return 1;
}

int pl_first_ir_version(int opset) {
    for (int i = 0; i < PL_COUNT(releases); i++)
        if (opset >= releases[i].opset) return releases[i].ir_version;
    return 6;
}

int pl_oldest_ir_version(int opset) {
    return (int)pl_max(pl_first_ir_version(opset), 8);
}

bool pl_schema_is_standard(const pl_schema *schema) {
    return schema && schema->standing == STANDARD;
}

pl_attr pl_schema_attr(const pl_schema *schema, int index) {
    if (index >= schema->attribute_count) return (pl_attr){0};
    const attribute *known = &attributes[schema->first_attribute + index];
    return (pl_attr){.name = names + known->name, .kind = known->kind};
}

/* The parameter that position `index` fills, or NULL past the last. */
static const parameter *parameter_at(parameter_list list, int index) {
    if (index < list.count) return &parameters[list.first + index];
    const parameter *last = list.count ? &parameters[list.first + list.count - 1] : NULL;
    return last && last->option == VARIADIC ? last : NULL;
}

pl_schema_input pl_schema_input_at(const pl_schema *schema, int index) {
    const parameter *input = parameter_at(schema->inputs, index);
    if (!input) return (pl_schema_input){0};
    return (pl_schema_input){names + input->name, type_sets[input->types].tensor};
}

static const attribute *find_attribute(const pl_schema *schema, const char *name) {
    for (int i = 0; i < schema->attribute_count; i++)
        if (strcmp(names + attributes[schema->first_attribute + i].name, name) == 0)
            return &attributes[schema->first_attribute + i];
    return NULL;
}

pl_attr_kind pl_schema_attr_kind(const pl_schema *schema, const char *name) {
    const attribute *known = find_attribute(schema, name);
    return known ? known->kind : PL_ATTR_NONE;
}

bool pl_schema_is_default(const pl_schema *schema, const pl_attr *attr) {
    const attribute *known = find_attribute(schema, attr->name);
    if (!known || !names[known->fallback]) return false;
    if (attr->kind == PL_ATTR_STRING) return pl_string_is(attr->s, names + known->fallback);
    return attr->kind == PL_ATTR_INT && attr->i == strtoll(names + known->fallback, NULL, 10);
}

/* Arity and attributes */

static plait_status check_count(pl_env *env, parameter_list list, int count, const char *noun) {
    bool few = count < list.least;
    if (!few && (count == 0 || parameter_at(list, count - 1))) return PLAIT_OK;
    bool fixed = list.least == list.count && !parameter_at(list, list.count);
    const char *bound = few ? "at least " : "at most ";
    return pl_fail(env, PLAIT_INVALID_MODEL, "wrong number of %s: it has %d and takes %s%d", noun,
                   count, fixed ? "" : bound, few ? list.least : list.count);
}

static plait_status check_arity(pl_env *env, const pl_schema *schema, const pl_node *node) {
    PL_TRY(check_count(env, schema->inputs, node->input_count, "inputs"));
    PL_TRY(check_count(env, schema->outputs, node->output_count, "outputs"));
    for (int i = 0; i < node->input_count; i++) {
        const parameter *input = parameter_at(schema->inputs, i);
        if (!pl_input(node, i) && input->option != OPTIONAL)
            return pl_fail(env, PLAIT_INVALID_MODEL, "input %d (%s) is required, but is left out",
                           i, names + input->name);
    }
    for (int i = 0; i < node->output_count; i++) {
        const parameter *output = parameter_at(schema->outputs, i);
        if (!pl_output(node, i) && output->option == REQUIRED)
            return pl_fail(env, PLAIT_INVALID_MODEL, "output %d (%s) is required, but is left out",
                           i, names + output->name);
    }
    return PLAIT_OK;
}

static const char *kind_name(pl_attr_kind kind) {
    switch (kind) {
    case PL_ATTR_FLOAT: return "a float";
    case PL_ATTR_INT: return "an integer";
    case PL_ATTR_STRING: return "a string";
    case PL_ATTR_TENSOR: return "a tensor";
    case PL_ATTR_GRAPH: return "a graph";
    case PL_ATTR_TYPE: return "a type";
    case PL_ATTR_FLOATS: return "a list of floats";
    case PL_ATTR_INTS: return "a list of integers";
    case PL_ATTR_STRINGS: return "a list of strings";
    default: return "a list of another kind";
    }
}

static plait_status check_attribute(pl_env *env, const pl_schema *schema, const pl_attr *attr) {
    const attribute *known = find_attribute(schema, attr->name);
    if (known && known->kind == attr->kind) return PLAIT_OK;
    if (known)
        return pl_fail(env, PLAIT_INVALID_MODEL, "the attribute '%s' must be %s, not %s",
                       attr->name, kind_name(known->kind), kind_name(attr->kind));
    /* ONNX leaves names that start with two underscores to tools, for their own notes. */
    if (strncmp(attr->name, "__", 2) == 0 && pl_attr_graph_count(attr) == 0) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_MODEL, "version %d of %s has no attribute '%s'",
                   schema->since, names + schema->name, attr->name);
}

plait_status pl_schema_check_node(pl_env *env, const pl_schema *schema, const pl_node *node) {
    PL_TRY(check_arity(env, schema, node));
    for (int i = 0; i < node->attr_count; i++)
        PL_TRY(check_attribute(env, schema, &node->attrs[i]));
    for (int i = 0; i < schema->attribute_count; i++) {
        const attribute *known = &attributes[schema->first_attribute + i];
        if (known->required && !pl_attr_find(node, names + known->name))
            return pl_fail(env, PLAIT_INVALID_MODEL, "the required attribute '%s' is missing",
                           names + known->name);
    }
    return PLAIT_OK;
}

/* Types */

/* Whether the tensors in `type`, of which nothing may be known, can be of one of `dtypes`. */
static bool holds(const pl_type *type, pl_dtypes dtypes) {
    if (!type || type->kind == PL_TYPE_UNKNOWN) return dtypes != 0;
    if (type->kind != PL_TYPE_TENSOR) return false;
    return type->dtype ? pl_dtype_in(type->dtype, dtypes) : dtypes != 0;
}

static bool is_kind(const pl_type *type, pl_type_kind kind) {
    return type && type->kind == kind;
}

/* An optional's content may stand for it, as it does at run time. */
static bool accepts(const type_set *set, const pl_type *type) {
    const pl_type *element = type->element;
    switch (type->kind) {
    case PL_TYPE_TENSOR: return holds(type, set->tensor | set->optional);
    case PL_TYPE_MAP: return holds(element, set->map);
    case PL_TYPE_SEQUENCE:
        if (is_kind(element, PL_TYPE_MAP)) return holds(element->element, set->map_sequence);
        return holds(element, set->sequence | set->optional_sequence);
    case PL_TYPE_OPTIONAL:
        if (is_kind(element, PL_TYPE_SEQUENCE))
            return holds(element->element, set->optional_sequence);
        return holds(element, set->optional);
    default: return true;
    }
}

/* "int32", or the whole type where it is not a tensor's. */
static pl_label element_label(const pl_type *type) {
    if (type->kind != PL_TYPE_TENSOR || !type->dtype) return pl_type_label(type);
    pl_label label = {""};
    pl_label_printf(&label, "%s", pl_dtype_name(type->dtype));
    return label;
}

static plait_status fail_type(pl_env *env, const parameter *input, int index, const pl_type *type) {
    const type_set *set = &type_sets[input->types];
    pl_fail(env, PLAIT_INVALID_MODEL, "input %d (%s) cannot be of type %s", index,
            names + input->name, element_label(type).text);
    if (!set->tensor) return pl_error_append(env, "; it takes a %s", set->map ? "map" : "sequence");
    const char *joint = "; it takes ";
    for (plait_dtype dtype = PLAIT_FLOAT32; (int)dtype < PL_DTYPE_COUNT; dtype++) {
        if (!pl_dtype_in(dtype, set->tensor)) continue;
        pl_error_append(env, "%s%s", joint, pl_dtype_name(dtype));
        joint = ", ";
    }
    return pl_status(env);
}

static bool is_typed_tensor(const pl_type *type) {
    return is_kind(type, PL_TYPE_TENSOR) && type->dtype;
}

plait_status pl_schema_check_types(pl_env *env, const pl_schema *schema, const pl_type *const *in,
                                   int count) {
    int bound_by[MOST_VARIABLES] = {0}; /* One more than the input that gave a variable its type. */
    for (int i = 0; i < count; i++) {
        const parameter *input = parameter_at(schema->inputs, i);
        if (!input || !in[i]) continue;
        if (!accepts(&type_sets[input->types], in[i])) return fail_type(env, input, i, in[i]);
        if (!input->variable || !is_typed_tensor(in[i])) continue;
        if (!bound_by[input->variable]) bound_by[input->variable] = i + 1;
        int first = bound_by[input->variable] - 1;
        if (in[first]->dtype != in[i]->dtype)
            return pl_fail(env, PLAIT_INVALID_MODEL,
                           "inputs %d and %d must have the same element type, but are %s and %s",
                           first, i, pl_dtype_name(in[first]->dtype), pl_dtype_name(in[i]->dtype));
    }
    return PLAIT_OK;
}

plait_dtype pl_schema_output_dtype(const pl_schema *schema, const pl_type *const *in, int count,
                                   int index) {
    const parameter *output = parameter_at(schema->outputs, index);
    if (!output) return PLAIT_UNDEFINED;
    for (int i = 0; output->variable && i < count; i++) {
        const parameter *input = parameter_at(schema->inputs, i);
        if (input && input->variable == output->variable && is_typed_tensor(in[i]))
            return in[i]->dtype;
    }
    const type_set *set = &type_sets[output->types];
    bool decided = __builtin_popcount(set->tensor) == 1 && !set->sequence && !set->optional;
    return decided ? (plait_dtype)__builtin_ctz(set->tensor) : PLAIT_UNDEFINED;
}

/* Like accepts(), and also checks `edge` against the element type that its variable has so far. */
static bool fits(const parameter *formal, const pl_edge *edge, plait_dtype *variables) {
    if (!edge) return true;
    if (!accepts(&type_sets[formal->types], &edge->type)) return false;
    if (!formal->variable || !is_typed_tensor(&edge->type)) return true;
    if (!variables[formal->variable]) variables[formal->variable] = edge->type.dtype;
    return variables[formal->variable] == edge->type.dtype;
}

bool pl_node_is_standard_at(const pl_node *node, int opset) {
    const pl_schema *schema = pl_schema_find(node->domain, node->op_type, opset);
    pl_env trial;
    pl_env_init(&trial, NULL);
    if (!pl_schema_is_standard(schema) || pl_schema_check_node(&trial, schema, node)) return false;
    plait_dtype variables[MOST_VARIABLES] = {0};
    for (int i = 0; i < node->input_count; i++)
        if (!fits(parameter_at(schema->inputs, i), pl_input(node, i), variables)) return false;
    for (int i = 0; i < node->output_count; i++)
        if (!fits(parameter_at(schema->outputs, i), pl_output(node, i), variables)) return false;
    return true;
}
