#include "ops/ml/forest.h"

#include "base/memory.h"
#include "ops/ml/column.h"

#include <math.h>
#include <stdlib.h>

/* In the order in which TreeEnsemble numbers them. */
static const struct {
    const char *name;
    uint8_t test;
} modes[] = {
    {"BRANCH_LEQ", PL_IS_BELOW | PL_IS_EQUAL},
    {"BRANCH_LT", PL_IS_BELOW},
    {"BRANCH_GTE", PL_IS_ABOVE | PL_IS_EQUAL},
    {"BRANCH_GT", PL_IS_ABOVE},
    {"BRANCH_EQ", PL_IS_EQUAL},
    {"BRANCH_NEQ", PL_IS_BELOW | PL_IS_ABOVE},
    {"BRANCH_MEMBER", PL_IN_SET},
};

enum { LONGEST_LIST = INT32_MAX / 2 };

/* Errors are sticky: after one, the lists that this gives are not to be read. */
typedef struct reader {
    pl_prepare *c;
    pl_env *env;
    pl_forest *forest;
    int64_t target_count;
    int64_t count; /* Of the entries in each list about nodes. */
    const int64_t *features, *branches[2], *missing;
    pl_tensor thresholds, modes;
} reader;

static pl_tensor read_list(reader *r, const char *name, int64_t count) {
    pl_tensor list = pl_column(r->c->node, name);
    if (count >= 0 && list.dims[0] != count)
        pl_fail(r->env, PLAIT_INVALID_MODEL, "%s has %lld entries, not %lld", name,
                (long long)list.dims[0], (long long)count);
    else if (list.dims[0] > LONGEST_LIST)
        pl_fail(r->env, PLAIT_LIMIT_EXCEEDED, "%s has more than %d entries", name, LONGEST_LIST);
    return list;
}

static pl_tensor read_numbers(reader *r, const char *name, int64_t count) {
    pl_tensor list = read_list(r, name, count);
    if (list.dtype == PLAIT_STRING) pl_fail(r->env, PLAIT_INVALID_MODEL, "%s holds strings", name);
    return list;
}

static const int64_t *read_ints(reader *r, const char *name, int64_t count) {
    return read_list(r, name, count).data;
}

static plait_status require_index(reader *r, const char *what, int64_t index, int64_t count) {
    if (index >= 0 && index < count) return pl_status(r->env);
    return pl_fail(r->env, PLAIT_INVALID_MODEL, "%s %lld is out of range", what, (long long)index);
}

static plait_status allocate_forest(reader *r, int64_t trees, int64_t nodes, int64_t votes) {
    PL_TRY(pl_status(r->env));
    pl_forest *f = r->forest;
    f->node_count = (int32_t)nodes;
    f->vote_count = (int32_t)votes;
    f->roots = pl_alloc(r->env, (size_t)trees, sizeof *f->roots);
    f->nodes = pl_alloc_zeroed(r->env, (size_t)nodes, sizeof *f->nodes);
    f->order = pl_alloc(r->env, (size_t)nodes, sizeof *f->order);
    f->votes = pl_prepare_alloc(r->c, (size_t)votes, sizeof *f->votes);
    return pl_status(r->env);
}

static plait_status set_test(reader *r, int32_t i, int64_t mode) {
    PL_TRY(require_index(r, "the mode", mode, PL_COUNT(modes)));
    PL_TRY(require_index(r, "feature", r->features[i], INT32_MAX));
    pl_tree_node *node = &r->forest->nodes[i];
    node->threshold = pl_tensor_float(&r->thresholds, i);
    node->feature = (int32_t)r->features[i];
    node->test = modes[mode].test | (r->missing && r->missing[i] ? PL_IS_MISSING : 0);
    r->forest->feature_count = pl_max(r->forest->feature_count, r->features[i] + 1);
    return PLAIT_OK;
}

static plait_status set_vote(reader *r, int32_t at, int64_t target, double weight) {
    r->forest->votes[at] = (pl_vote){target, weight};
    return require_index(r, "target", target, r->target_count);
}

/* TreeEnsemble numbers branches and leaves apart, by their positions. Here the leaves come last. */

static int compare_reals(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static plait_status read_sets(reader *r) {
    pl_tensor values = read_numbers(r, "membership_values", -1);
    double *members = r->forest->members = pl_prepare_reals(r->c, &values);
    PL_TRY(pl_status(r->env));
    int32_t at = 0;
    for (pl_tree_node *node = r->forest->nodes; node < r->forest->nodes + r->count; node++) {
        if (!(node->test & PL_IN_SET)) continue;
        if (at >= values.dims[0])
            return pl_fail(r->env, PLAIT_INVALID_MODEL, "membership_values has too few sets");
        node->run.first = at;
        while (at < values.dims[0] && !isnan(members[at]))
            at++;
        node->run.count = at++ - node->run.first;
        qsort(members + node->run.first, (size_t)node->run.count, sizeof *members, compare_reals);
    }
    return PLAIT_OK;
}

static plait_status read_by_position(reader *r) {
    pl_forest *f = r->forest;
    pl_tensor weights = read_numbers(r, "leaf_weights", -1), roots = read_list(r, "tree_roots", -1);
    int64_t leaves = weights.dims[0];
    const int64_t *targets = read_ints(r, "leaf_targetids", leaves);
    const int64_t *ends[] = {read_ints(r, "nodes_falseleafs", r->count),
                             read_ints(r, "nodes_trueleafs", r->count)};
    r->thresholds = read_numbers(r, "nodes_splits", r->count);
    r->modes = read_numbers(r, "nodes_modes", r->count);
    PL_TRY(allocate_forest(r, roots.dims[0], r->count + leaves, leaves));
    for (int32_t i = 0; i < r->count; i++) {
        PL_TRY(set_test(r, i, pl_tensor_int(&r->modes, i)));
        for (int side = 0; side < 2; side++) {
            bool to_leaf = ends[side][i];
            PL_TRY(require_index(r, to_leaf ? "leaf" : "node", r->branches[side][i],
                                 to_leaf ? leaves : r->count));
            f->nodes[i].next[side] = (int32_t)(r->branches[side][i] + (to_leaf ? r->count : 0));
        }
    }
    for (int32_t i = 0; i < leaves; i++) {
        f->nodes[r->count + i] = (pl_tree_node){.run = {i, 1}, .is_leaf = true};
        PL_TRY(set_vote(r, i, targets[i], pl_tensor_float(&weights, i)));
    }
    for (; f->tree_count < roots.dims[0]; f->tree_count++) {
        int64_t root = pl_tensor_int(&roots, f->tree_count);
        PL_TRY(require_index(r, "root", root, r->count));
        f->roots[f->tree_count] = (int32_t)root;
    }
    return read_sets(r);
}

/* The older operators name each node by a tree and a number in it. */

typedef struct node_name {
    int64_t tree, number;
} node_name;

typedef struct directory {
    node_name *names;
    pl_map by_name; /* Of nodes by their whole names, and of roots by their trees alone. */
} directory;

/* The position of a node; 0 after an error. */
static int32_t find_node(reader *r, const directory *d, int64_t tree, int64_t number) {
    const node_name *found = pl_map_find(&d->by_name, &(node_name){tree, number}, sizeof *found);
    if (!found)
        pl_fail(r->env, PLAIT_INVALID_MODEL, "tree %lld has no node %lld", (long long)tree,
                (long long)number);
    return found ? (int32_t)(found - d->names) : 0;
}

/* A tree's root is the first of its nodes. */
static plait_status list_nodes(reader *r, directory *d, const int64_t *trees,
                               const int64_t *numbers) {
    for (int32_t i = 0; i < r->count; i++) {
        node_name *name = &d->names[i];
        *name = (node_name){trees[i], numbers[i]};
        if (pl_map_find(&d->by_name, name, sizeof *name))
            return pl_fail(r->env, PLAIT_INVALID_MODEL, "tree %lld has two nodes %lld",
                           (long long)trees[i], (long long)numbers[i]);
        PL_TRY(pl_map_store(r->env, &d->by_name, name, sizeof *name, name));
        if (pl_map_find(&d->by_name, &name->tree, sizeof name->tree)) continue;
        PL_TRY(pl_map_store(r->env, &d->by_name, &name->tree, sizeof name->tree, name));
        r->forest->roots[r->forest->tree_count++] = i;
    }
    return PLAIT_OK;
}

static plait_status link_node(reader *r, const directory *d, int32_t i) {
    plait_string name = ((const plait_string *)r->modes.data)[i];
    if (pl_string_is(name, "LEAF")) {
        r->forest->nodes[i].is_leaf = true;
        return PLAIT_OK;
    }
    for (int side = 0; side < 2; side++)
        r->forest->nodes[i].next[side] = find_node(r, d, d->names[i].tree, r->branches[side][i]);
    for (int mode = 0; mode < PL_COUNT(modes); mode++)
        if (modes[mode].test != PL_IN_SET && pl_string_is(name, modes[mode].name))
            return set_test(r, i, mode);
    return pl_fail(r->env, PLAIT_INVALID_MODEL, "'%s' is not a mode of a tree's node", name.data);
}

typedef struct vote_lists {
    pl_tensor weights;
    const int64_t *trees, *numbers, *targets;
} vote_lists;

/* Sorts the votes by leaf: counts them, makes room, and then fills it. Branches cast no votes. */
static plait_status gather_votes(reader *r, const directory *d, const vote_lists *v) {
    pl_forest *f = r->forest;
    for (int32_t i = 0; i < f->vote_count; i++) {
        pl_tree_node *node = &f->nodes[find_node(r, d, v->trees[i], v->numbers[i])];
        PL_TRY(pl_status(r->env));
        if (node->is_leaf) node->run.count++;
    }
    int32_t total = 0;
    for (pl_tree_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
        if (!node->is_leaf) continue;
        node->run.first = total;
        total += node->run.count;
        node->run.count = 0;
    }
    for (int32_t i = 0; i < f->vote_count; i++) {
        pl_tree_node *node = &f->nodes[find_node(r, d, v->trees[i], v->numbers[i])];
        if (node->is_leaf)
            PL_TRY(set_vote(r, node->run.first + node->run.count++, v->targets[i],
                            pl_tensor_float(&v->weights, i)));
    }
    f->vote_count = total;
    return PLAIT_OK;
}

static plait_status read_by_name(reader *r) {
    bool classes = pl_attr_find(r->c->node, "class_ids");
    vote_lists v = {read_numbers(r, classes ? "class_weights" : "target_weights", -1)};
    int64_t votes = v.weights.dims[0];
    v.trees = read_ints(r, classes ? "class_treeids" : "target_treeids", votes);
    v.numbers = read_ints(r, classes ? "class_nodeids" : "target_nodeids", votes);
    v.targets = read_ints(r, classes ? "class_ids" : "target_ids", votes);
    const int64_t *trees = read_ints(r, "nodes_treeids", r->count);
    const int64_t *numbers = read_ints(r, "nodes_nodeids", r->count);
    r->thresholds = read_numbers(r, "nodes_values", r->count);
    r->modes = read_list(r, "nodes_modes", r->count);
    PL_TRY(allocate_forest(r, r->count, r->count, votes));
    directory d = {pl_alloc(r->env, (size_t)r->count, sizeof *d.names)};
    if (d.names) list_nodes(r, &d, trees, numbers);
    for (int32_t i = 0; i < r->count && !pl_failed(r->env); i++)
        link_node(r, &d, i);
    if (!pl_failed(r->env)) gather_votes(r, &d, &v);
    pl_map_free(&d.by_name);
    pl_free(d.names);
    return pl_status(r->env);
}

/* Takes away nodes that nothing leads to, for as long as there are any. A cycle would be left. */
static plait_status put_in_order(pl_env *env, const pl_forest *f) {
    int32_t *parents = pl_alloc_zeroed(env, (size_t)f->node_count, sizeof *parents), count = 0;
    if (!parents) return pl_status(env);
    for (int32_t i = 0; i < f->node_count; i++)
        for (int side = 0; side < 2 && !f->nodes[i].is_leaf; side++)
            parents[f->nodes[i].next[side]]++;
    for (int32_t top = 0, taken = 0; top < f->node_count; top++) {
        if (parents[top] == 0) f->order[count++] = top;
        for (; taken < count; taken++) {
            const pl_tree_node *node = &f->nodes[f->order[taken]];
            parents[f->order[taken]] = -1;
            for (int side = 0; side < 2 && !node->is_leaf; side++)
                if (--parents[node->next[side]] == 0) f->order[count++] = node->next[side];
        }
    }
    pl_free(parents);
    return count == f->node_count ? PLAIT_OK
                                  : pl_fail(env, PLAIT_INVALID_MODEL, "a tree has a cycle");
}

plait_status pl_read_forest(pl_prepare *c, int64_t target_count, pl_forest *out_forest) {
    *out_forest = (pl_forest){.feature_count = 1};
    reader r = {c, c->env, out_forest, target_count};
    pl_tensor features = read_list(&r, "nodes_featureids", -1);
    r.count = features.dims[0];
    r.features = features.data;
    r.branches[0] = read_ints(&r, "nodes_falsenodeids", r.count);
    r.branches[1] = read_ints(&r, "nodes_truenodeids", r.count);
    if (pl_column(c->node, "nodes_missing_value_tracks_true").data)
        r.missing = read_ints(&r, "nodes_missing_value_tracks_true", r.count);
    PL_TRY(pl_attr_find(c->node, "tree_roots") ? read_by_position(&r) : read_by_name(&r));
    return put_in_order(c->env, out_forest);
}

void pl_forest_free(pl_forest *forest) {
    pl_free(forest->roots);
    pl_free(forest->nodes);
    pl_free(forest->order);
}
