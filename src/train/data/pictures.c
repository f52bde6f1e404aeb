#include "train/data/pictures.h"

#include "base/file.h"
#include "base/json.h"
#include "base/map.h"
#include "base/memory.h"
#include "codecs/picture.h"
#include "io/tensor_file.h"
#include "train/data/paths.h"

#include <string.h>

enum { USUAL_SIZE = 224 };

/* Files */

static plait_status decode(pl_env *env, const char *name, plait_string file,
                           pl_value *out_picture) {
    static const plait_read_options options = {sizeof options, .keep_depth = true};
    static const char extensions[] = ".png|.jpg|.jpeg|.bmp|.webp|.tif|.tiff|.jp2|.pbm|.pgm|.ppm|"
                                     ".pnm|.gif|.heic|.avif";
    if (!pl_is_picture_file(file) && !pl_has_extension(name, extensions)) return PLAIT_OK;
    return pl_value_decode(env, PL_FORMAT_PICTURE, file.data, file.size, &options, out_picture);
}

plait_status pl_decode_picture_file(pl_env *env, const pl_pictures *pictures, const char *name,
                                    pl_value *out_picture, uint64_t *out_hash) {
    *out_picture = (pl_value){0};
    pl_text path = {.env = env};
    pl_text_printf(&path, "%s%c%s", pictures->path, *pl_os_separators, name);
    pl_buffer *file = pl_failed(env) ? NULL : pl_file_read(env, path.data);
    pl_free(path.data);
    if (!file) return pl_status(env);
    decode(env, name, (plait_string){file->data, file->size}, out_picture);
    if (out_picture->kind == PLAIT_TENSOR) *out_hash = pl_hash(0, file->data, file->size);
    if (pl_file_release(env, file)) pl_value_release(out_picture);
    return pl_status(env);
}

typedef struct round_of_work {
    pl_picture_job job;
    int64_t first;
    pl_env *envs;
} round_of_work;

static void work_on_range(void *user, int64_t begin, int64_t end, int worker) {
    const round_of_work *r = user;
    for (int64_t i = begin; i < end; i++)
        r->job.work(r->job.user, &r->envs[i], r->first + i);
}

/* In rounds, between which it can be stopped. */
plait_status pl_for_each_picture(pl_env *env, const pl_pictures *pictures, int64_t count,
                                 pl_picture_job job) {
    const double cycles = 1e6;
    int64_t size = 4 * (int64_t)(pictures->threads ? pl_threads_count(pictures->threads) : 1);
    round_of_work r = {job, 0, pl_alloc(env, (size_t)size, sizeof *r.envs)};
    for (; r.envs && r.first < count && pl_poll(env) == PLAIT_OK; r.first += size) {
        size = pl_min(size, count - r.first);
        for (int64_t i = 0; i < size; i++)
            pl_env_init(&r.envs[i], env->context);
        pl_parallel(pictures->threads, size, cycles, work_on_range, &r);
        for (int64_t i = 0; i < size && !pl_failed(env); i++)
            job.finish(job.user, &r.envs[i], r.first + i);
    }
    pl_free(r.envs);
    return pl_status(env);
}

/* Reading */

typedef struct reading {
    pl_env *env;
    const pl_pictures *pictures;
    const int64_t *positions;
    pl_value inputs, labels;
} reading;

static plait_status read_picture(void *user, pl_env *env, int64_t index) {
    const reading *r = user;
    const pl_pictures *p = r->pictures;
    const pl_picture_file *file = &p->files[r->positions[index]];
    pl_value picture;
    pl_tensor fitted = {0}, row = pl_tensor_slice(&r->inputs.tensor, 0, index, 1);
    uint64_t hash = 0;
    PL_TRY(pl_decode_picture_file(env, p, file->name, &picture, &hash));
    if (picture.kind != PLAIT_TENSOR || hash != file->hash)
        pl_fail(env, PLAIT_IO_ERROR, "the file was changed while in use");
    else if (pl_picture_fit(env, &picture.tensor, p->form, &p->options, &fitted) == PLAIT_OK)
        pl_tensor_copy(&row, &fitted);
    ((int64_t *)r->labels.tensor.data)[index] = file->label;
    pl_tensor_release(&fitted);
    pl_value_release(&picture);
    return pl_status(env);
}

static plait_status check_picture(void *user, const pl_env *outcome, int64_t index) {
    const reading *r = user;
    if (!pl_failed(outcome)) return PLAIT_OK;
    return pl_fail(r->env, pl_status(outcome), "%s%c%s: %s", r->pictures->folder, *pl_os_separators,
                   r->pictures->files[r->positions[index]].name, outcome->error.message);
}

static plait_status fill_batch(reading *r, int64_t count, pl_value *batch) {
    const pl_pictures *p = r->pictures;
    pl_picture_form f = p->form;
    const int64_t first[] = {count, f.channels, f.height, f.width};
    const int64_t last[] = {count, f.height, f.width, f.channels};
    const int64_t *dims = f.channels_last || f.rank == 3 ? last : first;
    PL_TRY(pl_tensor_create(r->env, f.dtype, f.rank, dims, &r->inputs.tensor));
    PL_TRY(pl_tensor_create(r->env, PLAIT_INT64, 1, &count, &r->labels.tensor));
    PL_TRY(pl_for_each_picture(r->env, p, count, (pl_picture_job){read_picture, check_picture, r}));
    PL_TRY(pl_dict_append(r->env, batch, pl_text_key(p->input), &r->inputs));
    return pl_dict_append(r->env, batch, pl_text_key(p->target), &r->labels);
}

static plait_status read_batch(pl_env *env, const pl_pictures *p, pl_items items,
                               pl_value *out_batch) {
    reading r = {env, p, items.positions, {.kind = PLAIT_TENSOR}, {.kind = PLAIT_TENSOR}};
    *out_batch = (pl_value){.kind = PLAIT_DICT};
    if (fill_batch(&r, items.count, out_batch)) pl_value_release(out_batch);
    pl_value_release(&r.inputs);
    pl_value_release(&r.labels);
    return pl_status(env);
}

static plait_status read_pictures(pl_env *env, const pl_data_view *s, pl_items items,
                                  pl_value *batches) {
    pl_value batch;
    PL_TRY(read_batch(env, (const pl_pictures *)s->dataset, items, &batch));
    return pl_list_insert(env, batches, batches->count, &batch);
}

static plait_status select_pictures(pl_env *env, pl_data_view *s) {
    const pl_pictures *p = (const pl_pictures *)s->dataset;
    for (int k = 0; k < s->key_count; k++)
        if (!pl_dict_find(&p->base.example, pl_text_key(s->keys[k])))
            return pl_fail(env, PLAIT_INVALID_DATA, "pictures give '%s' and '%s', but no '%s'",
                           p->input, p->target, s->keys[k]);
    s->count = p->count;
    return PLAIT_OK;
}

static plait_status hash_pictures(pl_env *env, const pl_data_view *s, uint64_t *hash) {
    const pl_pictures *p = (const pl_pictures *)s->dataset;
    *hash = pl_hash(*hash, p->base.picture_json, strlen(p->base.picture_json));
    for (const pl_picture_file *file = p->files; file < p->files + p->count; file++) {
        const uint64_t facts[] = {file->hash, (uint64_t)file->label};
        *hash = pl_hash(*hash, facts, sizeof facts);
    }
    return PLAIT_OK;
}

/* Opening */

static const pl_dataset_kind kind = {select_pictures, read_pictures, hash_pictures};

/* The one input that is neither optional nor the target; NULL on failure. */
static const pl_edge *find_input(pl_env *env, const pl_model *model, const char *target) {
    const pl_edge *found = NULL;
    int count = 0;
    for (int i = 0; i < model->graph->input_count; i++) {
        const pl_edge *input = model->graph->inputs[i];
        if (input->initializer || strcmp(input->name, target) == 0) continue;
        found = input;
        count++;
    }
    if (count == 1) return found;
    pl_fail(env, PLAIT_INVALID_DATA, "pictures are for a model with one input, and this has %d",
            count);
    return NULL;
}

/* The pictures of a batch must have one size. */
static plait_status choose_form(pl_env *env, pl_pictures *p, const pl_edge *input) {
    pl_picture_form *form = &p->form;
    p->options.note = NULL;
    PL_TRY(pl_picture_form_of(env, input->declared, &p->options, form));
    if (form->rank == 2 || (form->rank == 3 && (form->channels > 1 || form->channels_last)))
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "the input '%s' takes one picture, and has no axis for the samples",
                       input->name);
    if (form->height == 0) form->height = p->options.height = USUAL_SIZE;
    if (form->width == 0) form->width = p->options.width = USUAL_SIZE;
    p->input = pl_arena_string(env, &p->base.arena, input->name);
    return pl_status(env);
}

static plait_status settle(pl_env *env, pl_pictures *p, const plait_dataset_options *o) {
    const pl_pictures *like = (const pl_pictures *)o->like;
    const pl_model *model = (const pl_model *)o->model;
    if (like && o->picture)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "pictures that are like others take no options of their own");
    const char *target = like ? like->target : o->target ? o->target : "label";
    if (!(p->target = pl_arena_string(env, &p->base.arena, target))) return pl_status(env);
    if (like) {
        p->options = like->options;
        p->form = like->form;
        p->input = pl_arena_string(env, &p->base.arena, like->input);
        return pl_status(env);
    }
    if (!model)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                       "%s has no .npz or safetensors file, and pictures need their model",
                       p->folder);
    if (o->picture)
        p->options = *o->picture;
    else
        PL_TRY(pl_read_picture_settings(env, model, &p->options));
    const pl_edge *input = find_input(env, model, target);
    return input ? choose_form(env, p, input) : pl_status(env);
}

static plait_status describe(pl_env *env, pl_pictures *p) {
    pl_dataset *base = &p->base;
    pl_text classes = {.env = env}, settings = {.env = env};
    pl_json_open(&classes, '[');
    for (int i = 0; i < base->class_count; i++)
        pl_json_string(&classes, base->classes[i]);
    pl_json_close(&classes, ']');
    pl_write_picture_settings(&settings, &p->options);
    if (!pl_failed(env)) {
        base->classes_json = pl_arena_string(env, &base->arena, classes.data);
        base->picture_json = pl_arena_string(env, &base->arena, settings.data);
    }
    pl_free(classes.data);
    pl_free(settings.data);
    return pl_status(env);
}

static void destroy_threads(void *threads) {
    pl_threads_destroy(threads);
}

/* Each thread holds a whole photo, so under a budget there is only one. */
static plait_status take_threads(pl_env *env, pl_pictures *p, int count) {
    if (count == 1 || pl_context_is_capped(env->context)) return PLAIT_OK;
    PL_TRY(pl_threads_create(env, count, &p->threads));
    return pl_arena_defer(env, &p->base.arena, destroy_threads, p->threads);
}

static plait_status locate(pl_env *env, pl_pictures *p, const char *folder) {
    char path[PL_PATH_SIZE];
    if (!pl_os_real_path(folder, path)) return pl_fail_errno(env, folder);
    size_t length = strlen(folder);
    while (length > 1 && strchr(pl_os_separators, folder[length - 1]))
        length--;
    p->folder = pl_arena_text(env, &p->base.arena, folder, length);
    p->path = pl_arena_string(env, &p->base.arena, path);
    return pl_status(env);
}

plait_status pl_open_pictures(pl_env *env, const char *folder, const plait_dataset_options *options,
                              pl_dataset **out_dataset) {
    plait_dataset_options o = *options;
    if (o.like && o.like->kind != &kind) o.like = NULL;
    pl_pictures *p = pl_dataset_create(env, &kind, sizeof *p);
    if (!(*out_dataset = (pl_dataset *)p)) return pl_status(env);
    PL_TRY(locate(env, p, folder));
    PL_TRY(settle(env, p, &o));
    PL_TRY(take_threads(env, p, o.threads));
    PL_TRY(pl_find_pictures(env, p, o.like));
    PL_TRY(describe(env, p));
    return read_batch(env, p, (pl_items){1, &(int64_t){0}, 1}, &p->base.example);
}
