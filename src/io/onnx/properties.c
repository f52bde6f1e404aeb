#include "io/properties.h"

#include "io/onnx/wire.h"

#include <string.h>

const char *pl_model_property(const pl_model *model, const char *key) {
    for (int i = model->info.property_count; i-- > 0;)
        if (strcmp(model->info.properties[i].key, key) == 0) return model->info.properties[i].value;
    return NULL;
}

static ProtobufCBinaryData bytes_of(const char *text) {
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

/* What is saved is the extras, which keep the bytes of the other properties as they are. */
static plait_status set_in_extras(pl_env *env, pl_arena *scratch, pl_model *model,
                                  pl_property property) {
    Pl__ModelProto *proto =
        pl_wire_message(env, scratch, &pl__model_proto__descriptor, model->extras);
    if (!proto) return pl_status(env);
    Pl__StringStringEntryProto added = PL__STRING_STRING_ENTRY_PROTO__INIT;
    Pl__StringStringEntryProto **entries =
        pl_arena_alloc(env, scratch, proto->n_metadata_props + 1, sizeof(void *));
    if (!entries) return pl_status(env);
    size_t count = 0;
    for (size_t i = 0; i < proto->n_metadata_props; i++) {
        ProtobufCBinaryData key = proto->metadata_props[i]->key;
        if (!key.data || !pl_string_is((plait_string){(char *)key.data, key.len}, property.key))
            entries[count++] = proto->metadata_props[i];
    }
    if (property.value) {
        added.has_key = added.has_value = true;
        added.key = bytes_of(property.key);
        added.value = bytes_of(property.value);
        entries[count++] = &added;
    }
    proto->metadata_props = entries;
    proto->n_metadata_props = count;
    model->extras = pl_wire_extras(env, &model->arena, proto);
    return pl_status(env);
}

plait_status pl_model_set_property(pl_env *env, pl_model *model, const char *key,
                                   const char *value) {
    pl_model_info *info = &model->info;
    pl_arena *arena = &model->arena;
    pl_property added = {pl_arena_string(env, arena, key),
                         value ? pl_arena_string(env, arena, value) : NULL};
    pl_property *kept = pl_arena_alloc(env, arena, (size_t)info->property_count + 1, sizeof *kept);
    if (!kept || pl_failed(env)) return pl_status(env);
    int count = 0;
    for (int i = 0; i < info->property_count; i++)
        if (strcmp(info->properties[i].key, key) != 0) kept[count++] = info->properties[i];
    if (value) kept[count++] = added;
    info->properties = kept;
    info->property_count = count;
    pl_arena scratch = {0};
    set_in_extras(env, &scratch, model, added);
    pl_arena_free(&scratch);
    return pl_status(env);
}
