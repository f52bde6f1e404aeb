/* The products by a stored matrix in a loaded model, however the matrix is stored. */
#ifndef PL_PASSES_ADAPTERS_PRODUCTS_H
#define PL_PASSES_ADAPTERS_PRODUCTS_H

#include "ops/core/emit.h"

typedef enum pl_weights_form {
    PL_WEIGHTS_FLOAT,  /* The operand is the matrix, though it may be made from something else. */
    PL_WEIGHTS_BLOCKS, /* The operator decodes it, and has its sizes as attributes. */
    PL_WEIGHTS_INT8,   /* The operand holds integers, by which quantised data is multiplied. */
} pl_weights_form;

typedef struct pl_product_match {
    pl_node *node;  /* Its input 1 is the weights. */
    pl_edge *x, *y; /* The floats that go in and come out. */
    pl_weights_form form;
    bool is_n_by_k;               /* Whether a matrix of floats is transposed. */
    bool is_hidden;               /* Whether `y` is anything but x @ weights + bias. */
    bool attends;                 /* Whether the product is the projection within an attention. */
    pl_edge *bias, *scale, *zero; /* Of the forms other than floats; may be NULL. */
} pl_product_match;

/* Whether `node`, which may be NULL, is such a product or the last node of one. */
bool pl_match_product(pl_node *node, pl_product_match *out_match);

/* Whether a value is a short formula in what the model stores. */
bool pl_is_stored_formula(const pl_edge *edge);

/* The elements of an initializer or of a Constant node; NULL for any other value, and for NULL. */
const pl_tensor *pl_stored_tensor(const pl_edge *edge);

/* The stored value at the start of such a formula. */
pl_edge *pl_formula_root(pl_edge *edge);

/* Starts an empty typed model for working on one product's weights. On failure too, the caller
 * releases `*out_model`. */
plait_status pl_begin_scratch(pl_env *env, pl_model **out_model, pl_builder *out_builder);

/* Emits a product's weights there, as floats of [inputs, outputs]. Nothing large is computed until
 * the constants are folded. Weights that are no such matrix are a recoverable error. */
pl_edge *pl_emit_weights(pl_builder *b, const pl_product_match *match);

/* What a product is as a layer. */
typedef struct pl_layer_shape {
    int64_t inputs, outputs;
    plait_dtype dtype;
} pl_layer_shape;

/* Finds that. False if the weights are no matrix of floats, or on failure. */
bool pl_measure_product(pl_env *env, const pl_product_match *match, pl_layer_shape *out_shape);

#endif
