#include "train/adapter_file.h"

#include "base/file.h"
#include "base/mapping.h"
#include "base/memory.h"
#include "io/sniff.h"
#include "io/tensor_file.h"
#include "io/values/safetensors.h"
#include "ir/edit.h"
#include "passes/adapters.h"
#include "passes/adapters/sites.h"

#include <math.h>
#include <string.h>

static const char version_key[] = "plait.adapters", version[] = "1";
static const char a_ending[] = ".lora_A.weight", b_ending[] = ".lora_B.weight";
static const char alpha_ending[] = ".alpha";

static pl_tensor transposed(const pl_tensor *matrix) {
    return pl_tensor_permute(matrix, (int[]){1, 0});
}

/* Saving */

static void put(pl_env *env, pl_value *tensors, const char *layer, const char *ending,
                pl_tensor tensor) {
    pl_text key = {.env = env};
    pl_text_printf(&key, "%s%s", layer, ending);
    pl_value copy = {.kind = PLAIT_TENSOR};
    if (!pl_failed(env) && pl_tensor_clone(env, NULL, &tensor, &copy.tensor) == PLAIT_OK)
        pl_dict_append(env, tensors, pl_text_key(key.data), &copy);
    pl_free(key.data);
}

static plait_status collect(pl_env *env, const pl_model *model, pl_value *tensors) {
    pl_lora_sites sites = {0};
    if (pl_list_adapters(env, model, &sites) == PLAIT_OK && sites.count == 0)
        pl_fail(env, PLAIT_INVALID_DATA, "the model has no adapters");
    for (int i = 0; i < sites.count; i++) {
        const pl_lora_site *site = &sites.items[i];
        pl_label layer = pl_lora_layer(site);
        double alpha = site->scale * (double)site->b->initializer->dims[0];
        put(env, tensors, layer.text, a_ending, transposed(site->a->initializer));
        put(env, tensors, layer.text, b_ending, transposed(site->b->initializer));
        put(env, tensors, layer.text, alpha_ending, (pl_tensor){PLAIT_FLOAT64, 0, &alpha});
    }
    pl_free(sites.items);
    pl_new_head head = pl_find_new_head(model);
    if (head.weight) put(env, tensors, head.weight->name, "", *head.weight->initializer);
    if (head.bias) put(env, tensors, head.bias->name, "", *head.bias->initializer);
    return pl_failed(env) ? pl_status(env) : pl_mappings_verify(env, model->info.mappings);
}

plait_status pl_save_adapters(pl_env *env, const pl_model *model, const char *path) {
    pl_value tensors = {.kind = PLAIT_DICT};
    pl_text file = {.env = env};
    if (!collect(env, model, &tensors) &&
        !pl_encode_safetensors(&file, &tensors, version_key, version))
        pl_file_write(env, path, file.data, file.size);
    pl_free(file.data);
    pl_value_release(&tensors);
    return pl_error_prefix(env, "%s", path);
}

/* Reading */

static plait_status decode(pl_env *env, plait_string file, pl_value *out_tensors) {
    const char *verdict = pl_sniff_download(file.data, file.size);
    if (verdict) return pl_fail(env, PLAIT_INVALID_DATA, "%s", verdict);
    if (!pl_string_has_at(file, 8, "{"))
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "adapters come in a safetensors file, and this is none");
    pl_label found;
    PL_TRY(pl_safetensors_metadata(env, file, version_key, &found));
    if (!*found.text)
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "this is not a file of plait's adapters: its metadata has no '%s'",
                       version_key);
    if (strcmp(found.text, version) != 0)
        return pl_fail(env, PLAIT_UNSUPPORTED,
                       "it holds adapters of version %s, and plait reads version %s", found.text,
                       version);
    return pl_value_decode(env, PL_FORMAT_SAFETENSORS, file.data, file.size, NULL, out_tensors);
}

typedef struct contents {
    pl_env *env;
    pl_value tensors;
    pl_map unread; /* The tensors that have not been taken, by name. */
    pl_arena arena;
    pl_adapter *adapters;
    int count;
} contents;

static const char *name_at(const contents *c, size_t index) {
    return c->tensors.keys[index].text.data;
}

static bool is_finite(const pl_tensor *tensor) {
    for (int64_t i = 0, count = pl_tensor_count(tensor); i < count; i++)
        if (!isfinite(pl_tensor_float(tensor, i))) return false;
    return true;
}

/* A tensor of floats that the file must have; NULL on failure. A negative rank allows any. */
static const pl_tensor *take(contents *c, const char *layer, const char *ending, int rank) {
    const char *name = pl_arena_printf(c->env, &c->arena, "%s%s", layer, ending);
    const pl_tensor *tensor = name ? pl_map_get(&c->unread, name) : NULL;
    if (!tensor)
        pl_fail(c->env, PLAIT_INVALID_DATA, "it has no tensor '%s%s'", layer, ending);
    else if (!pl_dtype_is_float(tensor->dtype) || (rank >= 0 && tensor->rank != rank) ||
             pl_tensor_count(tensor) == 0)
        pl_fail(c->env, PLAIT_INVALID_DATA, "'%s' cannot be %s", name,
                pl_tensor_label(tensor).text);
    else if (!is_finite(tensor))
        pl_fail(c->env, PLAIT_INVALID_DATA, "'%s' holds NaN or an infinity", name);
    else
        pl_map_put(c->env, &c->unread, name, NULL);
    return pl_failed(c->env) ? NULL : tensor;
}

/* The layer of a tensor with this ending; NULL if it has another, or on failure. */
static const char *layer_at(contents *c, size_t index, const char *ending) {
    const char *name = name_at(c, index);
    if (!pl_name_ends_in(name, ending)) return NULL;
    return pl_arena_text(c->env, &c->arena, name, strlen(name) - strlen(ending));
}

static plait_status read_adapter(contents *c, const char *layer) {
    const pl_tensor *a = take(c, layer, a_ending, 2), *b = take(c, layer, b_ending, 2);
    const pl_tensor *alpha = take(c, layer, alpha_ending, 0);
    if (!a || !b || !alpha) return pl_status(c->env);
    double scale = pl_tensor_float(alpha, 0) / (double)a->dims[0];
    if (a->dims[0] != b->dims[1])
        return pl_fail(c->env, PLAIT_INVALID_DATA, "the matrices of '%s' differ in rank: %s and %s",
                       layer, pl_tensor_label(a).text, pl_tensor_label(b).text);
    if (scale <= 0)
        return pl_fail(c->env, PLAIT_INVALID_DATA, "the alpha of '%s' is not positive", layer);
    c->adapters[c->count++] = (pl_adapter){layer, transposed(a), transposed(b), scale};
    return PLAIT_OK;
}

static plait_status set_head_part(pl_env *env, pl_edge *edge, const char *layer,
                                  const pl_tensor *given) {
    if (strncmp(edge->name, layer, strlen(layer)) != 0 ||
        !pl_tensor_same_shape(edge->initializer, given))
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "the adapters are for another model: their head '%s' has %s, where this "
                       "one's '%s' is %s",
                       layer, pl_tensor_label(given).text, edge->name,
                       pl_tensor_label(edge->initializer).text);
    pl_tensor dense;
    PL_TRY(pl_tensor_dense(env, NULL, given, edge->initializer->dtype, &dense));
    pl_tensor *kept = pl_model_keep_tensor(env, edge->graph->model, &dense);
    pl_tensor_release(&dense);
    if (kept) pl_type_of_tensor(edge->initializer = kept, &edge->type);
    return pl_status(env);
}

static plait_status read_head(contents *c, const char *layer, pl_model *model) {
    const pl_tensor *weight = take(c, layer, PL_HEAD_WEIGHT, -1);
    const pl_tensor *bias = take(c, layer, PL_HEAD_BIAS, 1);
    if (!weight || !bias) return pl_status(c->env);
    PL_TRY(pl_replace_head(c->env, model, bias->dims[0], 0));
    pl_new_head head = pl_find_new_head(model);
    PL_TRY(set_head_part(c->env, head.weight, layer, weight));
    return set_head_part(c->env, head.bias, layer, bias);
}

static plait_status apply(contents *c, pl_model *model) {
    size_t count = c->tensors.count;
    c->adapters = pl_arena_alloc(c->env, &c->arena, count, sizeof *c->adapters);
    for (size_t i = 0; i < count; i++)
        pl_map_put(c->env, &c->unread, name_at(c, i), &c->tensors.items[i].tensor);
    bool has_head = false;
    for (size_t i = 0; i < count && !pl_failed(c->env); i++) {
        const char *layer = layer_at(c, i, a_ending);
        if (layer) read_adapter(c, layer);
        if (has_head || !(layer = layer_at(c, i, PL_HEAD_WEIGHT))) continue;
        has_head = true;
        read_head(c, layer, model);
    }
    for (size_t i = 0; i < count; i++)
        if (pl_map_get(&c->unread, name_at(c, i)))
            pl_fail(c->env, PLAIT_INVALID_DATA, "'%s' is no part of an adapter", name_at(c, i));
    if (c->count == 0) pl_fail(c->env, PLAIT_INVALID_DATA, "it holds no adapters");
    return pl_failed(c->env) ? pl_status(c->env)
                             : pl_set_adapters(c->env, model, c->adapters, c->count);
}

plait_status pl_load_adapters(pl_env *env, pl_model *model, const char *path) {
    contents c = {env};
    pl_buffer *file = pl_file_read(env, path);
    if (file) decode(env, (plait_string){file->data, file->size}, &c.tensors);
    if (pl_file_release(env, file) == PLAIT_OK) apply(&c, model);
    pl_value_release(&c.tensors);
    pl_map_free(&c.unread);
    pl_arena_free(&c.arena);
    return pl_error_prefix(env, "%s", path);
}
