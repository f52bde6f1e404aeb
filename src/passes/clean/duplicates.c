/* Each candidate is spelt out as a key of bytes; the first with a key stands for the later ones. */
#include "base/map.h"
#include "base/memory.h"
#include "ir/edit.h"
#include "ir/key.h"
#include "ops/core/op.h"
#include "passes/clean.h"
#include "passes/verify.h"

enum { MOST_COMPARED_BYTES = 1024 };

typedef struct merger {
    pl_env *env;
    bool spares_weights;
    pl_text key;
    pl_arena kept_keys;
    pl_map firsts;
} merger;

/* A large tensor is alike only to another view of the same memory, so it is spelt by its address.
 */
static bool spell_tensor(merger *self, const pl_tensor *tensor) {
    if (tensor->dtype == PLAIT_STRING || !pl_tensor_is_contiguous(tensor)) return false;
    pl_key_int(&self->key, tensor->dtype);
    pl_key_bytes(&self->key, tensor->dims, (size_t)tensor->rank * sizeof(int64_t));
    if (pl_tensor_bytes(tensor) > MOST_COMPARED_BYTES)
        pl_key_int(&self->key, (int64_t)(intptr_t)tensor->data);
    else
        pl_key_bytes(&self->key, tensor->data, pl_tensor_bytes(tensor));
    return true;
}

static bool spell_node(merger *self, const pl_node *node) {
    if (node->op->flags & PL_OP_RANDOM || node->input_count == 0 || node->fault) return false;
    pl_key_int(&self->key, (int64_t)(intptr_t)node->op);
    pl_key_int(&self->key, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        pl_key_int(&self->key, pl_input(node, i) ? pl_input(node, i)->id : -1);
    pl_key_int(&self->key, node->output_count);
    for (int i = 0; i < node->output_count; i++)
        pl_key_int(&self->key, node->outputs[i] != NULL);
    return pl_key_attrs(&self->key, node);
}

/* What was first seen with the key just spelt; `candidate` if that is new, or on failure. */
static void *first_alike(merger *self, void *candidate) {
    if (pl_failed(self->env)) return candidate;
    void *first = pl_map_find(&self->firsts, self->key.data, self->key.size);
    if (first) return first;
    const char *key = pl_arena_text(self->env, &self->kept_keys, self->key.data, self->key.size);
    if (key) pl_map_store(self->env, &self->firsts, key, self->key.size, candidate);
    return candidate;
}

/* Two weights that happen to be equal stay apart, or training would tie them together. */
static bool may_be_weight(const pl_edge *edge) {
    return *edge->name && edge->type.rank > 0 && pl_dtype_is_float(edge->type.dtype);
}

static void merge_in(merger *self, pl_graph *graph) {
    for (int i = 0; i < graph->initializer_count; i++) {
        pl_edge *edge = graph->initializers[i];
        self->key.size = 0;
        if (edge->uses && !(self->spares_weights && may_be_weight(edge)) &&
            spell_tensor(self, edge->initializer))
            pl_edge_replace(edge, first_alike(self, edge));
    }
    for (pl_node *node = graph->first; node; node = node->next) {
        self->key.size = 0;
        const pl_node *first = spell_node(self, node) ? first_alike(self, node) : node;
        if (first == node) continue;
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i]) pl_edge_replace(node->outputs[i], first->outputs[i]);
        pl_node_remove(node);
    }
}

static plait_status merge_graph(void *blank, pl_graph *graph) {
    merger self = *(const merger *)blank;
    merge_in(&self, graph);
    pl_free(self.key.data);
    pl_arena_free(&self.kept_keys);
    pl_map_free(&self.firsts);
    return pl_status(self.env);
}

static plait_status merge(pl_env *env, pl_model *model, bool spares_weights) {
    pl_visit_graphs(model->graph, merge_graph, &(merger){env, spares_weights, {.env = env}});
    return pl_end_pass(env, model, "merging duplicates");
}

plait_status pl_merge_duplicates(pl_env *env, pl_model *model) {
    return merge(env, model, true);
}

plait_status pl_merge_for_running(pl_env *env, pl_model *model) {
    return merge(env, model, false);
}
