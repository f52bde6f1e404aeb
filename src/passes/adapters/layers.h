/* Grouping a loaded model's products into named layers. A layer that is called several times has
 * several products, and they share one adapter. */
#ifndef PL_PASSES_ADAPTERS_LAYERS_H
#define PL_PASSES_ADAPTERS_LAYERS_H

#include "base/map.h"
#include "passes/adapters/products.h"

typedef struct pl_layer_call {
    pl_product_match product;
    struct pl_layer_call *next;
} pl_layer_call;

typedef struct pl_layer {
    /* Its module's in PyTorch where the file tells that, and else its weights'. It is unique, and
     * the same each time that the model is loaded. */
    const char *name;
    pl_layer_shape shape;
    pl_layer_call *calls;
    bool is_chosen; /* For the caller's use. */
    struct pl_layer *next;
} pl_layer;

/* A zeroed one is empty. */
typedef struct pl_layers {
    pl_layer *first;
    pl_map by_name;
    pl_arena arena;
} pl_layers;

/* Finds the layers in all of a model's graphs, but for a new head. */
plait_status pl_find_layers(pl_env *env, pl_model *model, pl_layers *layers);
void pl_layers_free(pl_layers *layers);

/* Whether a glob fits a layer's name, or its last parts, or the name of its weights or nodes. */
bool pl_layer_matches(const pl_layer *layer, const char *glob);

/* The name, not yet made unique, of the layer that has its weights at input 1 of `node`. They are
 * a stored formula. */
pl_label pl_layer_name(const pl_node *node);

#endif
