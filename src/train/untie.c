/* Each use of a shared weight is given an owner, which is text that stands for one of PyTorch's
 * parameters. The uses with one owner then get one initializer. The evidence, strongest first:
 *
 *   - dynamo's placeholder, or the name on the Identity that TorchScript leaves;
 *   - the module that the node lies in;
 *   - the elements: fresh layers are equal by being all zeros or ones, and others only by copying.
 */
#include "train/untie.h"

#include "base/map.h"
#include "ir/edit.h"
#include "passes/adapters/sites.h"
#include "passes/autodiff/provenance.h"
#include "passes/autodiff/weights.h"
#include "train/retie.h"

#include <string.h>

/* Dynamo merges no tensor that has more elements. */
enum { MOST_MERGED_BY_DYNAMO = 1024 };

/* What is known of an initializer that has several uses. */
typedef struct sharing {
    pl_edge *original;
    bool is_weight, is_uniform;
    bool is_claimed; /* One owner has the original. */
    bool is_doubted; /* It is counted among the doubts. */
    pl_label module; /* That of the first use. */
} sharing;

/* The weights of which the file does not tell whether they were one parameter. */
typedef struct doubts {
    int count;
    const char *first;
} doubts;

typedef struct untier {
    pl_env *env;
    pl_model *model;
    bool from_pytorch, from_dynamo;
    bool has_copied_layers; /* TorchScript merged named parameters whose elements vary. */
    int edge_count, copy_count;
    sharing **shared; /* By the id of the initializer or of a nameless alias; else NULL. */
    pl_arena arena;
    pl_map names;  /* Of the main graph's values. */
    pl_map owners; /* From an initializer's id and an owner, to what that owner has. */
    doubts split, kept;
} untier;

static bool is_float_constant(const pl_edge *edge) {
    return edge && edge->initializer && !edge->graph->owner && !pl_edge_is_input(edge) &&
           pl_dtype_is_float(edge->initializer->dtype);
}

static bool is_graph_output(const pl_edge *edge) {
    for (const pl_use *use = edge->uses; use; use = use->next)
        if (use->node == use->node->graph->results) return true;
    return false;
}

/* Copies */

/* Another initializer with the same elements, under `wanted` if that is free. */
static pl_edge *add_copy(untier *u, const pl_edge *shared, const char *wanted, const char *kind) {
    const char *name = wanted;
    while (name && (!*name || pl_map_get(&u->names, name)))
        name = pl_arena_printf(u->env, &u->arena, "%s.%s%d", shared->name, kind, ++u->copy_count);
    pl_edge *copy =
        name ? pl_graph_add_initializer(u->env, shared->graph, name, shared->initializer) : NULL;
    if (!copy || pl_map_put(u->env, &u->names, copy->name, copy)) return NULL;
    if (pl_is_anonymous(shared)) {
        copy->declared = shared->declared;
        copy->extras = shared->extras;
    }
    return copy;
}

static const char *owner_key(untier *u, const pl_edge *shared, const char *owner) {
    return pl_arena_printf(u->env, &u->arena, "%d %s", shared->id, owner);
}

static pl_edge *owned_by(untier *u, const pl_edge *shared, const char *owner) {
    const char *key = owner_key(u, shared, owner);
    return key ? pl_map_get(&u->owners, key) : NULL;
}

static void grant(untier *u, const pl_edge *shared, const char *owner, pl_edge *own) {
    const char *key = own ? owner_key(u, shared, owner) : NULL;
    if (key) pl_map_put(u->env, &u->owners, key, own);
}

static void redirect(untier *u, pl_use *use, pl_edge *own) {
    if (own) pl_node_set_input(u->env, use->node, (int)(use - use->node->inputs), own);
}

/* TorchScript's aliases */

/* For each tensor that it merges, TorchScript leaves an Identity whose output has the lost name. */
static bool is_alias(const untier *u, const pl_node *node) {
    return u->from_pytorch && pl_node_is(node, "Identity") &&
           strncmp(node->name, "Identity_", 9) == 0 && pl_output(node, 0) &&
           is_float_constant(pl_input(node, 0)) && !is_graph_output(node->outputs[0]);
}

static sharing *share(untier *u, pl_edge *edge) {
    if (edge->id >= u->edge_count) return NULL;
    sharing **s = &u->shared[edge->id];
    if (*s || !(*s = pl_arena_alloc(u->env, &u->arena, 1, sizeof **s))) return *s;
    (*s)->original = edge;
    (*s)->is_weight = pl_is_weight(edge) && !pl_is_adapter_weight(edge);
    (*s)->is_uniform = (*s)->is_weight && pl_is_uniform(edge->initializer);
    return *s;
}

/* A parameter with a name of its own was no other. But each call of a linear layer folds its weight
 * into another nameless tensor, so those wait for their owners. */
static void restore_alias(untier *u, pl_node *node) {
    pl_edge *alias = node->outputs[0], *original = pl_input(node, 0);
    pl_edge *own =
        pl_graph_add_initializer(u->env, node->graph, alias->name, original->initializer);
    if (!own) return;
    pl_edge_replace(alias, own);
    pl_node_remove(node);
    if (pl_is_anonymous(own) && pl_is_anonymous(original))
        u->shared[own->id] = share(u, original);
    else
        u->has_copied_layers |= pl_is_weight(own) && !pl_is_uniform(own->initializer);
}

/* Owners */

static bool is_statistic(const pl_use *use) {
    return pl_node_is(use->node, "BatchNormalization") && pl_use_is_setting(use);
}

/* A matrix or a filter with varied elements among a node's inputs, perhaps behind a Transpose. */
static const pl_edge *find_kernel(const pl_node *node) {
    for (int i = 0; node && i < node->input_count; i++) {
        const pl_edge *input = pl_input(node, i);
        if (input && pl_node_is(input->producer, "Transpose")) input = pl_input(input->producer, 0);
        if (is_float_constant(input) && input->initializer->rank > 1 &&
            !pl_is_uniform(input->initializer))
            return input;
    }
    return NULL;
}

/* The kernel of a node `steps` ahead of this one, with nothing but sums between them. */
static const pl_edge *kernel_ahead(const pl_node *node, int steps) {
    const pl_edge *kernel = steps == 0 ? find_kernel(node) : NULL;
    for (int i = 0; steps > 0 && !kernel && i < pl_min(node->input_count, 2); i++) {
        const pl_node *source = pl_input(node, i) ? pl_input(node, i)->producer : NULL;
        if (source && (steps == 1 || pl_node_is(source, "Add")))
            kernel = kernel_ahead(source, steps - 1);
    }
    return kernel;
}

/* With no other evidence, a parameter is known by its place after the nearest kernel. So a bias
 * follows its weight, and an adapter's B follows its A. Empty if no kernel is near. */
static pl_label place_after_kernel(const pl_use *use) {
    enum { MOST_STEPS = 3 };
    pl_label place = {""};
    for (int steps = 0; steps <= MOST_STEPS && !*place.text; steps++) {
        const pl_edge *kernel = kernel_ahead(use->node, steps);
        if (kernel)
            pl_label_printf(&place, "%d after %d, at %d of %s", steps, kernel->id,
                            (int)(use - use->node->inputs), use->node->op_type);
    }
    return place;
}

static void doubt(doubts *list, sharing *s, const pl_edge *shared) {
    if (!s->is_doubted && list->count++ == 0) list->first = shared->name;
    s->is_doubted = true;
}

/* TorchScript's later call of a module belongs to the first, if that has had this weight. */
static pl_label module_as_owner(untier *u, const pl_edge *shared, pl_label module) {
    pl_label first = pl_first_call(module);
    return !u->from_dynamo && owned_by(u, shared, first.text) ? first : module;
}

static pl_label owner_in_module(untier *u, const pl_edge *shared, sharing *s, pl_label module) {
    if (!u->from_dynamo && !pl_is_anonymous(shared)) return (pl_label){""};
    if (s->is_uniform) return module_as_owner(u, shared, module);
    if (u->from_dynamo) return (pl_label){""};
    if (!*s->module.text) s->module = module;
    if (strcmp(module.text, s->module.text) != 0 &&
        strcmp(pl_first_call(module).text, s->module.text) != 0)
        doubt(u->has_copied_layers ? &u->split : &u->kept, s, shared);
    return u->has_copied_layers ? module_as_owner(u, shared, module) : (pl_label){""};
}

static pl_label guess_owner(untier *u, const pl_use *use, sharing *s) {
    const pl_edge *shared = s->original;
    pl_label owner = {""};
    if (u->from_dynamo ? pl_tensor_count(shared->initializer) > MOST_MERGED_BY_DYNAMO
                       : !pl_is_anonymous(shared))
        return owner;
    if (s->is_uniform || shared->initializer->rank == 1) owner = place_after_kernel(use);
    if (*owner.text) return owner;
    if (s->is_uniform || u->has_copied_layers)
        pl_label_printf(&owner, "node %d %d", use->node->id, (int)(use - use->node->inputs));
    if (s->is_claimed) doubt(*owner.text ? &u->split : &u->kept, s, shared);
    return owner;
}

/* Empty for a use that stays with the original. */
static pl_label owner_of(untier *u, const pl_use *use, sharing *s, const pl_provenance *p) {
    if (*p->placeholder.text) return p->placeholder;
    if (!u->from_pytorch) return (pl_label){""};
    return *p->module.text ? owner_in_module(u, s->original, s, p->module) : guess_owner(u, use, s);
}

/* The original goes to the parameter whose name it has, or else to the first owner. */
static bool takes_original(const pl_edge *shared, const sharing *s, const pl_provenance *p) {
    pl_label named = pl_placeholder_of(shared);
    if (pl_is_anonymous(shared)) return !s->is_claimed;
    if (strncmp(named.text, "p_", 2) == 0 && *p->placeholder.text)
        return !s->is_claimed && strcmp(named.text, p->placeholder.text) == 0;
    return !s->is_claimed && !p->is_made_up;
}

/* A copy of a parameter takes its lost name. A constant that was only equal to one, such as the
 * ones of a normalisation without weights, is named as dynamo names its constants. */
static pl_label name_for_copy(const pl_edge *shared, const pl_provenance *p, int number) {
    pl_label name = {""};
    if (pl_is_anonymous(shared)) return name;
    if (!p->is_made_up) return p->parameter;
    pl_label_printf(&name, "val_%d.untied", number);
    return name;
}

static void untie_use(untier *u, pl_use *use, sharing *s) {
    pl_edge *shared = s->original;
    pl_provenance p = pl_provenance_of(shared, use);
    pl_label owner = owner_of(u, use, s, &p);
    pl_edge *own = *owner.text ? owned_by(u, shared, owner.text) : shared;
    if (!own && takes_original(shared, s, &p)) own = shared;
    if (!own && use->edge != shared && pl_sole_user(use->edge)) own = use->edge;
    if (!own) own = add_copy(u, shared, name_for_copy(shared, &p, use->node->id).text, "copy");
    s->is_claimed |= own == shared;
    grant(u, shared, owner.text, own);
    redirect(u, use, own);
}

static plait_status untie_weights(void *user, pl_graph *graph) {
    untier *u = user;
    for (pl_node *node = graph->first; node && !pl_failed(u->env); node = node->next) {
        for (pl_use *use = node->inputs; use && use < node->inputs + node->input_count; use++) {
            sharing *s =
                use->edge && use->edge->id < u->edge_count ? u->shared[use->edge->id] : NULL;
            if (s && s->is_weight && !is_statistic(use)) untie_use(u, use, s);
        }
    }
    return pl_status(u->env);
}

/* Statistics */

/* Running statistics part from a weight that they happen to equal. */
static void untie_statistics(untier *u, pl_edge *edge) {
    bool has_other_use = false;
    for (const pl_use *use = edge->uses; use; use = use->next)
        has_other_use |= !is_statistic(use);
    pl_edge *own = NULL;
    for (pl_use *use = edge->uses, *next; has_other_use && use; use = next) {
        next = use->next;
        if (!is_statistic(use)) continue;
        if (!own) own = add_copy(u, edge, "", "statistic");
        redirect(u, use, own);
    }
}

/* The whole */

static void note_name(untier *u, pl_edge *edge) {
    if (edge && *edge->name) pl_map_put(u->env, &u->names, edge->name, edge);
}

static plait_status survey(untier *u) {
    pl_graph *graph = u->model->graph;
    u->from_pytorch = strcmp(u->model->info.producer_name, "pytorch") == 0;
    u->edge_count = u->model->edge_count + u->model->node_count; /* With room for the aliases. */
    u->shared = pl_arena_alloc(u->env, &u->arena, (size_t)u->edge_count, sizeof(sharing *));
    for (pl_node *node = graph->first; node && !pl_failed(u->env); node = node->next) {
        u->from_dynamo |= strncmp(node->name, "node_", 5) == 0;
        if (is_alias(u, node)) restore_alias(u, node);
        for (int i = 0; i < node->output_count; i++)
            note_name(u, node->outputs[i]);
    }
    for (int i = 0; i < graph->input_count; i++)
        note_name(u, graph->inputs[i]);
    for (int i = 0; i < graph->initializer_count; i++)
        note_name(u, graph->initializers[i]);
    return pl_status(u->env);
}

static plait_status find_shared(untier *u) {
    const pl_graph *graph = u->model->graph;
    for (int i = 0, count = graph->initializer_count; i < count; i++) {
        pl_edge *edge = graph->initializers[i];
        if (!is_float_constant(edge) || !edge->uses || !edge->uses->next) continue;
        untie_statistics(u, edge);
        share(u, edge);
    }
    return pl_status(u->env);
}

static void report(const untier *u, const doubts *list, const char *decision) {
    if (list->count == 0) return;
    pl_label others = {""};
    if (list->count > 1) pl_label_printf(&others, ", and likewise %d more", list->count - 1);
    pl_model_warn(u->env, u->model,
                  "the file does not tell whether '%s' is one weight or several equal ones that "
                  "the exporter merged; it is trained as %s%s. An export by dynamo that keeps its "
                  "metadata leaves no doubt",
                  list->first, decision, others.text);
}

static plait_status untie(untier *u) {
    PL_TRY(survey(u));
    PL_TRY(find_shared(u));
    PL_TRY(pl_visit_graphs(u->model->graph, untie_weights, u));
    /* The weights beneath adapters are frozen, unless they are asked for. */
    if (!pl_has_adapters(u->model)) {
        report(u, &u->split, "several");
        report(u, &u->kept, "one");
        if (u->from_pytorch) PL_TRY(pl_retie_transposes(u->env, u->model));
    }
    if (u->from_pytorch) pl_graph_prune_initializers(u->model->graph);
    return pl_status(u->env);
}

plait_status pl_untie_initializers(pl_env *env, pl_model *model) {
    untier u = {env, model};
    untie(&u);
    pl_map_free(&u.names);
    pl_map_free(&u.owners);
    pl_arena_free(&u.arena);
    return pl_status(env);
}
