#include "train/retie.h"

#include "base/map.h"
#include "passes/adapters/splice.h"
#include "passes/autodiff/provenance.h"
#include "passes/autodiff/weights.h"

#include <string.h>

static bool is_matrix_of_weights(const pl_edge *edge) {
    return edge->initializer->rank == 2 && pl_is_weight(edge) && !pl_is_uniform(edge->initializer);
}

/* A hash of the type, the shape and the start of the first row. */
static uint64_t fingerprint(const pl_tensor *matrix) {
    enum { SAMPLED = 16 };
    uint64_t hash = pl_hash(matrix->dtype, matrix->dims, 2 * sizeof(int64_t));
    for (int64_t i = 0; i < pl_min(SAMPLED, matrix->dims[1]); i++)
        hash = pl_hash(hash, pl_tensor_at(matrix, i), pl_dtype_size(matrix->dtype));
    return hash;
}

static bool are_equal(const pl_tensor *a, const pl_tensor *b) {
    if (a->dtype != b->dtype || !pl_tensor_same_shape(a, b)) return false;
    int64_t width = (int64_t)pl_dtype_size(a->dtype), columns = a->dims[1];
    bool same = true;
    for (int64_t row = 0; same && row < a->dims[0]; row++) {
        const char *x = pl_tensor_at(a, row * columns), *y = pl_tensor_at(b, row * columns);
        for (int64_t i = 0; same && i < columns; i++)
            same = memcmp(x + i * a->strides[1] * width, y + i * b->strides[1] * width,
                          (size_t)width) == 0;
    }
    pl_tensor_evict(a);
    pl_tensor_evict(b);
    return same;
}

/* Whether dynamo's metadata says that the copy is of another parameter, which was merely equal. */
static bool is_of_another(const pl_edge *copy, const pl_edge *weight) {
    pl_label own = pl_placeholder_of(weight);
    pl_label used = pl_provenance_of(copy, copy->uses).placeholder;
    return *own.text && *used.text && strcmp(own.text, used.text) != 0;
}

static void retie(pl_env *env, pl_edge *copy, const pl_map *named) {
    pl_tensor transposed = pl_tensor_permute(copy->initializer, (int[]){1, 0});
    uint64_t key = fingerprint(&transposed);
    pl_edge *weight = pl_map_find(named, &key, sizeof key);
    if (!weight || is_of_another(copy, weight) || !are_equal(weight->initializer, &transposed))
        return;
    pl_splicer at = {env, copy->graph, copy->graph->first, copy->name};
    pl_edge *restored = pl_splice_transpose(&at, weight);
    if (!restored) return;
    restored->name = copy->name;
    pl_edge_replace(copy, restored);
}

plait_status pl_retie_transposes(pl_env *env, pl_model *model) {
    pl_graph *graph = model->graph;
    pl_arena keys = {0};
    pl_map named = {0};
    for (int i = 0; i < graph->initializer_count && !pl_failed(env); i++) {
        pl_edge *edge = graph->initializers[i];
        if (pl_is_anonymous(edge) || !is_matrix_of_weights(edge)) continue;
        uint64_t hash = fingerprint(edge->initializer);
        const void *key = pl_arena_copy(env, &keys, &hash, 1, sizeof hash);
        if (key && !pl_map_find(&named, key, sizeof hash))
            pl_map_store(env, &named, key, sizeof hash, edge);
    }
    for (int i = 0; named.count > 0 && i < graph->initializer_count && !pl_failed(env); i++)
        if (pl_is_anonymous(graph->initializers[i]) && is_matrix_of_weights(graph->initializers[i]))
            retie(env, graph->initializers[i], &named);
    pl_map_free(&named);
    pl_arena_free(&keys);
    return pl_status(env);
}
