/* Building a model node by node, with no protobuf.
 *
 * Values are known by name, and must be defined before they are used. Errors are sticky: after one,
 * further calls do nothing, and plait_builder_finish() reports it. Whatever a call is given is
 * copied. A builder belongs to one thread at a time. */
#ifndef PLAIT_BUILDER_H
#define PLAIT_BUILDER_H

#include "plait/model.h"
#include "plait/value.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_builder plait_builder;

/* Starts a model whose standard operators have their meanings in `opset`, or in 21 if that is 0. It
 * gives NULL if there is no memory, which the other functions take as a builder that has failed. */
PLAIT_API plait_builder *plait_builder_create(plait_context *context, int opset);

/* Checks the nodes, infers the outputs' types and makes the model; or fails. Either way it releases
 * the builder. Shapes that cannot work, and unknown operators, are left for later calls to find. */
PLAIT_API plait_status plait_builder_finish(plait_builder *builder, plait_model **out_model,
                                            plait_error *error);

/* Sets the version of another domain, before its first node. The default is the newest. */
PLAIT_API void plait_builder_import(plait_builder *builder, const char *domain, int version);

/* Adds an input. `shape` lists numbers, names and "?", as in "batch, 3, ?"; it is "" for a scalar,
 * and NULL if even the rank is unknown. */
PLAIT_API void plait_builder_input(plait_builder *builder, const char *name, plait_dtype dtype,
                                   const char *shape);

/* Adds a constant or a weight, from its elements in row-major order. */
PLAIT_API void plait_builder_constant(plait_builder *builder, const char *name, plait_dtype dtype,
                                      int rank, const int64_t *dims, const void *data);

/* Adds a node. `op` is "Name", or "domain:Name" outside ONNX's own domain. The lists of names end
 * in NULL, and "" leaves out an optional one. */
PLAIT_API void plait_builder_node(plait_builder *builder, const char *op, const char *const *inputs,
                                  const char *const *outputs);

/* Such a list, written in place. C++ has no compound literals: declare an array there. */
#define PLAIT_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Set an attribute of the last node. */
PLAIT_API void plait_builder_set_int(plait_builder *builder, const char *name, int64_t value);
PLAIT_API void plait_builder_set_float(plait_builder *builder, const char *name, float value);
PLAIT_API void plait_builder_set_string(plait_builder *builder, const char *name,
                                        const char *value);
PLAIT_API void plait_builder_set_ints(plait_builder *builder, const char *name,
                                      const int64_t *values, size_t count);
PLAIT_API void plait_builder_set_floats(plait_builder *builder, const char *name,
                                        const float *values, size_t count);
PLAIT_API void plait_builder_set_strings(plait_builder *builder, const char *name,
                                         const plait_string *values, size_t count);
PLAIT_API void plait_builder_set_tensor(plait_builder *builder, const char *name,
                                        const plait_value *value);

/* The calls between these two build the graph that is the last node's attribute `name`, such as the
 * "body" of a Loop. It may use the values that were defined before that node. */
PLAIT_API void plait_builder_begin_graph(plait_builder *builder, const char *name);
PLAIT_API void plait_builder_end_graph(plait_builder *builder);

/* Makes a value the next output. */
PLAIT_API void plait_builder_output(plait_builder *builder, const char *name);

#ifdef __cplusplus
}
#endif

#endif
