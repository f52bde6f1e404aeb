/* An operator: one constant descriptor that serves running, checking and differentiating.
 *
 * A family is a file that defines `const pl_op pl_FOLDER_FILE_ops[]`, ended by `{0}`, and has a
 * line in families.inc. Arity, attribute kinds and element types are checked against the operator's
 * schema before any of its functions is called; everything else about a node is theirs to check. */
#ifndef PL_OPS_CORE_OP_H
#define PL_OPS_CORE_OP_H

#include "ir/ir.h"

#define PL_ML_DOMAIN "ai.onnx.ml"
#define PL_PREVIEW_DOMAIN "ai.onnx.preview"
#define PL_TRAINING_DOMAIN "ai.onnx.preview.training"
#define PL_MICROSOFT_DOMAIN "com.microsoft"
#define PL_DIALECT_DOMAIN "ai.plait"
/* Operators that only the optimiser makes. No file may hold them. */
#define PL_FUSED_DOMAIN "ai.plait.fused"

typedef struct pl_infer pl_infer;         /* infer.h */
typedef struct pl_prepare pl_prepare;     /* run.h */
typedef struct pl_run pl_run;             /* run.h */
typedef struct pl_builder pl_builder;     /* emit.h */
typedef struct pl_vjp pl_vjp;             /* vjp.h */
typedef struct pl_axis_rule pl_axis_rule; /* axes.h */

/* An operator's functions may index this many inputs and outputs, however few the node has. */
enum { PL_READABLE_INPUTS = 32, PL_READABLE_OUTPUTS = 8 };

/* A set of a node's inputs. The top bit stands for all the inputs from there on. */
typedef uint32_t pl_inputs;
#define PL_INPUT(index) ((pl_inputs)1 << (index))
#define PL_ALL_INPUTS (~(pl_inputs)0)
#define PL_INPUTS_FROM(index) (PL_ALL_INPUTS << (index))

static inline bool pl_inputs_have(pl_inputs set, int index) {
    return (set >> (index < 31 ? index : 31) & 1) != 0;
}

enum {
    /* `run` gets its outputs described but not allocated, and points them at its inputs. */
    PL_OP_VIEW = 1 << 0,
    /* At run time `infer` is not called, and `run` makes the outputs: for operators on containers
     * and for control flow. Only these may be given inputs that are not tensors. */
    PL_OP_MAKES_OUTPUTS = 1 << 1,
    /* `infer` copes with inputs of unknown kind, element type or rank. Without this it is skipped
     * for those, and the outputs are unknown too. */
    PL_OP_UNRANKED = 1 << 2,
    /* Equal inputs may give different outputs, so it is never folded or merged. */
    PL_OP_RANDOM = 1 << 3,
    /* Each output element depends only on the inputs' elements at its broadcast position. */
    PL_OP_ELEMENTWISE = 1 << 4,
    /* Its gradient is zero wherever it exists, as for Floor and Shape. */
    PL_OP_ZERO_GRADIENT = 1 << 5,
    /* Only the shapes of its inputs matter, not their elements. */
    PL_OP_READS_SHAPE = 1 << 6,
    /* It only gives the elements of input 0, in order, another shape. */
    PL_OP_RESHAPES = 1 << 7,
    /* It combines the elements of input 0 along the axes that input 1 lists, like ReduceSum. */
    PL_OP_REDUCES = 1 << 8,
    /* Each output element depends on only a few neighbouring elements of input 0, as in Resize. */
    PL_OP_LOCAL = 1 << 9,
    /* It normalises input 0, and its weights are a scale and a shift. */
    PL_OP_NORMALISES = 1 << 10,
    /* As for a view, but `run` allocates the outputs itself, with strides of its choice. */
    PL_OP_OWN_LAYOUT = 1 << 11,
    /* It only steers differentiation, and is expanded away after that. */
    PL_OP_MARKER = 1 << 12,
    /* Its `infer` and `run` are a fusion of its expansion, for optimised sessions alone. Every
     * other job gets the expansion, as does a node with an input of unknown rank. */
    PL_OP_FUSION = 1 << 13,
    /* Its images have their channels last. */
    PL_OP_CHANNELS_LAST = 1 << 14,
    /* It turns stored codes into the numbers that they stand for. */
    PL_OP_DEQUANTIZES = 1 << 24,
};

/* The form that a product by a matrix of weights, its input 1, has once it takes an epilogue. */
typedef struct pl_epilogue_form {
    const char *op;    /* It has the same operands and attributes, and then the epilogue's. */
    int operands;      /* The product's own input after these is a bias. */
    bool packs_matrix; /* The weights stand for a matrix whatever their rank. */
} pl_epilogue_form;

/* How an output continues an input, as a decoder's present does its past. `run` takes such an
 * output at any strides, and if it starts in the input's memory writes only what changes. */
typedef struct pl_continuation {
    enum pl_cache_use {
        PL_CACHE_UNUSED,
        PL_CACHE_APPENDS,    /* It changes nothing of the input. */
        PL_CACHE_OVERWRITES, /* It may, but doing so twice is the same as once. */
        PL_CACHE_EVICTS,     /* It moves old positions. */
    } use;
    int input;
    int axis;     /* Of the positions. It may be negative. */
    bool attends; /* The node attends to the cache, whose type of float may differ from its own. */
} pl_continuation;

/* How an operator runs on a device. Its inputs may be on either side, and its outputs are there.
 *
 * A view needs none, and nor does what reads only shapes. With PL_OP_MAKES_OUTPUTS it means that
 * the operator passes tensors on wherever they are. */
typedef struct pl_device_form {
    /* Inputs whose elements it, or its shape rule, needs on the host. */
    pl_inputs on_host;
    /* The types that it may compute in, if it does more than move elements; or else 0. */
    pl_dtypes types;
    /* Optional: whether a typed node can. */
    bool (*suits)(const pl_node *node, const struct plait_device *device);
    /* Without `run`, the operator's own two serve: they touch elements only through services that
     * follow pl_run.queue. */
    plait_status (*prepare)(pl_prepare *c);
    plait_status (*run)(pl_run *c);
} pl_device_form;

#define PL_ON_DEVICE(...) .device = (&(const pl_device_form){__VA_ARGS__})

typedef struct pl_op {
    const char *name;
    const char *domain; /* NULL for ONNX's own. */
    int since;          /* The oldest opset that it supports; 0 for all. */
    unsigned flags;

    /* Optional, for an operator of plait's own that has no schema: the standard operator whose
     * newest inputs, outputs, attributes and types it takes. */
    const char *signature_of;

    /* How axes pass through it. PL_OP_ELEMENTWISE and PL_OP_RESHAPES imply a rule, and every other
     * operator states one. One of PL_FUSED_DOMAIN need not, and its axes are then lost. */
    const pl_axis_rule *axes;
    /* If it only rearranges, repeats or drops elements: the inputs that those come from. */
    pl_inputs moves;
    /* Inputs at which a constant is a weight, and at which it is a setting or a statistic. */
    pl_inputs weights, settings;
    /* Inputs at whose zero it jumps, or is infinitely steep, or ceases to be defined. */
    pl_inputs singular;

    /* The functions below know only the newest meaning. A node of an opset before `upgrade_before`
     * goes through `upgrade` first, which works like `expand`; what it emits has the newest
     * meaning. */
    int upgrade_before;
    void (*upgrade)(pl_builder *b, const pl_node *node, pl_edge **out);

    /* Optional: whether a node has a form that a late opset added, and that `lower` writes in
     * the forms that were there before. So the other functions and the passes never meet it, and
     * what plait saves needs no late opset. It is asked once the inputs have their types. */
    bool (*has_late_form)(const pl_node *node);
    void (*lower)(pl_builder *b, const pl_node *node, pl_edge **out);

    /* Optional: how it is written for older opsets, where their schemas alone do not tell. */
    const struct pl_older_form *older;

    /* Emits the same computation in simpler standard operators, setting out[i] for each output that
     * the node has. An operator without `run` is always expanded, and needs nothing else. One with
     * `run` is expanded to differentiate it, if it has no `vjp`, and to write standard ONNX. */
    void (*expand)(pl_builder *b, const pl_node *node, pl_edge **out);

    /* The shape rule, for the static pass and for run time. It checks all that `run` relies on. */
    void (*infer)(pl_infer *c);

    /* Symbolic elements of the outputs; called after `infer`, in the static pass alone. An operator
     * with `moves` needs such a rule only for the extremes of large tensors. */
    void (*contents)(pl_infer *c);

    /* Optional: work that is done once for a node, such as packing weights. */
    plait_status (*prepare)(pl_prepare *c);
    plait_status (*run)(pl_run *c);

    /* Optional. Without it, a device's plan has the expansion, or else runs the node on the CPU. */
    const pl_device_form *device;

    /* The float and integer types that `run` computes in; 0 for any. Inputs and outputs of another
     * float type are converted to and from the narrowest float type here that holds them, or else
     * the widest. Likewise other integer types go through int64, if that is here. */
    pl_dtypes computes_in;
    /* Inputs that `run` takes as they are, strided, unaligned and unconverted. Others are dense. */
    pl_inputs any_layout;
    /* Inputs whose memory may serve as output 0 when they have its type and shape and are dying. */
    pl_inputs overwrites;

    /* Optional, for an operator that keeps a cache. The input that it names may be absent. */
    pl_continuation (*continues)(const pl_node *node, int output);

    /* The gradient rule, or why there is none. It needs neither if it has `expand` or
     * PL_OP_ZERO_GRADIENT, or if it never takes floats to floats. */
    void (*vjp)(pl_vjp *c);
    const char *no_gradient;

    /* For an operator with PL_OP_ELEMENTWISE that applies a scalar function: which one, with its
     * parameters and its derivative (ops/math/elementwise.h). Running and fusing both read this. */
    const struct pl_scalar_rule *scalar;

    /* Optional, for a product. */
    const pl_epilogue_form *with_epilogue;

    /* Optional: the multiplications and additions in one run, from the node's inferred types. */
    pl_dim (*flops)(pl_algebra *algebra, const pl_node *node);

    /* For functions that several operators share, to tell which one they serve. */
    int variant;
    const void *traits;
} pl_op;

/* The built-in operator of that name, or NULL. `domain` is "" for ONNX's own. */
const pl_op *pl_op_find(const char *domain, const char *name);

/* The operator that the user registered under a node's name, or NULL. */
const pl_op *pl_user_op_of(const pl_node *node);

/* The operator of a node, bound or as loaded; an empty descriptor if there is none. */
const pl_op *pl_op_of(const pl_node *node);

/* The built-in operators, sorted by domain and name. */
int pl_op_count(void);
const pl_op *pl_op_at(int index);

/* An operator's domain, "" for ONNX's own. */
const char *pl_op_domain(const pl_op *op);

/* The type in which an operator's `run` gets a tensor of `dtype`: see `computes_in`. */
plait_dtype pl_working_type(const pl_op *op, plait_dtype dtype);

/* Whether the outputs of an operator are where its inputs were, on the host or on a device. */
static inline bool pl_op_follows_inputs(const pl_op *op) {
    return op->flags & PL_OP_VIEW || (op->flags & PL_OP_MAKES_OUTPUTS && op->device);
}

/* Whether a node must have the elements of an input on the host. */
bool pl_reads_on_host(const pl_node *node, int input);

/* The device form's functions for a node that is placed there and has such, or else NULL. */
static inline const pl_device_form *pl_own_device_form(const pl_node *node) {
    const pl_device_form *form = node->op->device;
    return node->place == PL_PLACE_DEVICE && form && form->run ? form : NULL;
}

#endif
