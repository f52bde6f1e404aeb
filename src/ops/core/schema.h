/* Operator signatures, version by version, from a generated table. */
#ifndef PL_OPS_CORE_SCHEMA_H
#define PL_OPS_CORE_SCHEMA_H

#include "ops/core/op.h"

enum {
    PL_NEWEST_OPSET = 29,         /* Of ONNX's own domain: the meaning that operators implement. */
    PL_WRITTEN_OPSET = 21,        /* What passes write, unless an operator or a type needs more. */
    PL_OLDEST_WRITTEN_OPSET = 11, /* The oldest that a user may ask for. */
};

typedef struct pl_schema pl_schema;

/* The signature in force at `opset` of the operator's domain, or NULL if there is none. */
const pl_schema *pl_schema_find(const char *domain, const char *name, int opset);

/* The same for a built-in operator, which may borrow its signature. */
const pl_schema *pl_op_schema(const pl_op *op, int opset);

/* The newest version of a domain that plait knows, or 0 for an unknown domain. */
int pl_domain_newest(const char *domain);

/* The oldest opset whose operators take all of `dtypes` that are narrower than 16 bits. */
int pl_oldest_opset(pl_dtypes dtypes);

/* The version of the file format that came with `opset`, from PL_OLDEST_WRITTEN_OPSET on; and the
 * same, but at least 8. */
int pl_first_ir_version(int opset);
int pl_oldest_ir_version(int opset);

/* The name and kind of a signature's attribute number `index`; past the last, the name is NULL. */
pl_attr pl_schema_attr(const pl_schema *schema, int index);

/* The kind of the attribute called `name`, or PL_ATTR_NONE if the signature has none. */
pl_attr_kind pl_schema_attr_kind(const pl_schema *schema, const char *name);

/* Whether `attr` is an integer or a string that says only what the signature's default does. */
bool pl_schema_is_default(const pl_schema *schema, const pl_attr *attr);

typedef struct pl_schema_input {
    const char *name;
    pl_dtypes dtypes; /* Those that it takes in a tensor. */
} pl_schema_input;

/* The parameter that input `index` fills; past the last, the name is NULL. */
pl_schema_input pl_schema_input_at(const pl_schema *schema, int index);

/* Checks the counts of a node's inputs and outputs, that the required ones are present, and its
 * attributes' names and kinds. The message does not name the node. */
plait_status pl_schema_check_node(pl_env *env, const pl_schema *schema, const pl_node *node);

/* Checks the kinds and element types of a node's inputs, where known, and that those that must
 * agree do. An absent input is NULL. Allocates nothing. */
plait_status pl_schema_check_types(pl_env *env, const pl_schema *schema, const pl_type *const *in,
                                   int count);

/* Whether a typed node, outputs included, is standard ONNX at `opset` of its domain. */
bool pl_node_is_standard_at(const pl_node *node, int opset);

/* Whether the signature is one of ONNX's own, and not deprecated. `schema` may be NULL. */
bool pl_schema_is_standard(const pl_schema *schema);

/* The element type of output `index` if the signature alone decides that it is a tensor of that
 * type, or else PLAIT_UNDEFINED. */
plait_dtype pl_schema_output_dtype(const pl_schema *schema, const pl_type *const *in, int count,
                                   int index);

#endif
