#include "generate/parts.h"

#include "base/file.h"
#include "generate/rewrite.h"
#include "io/onnx.h"
#include "ir/edit.h"

#include <string.h>

/* Optimum's names. A variant adds the same ending, such as "_quantized.onnx", to each. */
static const char merged_stem[] = "decoder_model_merged", plain_stem[] = "decoder_model",
                  with_past_stem[] = "decoder_with_past_model", encoder_stem[] = "encoder_model";

/* Hubs keep the models in this folder, and their configuration above it. */
static const char inner_folder[] = "onnx/";

typedef struct finder {
    pl_env *env;
    pl_arena *arena;
    pl_parts *parts;
} finder;

static bool is_a(const char *path, pl_file_kind kind) {
    pl_file_facts facts;
    return pl_os_path_facts(path, &facts) && facts.kind == kind;
}

/* The path that these pieces spell, if a file is there; or else NULL. */
static const char *file_at(finder *f, const char *folder, const char *stem, const char *ending) {
    const char *path = pl_arena_printf(f->env, f->arena, "%s%s%s", folder, stem, ending);
    return path && is_a(path, PL_FILE_REGULAR) ? path : NULL;
}

static const char *ending_after(const char *name, const char *stem) {
    return strncmp(name, stem, strlen(stem)) == 0 ? name + strlen(stem) : NULL;
}

/* Does nothing if there is no path. */
static plait_status load(finder *f, pl_part part, const char *path) {
    return path && !pl_failed(f->env) ? pl_onnx_load(f->env, path, &f->parts->models[part])
                                      : pl_status(f->env);
}

static plait_status read_configs(finder *f, const char *folder) {
    size_t length = strlen(folder), inner = strlen(inner_folder);
    if (length >= inner && strcmp(folder + length - inner, inner_folder) == 0) {
        const char *above = pl_arena_text(f->env, f->arena, folder, length - inner);
        if (above && pl_folder_length(above) == length - inner)
            pl_config_read(f->env, f->arena, above, &f->parts->config);
    }
    return pl_config_read(f->env, f->arena, folder, &f->parts->config);
}

static const char *decoder_in(finder *f, const char *path) {
    static const char *const stems[] = {merged_stem, "model", with_past_stem, plain_stem};
    const char *folder = pl_arena_printf(f->env, f->arena, "%s/", path);
    const char *inner = pl_arena_printf(f->env, f->arena, "%s/%s", path, inner_folder);
    pl_config config = {0};
    if (!folder || !inner || pl_config_read(f->env, f->arena, folder, &config)) return NULL;
    if (config.decoder_file)
        return pl_arena_printf(f->env, f->arena, "%s%s", folder, config.decoder_file);
    const char *found = NULL;
    for (int i = 0; !found && i < 2 * PL_COUNT(stems); i++)
        found =
            file_at(f, i < PL_COUNT(stems) ? folder : inner, stems[i % PL_COUNT(stems)], ".onnx");
    if (!found)
        pl_fail(f->env, PLAIT_IO_ERROR,
                "%s: the folder has no genai_config.json, model.onnx, %s.onnx or %s.onnx; give the "
                "path of the decoder's file",
                path, merged_stem, plain_stem);
    return found;
}

static plait_status load_siblings(finder *f, const char *folder, const char *name) {
    pl_parts *parts = f->parts;
    const char *ending;
    if (parts->config.encoder_file)
        return load(f, PL_ENCODER,
                    pl_arena_printf(f->env, f->arena, "%s%s", folder, parts->config.encoder_file));
    if ((ending = ending_after(name, with_past_stem))) {
        load(f, PL_STARTER, file_at(f, folder, plain_stem, ending));
    } else if (!(ending = ending_after(name, merged_stem)) &&
               (ending = ending_after(name, plain_stem))) {
        const char *with_past = file_at(f, folder, with_past_stem, ending);
        if (with_past) {
            parts->models[PL_STARTER] = parts->models[PL_DECODER];
            parts->models[PL_DECODER] = NULL;
        }
        load(f, PL_DECODER, with_past);
    }
    if (!ending) return pl_status(f->env);
    const char *encoder = file_at(f, folder, encoder_stem, ending);
    return load(f, PL_ENCODER, encoder ? encoder : file_at(f, folder, encoder_stem, ".onnx"));
}

static plait_status find_beside(finder *f, const char *path) {
    size_t length = pl_folder_length(path);
    const char *folder = pl_arena_text(f->env, f->arena, path, length);
    if (!folder || read_configs(f, folder)) return pl_status(f->env);
    return load_siblings(f, folder, path + length);
}

/* Each branch is then compiled for itself, with its own shapes and with its caches in plain view.
 * The two still share their weights. */
static plait_status split_merged(pl_env *env, pl_parts *parts) {
    pl_model *merged = parts->models[PL_DECODER];
    if (parts->models[PL_STARTER] || !pl_cache_switch(merged->graph)) return PLAIT_OK;
    parts->models[PL_DECODER] = NULL;
    if (pl_take_branch(env, merged, false, &parts->models[PL_STARTER]) == PLAIT_OK)
        pl_take_branch(env, merged, true, &parts->models[PL_DECODER]);
    pl_model_release(merged);
    return pl_status(env);
}

plait_status pl_parts_find(pl_env *env, pl_arena *arena, const char *path, const pl_model *decoder,
                           pl_parts *out_parts) {
    *out_parts = (pl_parts){0};
    finder f = {env, arena, out_parts};
    if (path) {
        if (is_a(path, PL_FILE_FOLDER)) path = decoder_in(&f, path);
        PL_TRY(load(&f, PL_DECODER, path));
    } else {
        out_parts->models[PL_DECODER] = pl_model_retain(decoder);
        path = decoder->info.path;
    }
    if (path && is_a(path, PL_FILE_REGULAR)) PL_TRY(find_beside(&f, path));
    return split_merged(env, out_parts);
}

void pl_parts_release(pl_parts *parts) {
    for (int i = 0; i < PL_PART_COUNT; i++)
        if (parts->models[i]) pl_model_release(parts->models[i]);
    *parts = (pl_parts){0};
}
