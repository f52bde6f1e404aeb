/* How adapters and a new head stand in a loaded model. They are standard nodes, marked only by the
 * names of their initializers, so they survive saving and any runtime can run them.
 *
 *   beside a product:    y = product(x) + ((x @ A) * scale) @ B
 *   within its weights:  y = product(x, W + (A * scale) @ B)
 *
 * The second is for operators that do more to their product before it can be seen. A scale of 1 is
 * left out, and Casts surround the float32 adapter of a narrower layer. */
#ifndef PL_PASSES_ADAPTERS_SITES_H
#define PL_PASSES_ADAPTERS_SITES_H

#include "passes/autodiff/activity.h"

/* What follows a layer's name in those of its initializers. */
#define PL_LORA_A "/lora_A"
#define PL_LORA_B "/lora_B"
#define PL_LORA_SCALE "/lora_scale"
#define PL_HEAD_WEIGHT ".new_weight"
#define PL_HEAD_BIAS ".new_bias"

/* One place where an adapter is added. A layer that is called several times has several. */
typedef struct pl_lora_site {
    pl_node *sum; /* Its input 0 is the product, or else the weights. */
    pl_edge *a, *b;
    double scale;
    bool is_within;
} pl_lora_site;

/* Whether `node`, which may be NULL, is the Add of such a place. */
bool pl_match_lora(pl_node *node, pl_lora_site *out_site);

/* The name of its layer. */
pl_label pl_lora_layer(const pl_lora_site *site);

/* Takes the sum out, and gives what then stands for it. The adapter's other nodes are left dead. */
pl_edge *pl_detach_lora(const pl_lora_site *site);

/* A zeroed list is empty. Its owner calls pl_free() on the items. */
typedef struct pl_lora_sites {
    pl_lora_site *items;
    int count;
    size_t capacity;
} pl_lora_sites;

/* Lists the sites in all of a model's graphs; or only the first of each adapter. */
plait_status pl_list_sites(pl_env *env, const pl_model *model, pl_lora_sites *sites);
plait_status pl_list_adapters(pl_env *env, const pl_model *model, pl_lora_sites *sites);

/* Whether `name` has this ending. */
bool pl_name_ends_in(const char *name, const char *ending);

/* Whether a value is an adapter's A or B; and whether a model has any such. */
bool pl_is_adapter_weight(const pl_edge *edge);
bool pl_has_adapters(const pl_model *model);

/* The initializers of a new head; both NULL if the model has none. */
typedef struct pl_new_head {
    pl_edge *weight, *bias;
} pl_new_head;

pl_new_head pl_find_new_head(const pl_model *model);

/* Adds what a typed model trains by default: its adapters and any new head, or if it has no
 * adapters then all its weights. */
plait_status pl_find_default_weights(pl_env *env, const pl_model *typed, pl_edge_set *weights);

#endif
