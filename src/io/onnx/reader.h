/* What the parts of the ONNX reader share.
 *
 * Reading consumes a message: each field is cleared once the IR holds it, and what remains becomes
 * the `extras` of that part of the IR. */
#ifndef PL_IO_ONNX_READER_H
#define PL_IO_ONNX_READER_H

#include "base/map.h"
#include "base/mapping.h"
#include "io/onnx.h"
#include "io/onnx/wire.h"
#include "ir/edit.h"

/* Of the attributes on a node or a function, and of the domains that a model imports. */
enum { PL_MAX_NAMED_ENTRIES = 1024 };

typedef struct pl_reader {
    pl_env *env;
    const char *path; /* NULL when reading from memory. */
    pl_buffer *file;  /* Likewise. */
    plait_load_options sources;
    pl_arena scratch;
    pl_map data_files;           /* Buffers by location; `scratch` holds their references. */
    const pl_mappings *mappings; /* Those of `file` and `data_files` that are mapped. */
    pl_model *model;
    const pl_function *function; /* The one being read, whose opsets come before the model's. */
} pl_reader;

/* Starts reading the file at `path`. The caller calls pl_reader_close() even if this fails. */
plait_status pl_reader_open(pl_env *env, const char *path, pl_reader *out_reader);

/* The bytes of the reader's own file or of one of its data files, which last until it is closed;
 * NULL on failure. */
pl_buffer *pl_reader_load(pl_reader *r, const char *path);

/* Gives the model the mappings that its weights lie in. */
plait_status pl_reader_keep_mappings(pl_reader *r);

/* Frees the reader, fails if one of its files has changed meanwhile, puts the file's name before
 * any error, and returns the status. */
plait_status pl_reader_close(pl_reader *r);

/* Consumes a string field. An empty one stays, so that saving can tell it from an absent one. */
const char *pl_take_string(char **field);

/* Likewise for a domain, giving "" for either spelling of ONNX's own. */
const char *pl_take_domain(char **field);

/* The extras of `message`, in the model. */
plait_string pl_take_extras(pl_reader *r, const void *message);

/* Consume a tensor, all but its name. A sparse one is made dense. */
plait_status pl_read_tensor(pl_reader *r, Pl__TensorProto *proto, pl_tensor *out_tensor);
plait_status pl_read_sparse_tensor(pl_reader *r, Pl__SparseTensorProto *proto,
                                   pl_tensor *out_tensor);

/* Consumes a tensor likewise, but gives a copy of `given`, which must have its type and shape. */
plait_status pl_replace_tensor(pl_reader *r, Pl__TensorProto *proto, const pl_tensor *given,
                               pl_tensor *out_tensor);

/* Finds the `size` bytes of a tensor in its external file. The buffer is the reader's, or NULL for
 * a file that was given in memory. */
plait_status pl_find_external_data(pl_reader *r, const Pl__TensorProto *proto, size_t size,
                                   pl_buffer **out_file, const uint8_t **out_data);

/* Consumes a type, whose parts go in the model. */
plait_status pl_read_type(pl_reader *r, Pl__TypeProto *proto, pl_declared *out_type);

/* Consume the model's main graph, and one of its functions, whose opsets are set already. */
plait_status pl_read_main_graph(pl_reader *r, Pl__GraphProto *proto);
plait_status pl_read_function(pl_reader *r, Pl__FunctionProto *proto, pl_function *function);

/* The names that are visible in a graph. */
typedef struct pl_name_scope pl_name_scope;

/* Consumes a graph that may use the names of `outer`, which may be NULL; NULL on failure. */
pl_graph *pl_read_subgraph(pl_reader *r, pl_name_scope *outer, Pl__GraphProto *proto);

/* Consumes an attribute. What it points at lasts as long as `arena`. */
plait_status pl_read_attr(pl_reader *r, pl_name_scope *scope, pl_arena *arena,
                          Pl__AttributeProto *proto, pl_attr *out_attr);

/* Orders the nodes of a graph so that they can run, or reports a cycle. Their ids are consecutive.
 */
plait_status pl_sort_nodes(pl_env *env, pl_graph *graph);

#endif
