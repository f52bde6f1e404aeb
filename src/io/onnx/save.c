/* Putting a written model on the disk, so that at every moment the file there is a whole model. */
#include "base/file.h"
#include "base/mapping.h"
#include "base/memory.h"
#include "base/os.h"
#include "io/onnx.h"
#include "io/onnx/writer.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

/* Runtimes map a large weight only if it starts on a page. */
enum { PAGE = 4096, PAGE_ALIGNED_WEIGHT = 1 << 20, MOST_IN_ONE_FILE = INT_MAX };

typedef struct draft_sink {
    ProtobufCBuffer base;
    pl_draft *draft;
} draft_sink;

static void append_to_draft(ProtobufCBuffer *sink, size_t size, const uint8_t *bytes) {
    pl_draft_write(((draft_sink *)sink)->draft, bytes, size);
}

static plait_status write_message(pl_env *env, const pl_model *model, const Pl__ModelProto *proto,
                                  const char *path) {
    pl_draft draft;
    draft_sink sink = {{append_to_draft}, &draft};
    if (pl_draft_open(env, path, &draft) == PLAIT_OK)
        protobuf_c_message_pack_to_buffer(&proto->base, &sink.base);
    pl_mappings_verify(env, model->info.mappings);
    return pl_draft_close(&draft);
}

static void set_text(protobuf_c_boolean *has_field, ProtobufCBinaryData *field, const char *text) {
    *has_field = true;
    *field = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

/* `value` is NULL if making it failed. */
static Pl__StringStringEntryProto *make_entry(pl_writer *w, const char *key, const char *value) {
    Pl__StringStringEntryProto *entry =
        pl_begin_message(w, &pl__string_string_entry_proto__descriptor, (plait_string){0});
    if (!entry) return NULL;
    set_text(&entry->has_key, &entry->key, key);
    set_text(&entry->has_value, &entry->value, value);
    return entry;
}

static Pl__StringStringEntryProto *make_number(pl_writer *w, const char *key, uint64_t number) {
    return make_entry(w, key, pl_arena_printf(w->env, &w->scratch, "%" PRIu64, number));
}

static plait_status move_out(pl_writer *w, pl_weight weight, Pl__StringStringEntryProto *location,
                             pl_draft *data) {
    static const char padding[PAGE] = {0};
    Pl__TensorProto *proto = weight.proto;
    uint64_t alignment = proto->raw_data.len >= PAGE_ALIGNED_WEIGHT ? PAGE : PL_BUFFER_ALIGNMENT;
    pl_draft_write(data, padding, -data->size % alignment);
    proto->external_data = pl_pointer_list(w, proto->n_external_data = 3);
    if (!proto->external_data) return pl_status(w->env);
    proto->external_data[0] = location;
    proto->external_data[1] = make_number(w, "offset", data->size);
    proto->external_data[2] = make_number(w, "length", proto->raw_data.len);
    pl_draft_write(data, proto->raw_data.data, proto->raw_data.len);
    pl_tensor_evict(weight.tensor);
    proto->has_raw_data = false;
    proto->has_data_location = true;
    proto->data_location = PL__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
    return pl_poll(w->env);
}

/* A model that is saved as two files. */
typedef struct file_pair {
    Pl__ModelProto *proto;
    Pl__StringStringEntryProto *location; /* Shared by all the weights. */
    const char *path;
    const char *usual_data, *data; /* Where the weights belong, and where they are put first. */
} file_pair;

static bool exists(const char *path) {
    pl_file_facts facts;
    return pl_os_entry_facts(path, &facts);
}

static plait_status write_weights(pl_writer *w, file_pair *pair) {
    pair->data = pair->usual_data = pl_arena_printf(w->env, &w->scratch, "%s.data", pair->path);
    for (int i = 1; pair->data && exists(pair->data); i++)
        pair->data = pl_arena_printf(w->env, &w->scratch, "%s.%d.data", pair->path, i);
    if (!pair->data) return pl_status(w->env);
    pair->location = make_entry(w, "location", pair->data + pl_folder_length(pair->data));
    pl_draft draft;
    pl_draft_open(w->env, pair->data, &draft);
    for (size_t i = 0; i < w->weight_count && !pl_failed(w->env); i++)
        move_out(w, w->weights[i], pair->location, &draft);
    if (!pl_failed(w->env) &&
        protobuf_c_message_get_packed_size(&pair->proto->base) > MOST_IN_ONE_FILE)
        pl_fail(w->env, PLAIT_LIMIT_EXCEEDED, "the model passes 2 GiB even without its weights");
    pl_mappings_verify(w->env, w->model->info.mappings);
    return pl_draft_close(&draft);
}

/* Moves the weights to their usual name, which the replaced model no longer needs. The save is
 * complete already, and each step keeps it so; a failure here only leaves the other name. */
static void take_usual_name(const pl_writer *w, const file_pair *pair) {
    if (!pl_os_remove(pair->usual_data) || !pl_os_link(pair->data, pair->usual_data)) return;
    pl_env env;
    pl_env_init(&env, w->env->context);
    set_text(&pair->location->has_value, &pair->location->value,
             pair->usual_data + pl_folder_length(pair->usual_data));
    pl_os_remove(write_message(&env, w->model, pair->proto, pair->path) ? pair->usual_data
                                                                        : pair->data);
}

/* The earlier model's weights are not touched until the new model has taken its place. */
static plait_status save_pair(pl_writer *w, Pl__ModelProto *proto, const char *path) {
    file_pair pair = {.proto = proto, .path = path};
    bool replaces = exists(path);
    PL_TRY(write_weights(w, &pair));
    if (write_message(w->env, w->model, proto, path) != PLAIT_OK)
        pl_os_remove(pair.data);
    else if (replaces && pair.data != pair.usual_data)
        take_usual_name(w, &pair);
    return pl_status(w->env);
}

plait_status pl_onnx_save_split(pl_env *env, const pl_model *model, const char *path,
                                size_t most_in_one_file) {
    pl_writer w = {.env = env, .model = model};
    Pl__ModelProto *proto = pl_write_model(&w);
    if (proto && protobuf_c_message_get_packed_size(&proto->base) <= most_in_one_file)
        write_message(env, model, proto, path);
    else if (proto)
        save_pair(&w, proto, path);
    pl_arena_free(&w.scratch);
    return pl_error_prefix(env, "%s", path);
}

plait_status pl_onnx_save(pl_env *env, const pl_model *model, const char *path) {
    return pl_onnx_save_split(env, model, path, MOST_IN_ONE_FILE);
}

plait_status pl_onnx_serialize(pl_env *env, const pl_model *model, void **out_bytes,
                               size_t *out_size) {
    pl_writer w = {.env = env, .model = model};
    const Pl__ModelProto *proto = pl_write_model(&w);
    size_t size = proto ? protobuf_c_message_get_packed_size(&proto->base) : 0;
    if (size > MOST_IN_ONE_FILE)
        pl_fail(env, PLAIT_LIMIT_EXCEEDED, "a model over 2 GiB can only be saved to a file");
    *out_bytes = proto && !pl_failed(env) ? pl_alloc(env, size, 1) : NULL;
    *out_size = *out_bytes ? protobuf_c_message_pack(&proto->base, *out_bytes) : 0;
    pl_arena_free(&w.scratch);
    if (pl_mappings_verify(env, model->info.mappings)) {
        pl_free(*out_bytes);
        *out_bytes = NULL;
        *out_size = 0;
    }
    return pl_status(env);
}
