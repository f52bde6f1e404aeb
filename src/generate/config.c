/* transformers writes config.json and generation_config.json, and onnxruntime-genai's builder
 * writes genai_config.json. Where they overlap, the later of those three holds. */
#include "generate/config.h"

#include "base/file.h"
#include "base/memory.h"
#include "io/values/json.h"

#include <math.h>

typedef struct reader {
    pl_env *env;
    pl_arena *arena;
    pl_config *config;
} reader;

#ifdef PL_WITH_JSON

static pl_tokens keep_tokens(reader *r, const int64_t *items, size_t count) {
    const int64_t *kept = pl_arena_copy(r->env, r->arena, items, count, sizeof *items);
    return (pl_tokens){kept, kept ? count : 0};
}

/* A setting that is absent or null leaves its variable as it is. */
static bool read_number(reader *r, const json_t *object, const char *key, int64_t *number) {
    const json_t *value = json_object_get(object, key);
    if (!value || json_is_null(value)) return false;
    double real = json_number_value(value);
    bool is_whole = json_is_number(value) && real == floor(real) && fabs(real) < 0x1p62;
    if (is_whole)
        *number = (int64_t)real;
    else
        pl_fail(r->env, PLAIT_INVALID_DATA, "'%s' must be a whole number", key);
    return is_whole;
}

static void read_text(reader *r, const json_t *object, const char *key, const char **text) {
    const char *value = json_string_value(json_object_get(object, key));
    if (value) *text = pl_arena_string(r->env, r->arena, value);
}

/* Reads one token, a list of them, or the values of an object. */
static void read_tokens(reader *r, const json_t *object, const char *key, pl_tokens *tokens) {
    json_t *value = json_object_get(object, key);
    if (!value || json_is_null(value)) return;
    bool is_list = json_is_array(value), is_object = json_is_object(value);
    size_t count = is_list ? json_array_size(value) : is_object ? json_object_size(value) : 1;
    int64_t *items = pl_arena_alloc(r->env, r->arena, count, sizeof *items);
    if (!items) return;
    void *member = json_object_iter(value);
    for (size_t i = 0; i < count; i++, member = json_object_iter_next(value, member)) {
        const json_t *item = is_list     ? json_array_get(value, i)
                             : is_object ? json_object_iter_value(member)
                                         : value;
        if (!json_is_integer(item))
            pl_fail(r->env, PLAIT_INVALID_DATA, "'%s' must hold token ids", key);
        items[i] = json_integer_value(item);
    }
    *tokens = (pl_tokens){items, count};
}

static void read_limit(reader *r, const json_t *object, const char *key) {
    if (read_number(r, object, key, &r->config->limit)) r->config->limit_key = key;
}

/* After its start token BART has a fixed first one, and Whisper has a language and a task. */
static void read_opening(reader *r, const json_t *object) {
    int64_t opening[5];
    if (!read_number(r, object, "decoder_start_token_id", &opening[0])) return;
    size_t count = 1;
    count += read_number(r, object, "forced_bos_token_id", &opening[count]);
    read_tokens(r, object, "lang_to_id", &r->config->languages);
    if (r->config->languages.count > 0) opening[count++] = PL_ANY_LANGUAGE;
    count += read_number(r, json_object_get(object, "task_to_id"), "transcribe", &opening[count]);
    count += read_number(r, object, "no_timestamps_token_id", &opening[count]);
    r->config->opening = keep_tokens(r, opening, count);
}

static void read_generation(reader *r, const json_t *root) {
    read_tokens(r, root, "eos_token_id", &r->config->stop);
    read_tokens(r, root, "suppress_tokens", &r->config->suppressed);
    read_tokens(r, root, "begin_suppress_tokens", &r->config->suppressed_first);
    read_opening(r, root);
}

static void read_turn(reader *r, const json_t *root, const char *key) {
    const json_t *rope = json_object_get(root, key);
    if (!json_object_get(rope, "long_factor")) return;
    read_number(r, root, "original_max_position_embeddings", &r->config->turn);
    read_number(r, rope, "original_max_position_embeddings", &r->config->turn);
}

static void read_architecture(reader *r, const json_t *root) {
    read_generation(r, root);
    const json_t *text = json_object_get(root, "text_config");
    if (json_is_object(text)) root = text;
    read_number(r, root, "vocab_size", &r->config->vocabulary);
    read_number(r, root, "head_dim", &r->config->head_size);
    /* T5 has this setting too, but its positions are relative and it has no limit. */
    if (!json_is_true(json_object_get(root, "is_encoder_decoder")))
        read_limit(r, root, "n_positions");
    read_limit(r, root, "max_position_embeddings");
    read_limit(r, root, "max_target_positions");
    read_turn(r, root, "rope_scaling");
    read_turn(r, root, "rope_parameters");
}

static void read_aliases(reader *r, json_t *inputs) {
    pl_alias *aliases = pl_arena_alloc(r->env, r->arena, json_object_size(inputs), sizeof *aliases);
    int count = 0;
    for (void *at = json_object_iter(inputs); at && aliases;
         at = json_object_iter_next(inputs, at)) {
        const char *usual = json_object_iter_key(at);
        read_text(r, inputs, usual, &aliases[count].name);
        aliases[count].usual = pl_arena_string(r->env, r->arena, usual);
        if (aliases[count].name) count++;
    }
    r->config->aliases = aliases;
    r->config->alias_count = count;
}

static void read_genai(reader *r, const json_t *root) {
    const json_t *model = json_object_get(root, "model");
    const json_t *decoder = json_object_get(model, "decoder");
    read_text(r, decoder, "filename", &r->config->decoder_file);
    read_text(r, json_object_get(model, "encoder"), "filename", &r->config->encoder_file);
    read_aliases(r, json_object_get(decoder, "inputs"));
    read_number(r, model, "vocab_size", &r->config->vocabulary);
    read_number(r, decoder, "head_size", &r->config->head_size);
    read_limit(r, model, "context_length");
    read_tokens(r, model, "eos_token_id", &r->config->stop);
    if (r->config->opening.count == 0) read_tokens(r, model, "bos_token_id", &r->config->opening);
    read_opening(r, model);
}

static plait_status read_file(reader *r, const char *path, int kind) {
    static void (*const readers[])(reader *, const json_t *) = {read_architecture, read_generation,
                                                                read_genai};
    pl_buffer *file = pl_file_read(r->env, path);
    if (!file) return pl_status(r->env);
    void *reserve;
    json_t *root = pl_parse_json(r->env, (plait_string){file->data, file->size}, NULL, &reserve);
    if (root && !json_is_object(root)) pl_fail(r->env, PLAIT_INVALID_DATA, "it is no JSON object");
    if (!pl_failed(r->env)) readers[kind](r, root);
    json_decref(root);
    pl_free(reserve);
    return pl_file_release(r->env, file);
}

#else

static plait_status read_file(reader *r, const char *path, int kind) {
    return pl_fail_without(r->env, "JSON", "PLAIT_WITH_JSON");
}

#endif

plait_status pl_config_read(pl_env *env, pl_arena *arena, const char *folder, pl_config *config) {
    static const char *const files[] = {"config", "generation_config", "genai_config"};
    for (int i = 0; i < PL_COUNT(files) && !pl_failed(env); i++) {
        const char *path = pl_arena_printf(env, arena, "%s%s.json", folder, files[i]);
        pl_file_facts facts;
        if (path && pl_os_path_facts(path, &facts) &&
            read_file(&(reader){env, arena, config}, path, i))
            pl_error_prefix(env, "%s", path);
    }
    return pl_status(env);
}
