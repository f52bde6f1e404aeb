#include "io/pictures.h"

#include "base/memory.h"

#include <inttypes.h>
#include <math.h>

/* The form */

static bool is_channel_count(int64_t size) {
    return size == 1 || size == 3 || size == 4;
}

static pl_label label_of(const pl_declared *type) {
    pl_label label = {""};
    pl_label_printf(&label, "%s[", pl_dtype_name(type->dtype));
    for (int axis = 0; axis < type->rank; axis++) {
        const pl_declared_dim *dim = &type->dims[axis];
        if (dim->size >= 0)
            pl_label_printf(&label, "%s%" PRId64, axis ? ", " : "", dim->size);
        else
            pl_label_printf(&label, "%s%s", axis ? ", " : "", dim->name ? dim->name : "?");
    }
    pl_label_printf(&label, "]");
    return label;
}

static plait_status check_count(pl_env *env, const char *name, int count, int64_t channels) {
    if (count == 0 || count == 1 || count == channels) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_ARGUMENT,
                   "%s takes one number, or one for each of %" PRId64 " channels", name, channels);
}

static plait_status check_options(pl_env *env, const plait_picture_options *o, int64_t channels) {
    if (o->width < 0 || o->height < 0 || o->width > INT32_MAX || o->height > INT32_MAX)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "resize takes sizes from 1 to %d", INT32_MAX);
    if (!(o->crop >= 0 && o->crop <= 1))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "crop takes a share above 0, up to 1");
    if ((unsigned)o->layout > PLAIT_LAYOUT_NHWC)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "layout is not a plait_layout");
    PL_TRY(check_count(env, "mean", o->mean_count, channels));
    PL_TRY(check_count(env, "std", o->std_count, channels));
    for (int c = 0; c < o->std_count; c++)
        if (o->std[c] == 0) return pl_fail(env, PLAIT_INVALID_ARGUMENT, "std cannot be 0");
    return PLAIT_OK;
}

plait_status pl_picture_form_of(pl_env *env, const pl_declared *type,
                                const plait_picture_options *options, pl_picture_form *out_form) {
    bool is_tensor = type && type->kind == PL_TYPE_TENSOR, is_ranked = is_tensor && type->rank >= 0;
    int rank = is_ranked ? type->rank : 4;
    if (rank < 2 || rank > 4 || (is_tensor && type->dtype == PLAIT_STRING))
        return pl_fail(env, PLAIT_INVALID_DATA, "a picture does not suit an input of %s",
                       label_of(type).text);
    int64_t dims[4] = {-1, rank == 2 ? 1 : -1, -1, -1};
    for (int axis = 0; is_ranked && axis < rank; axis++)
        dims[4 - rank + axis] = type->dims[axis].size;
    bool last = options->layout ? options->layout == PLAIT_LAYOUT_NHWC
                                : !is_channel_count(dims[1]) && is_channel_count(dims[3]);
    last = last && rank != 2;
    /* [batch, height, width] is a batch of grey pictures. */
    if (rank == 3 && !last && dims[1] < 0 && !options->layout) dims[1] = 1;
    int64_t channels = dims[last ? 3 : 1] < 0 ? 3 : dims[last ? 3 : 1];
    if (is_ranked && !is_channel_count(channels))
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "a picture has 1, 3 or 4 channels, which does not suit an input of %s",
                       label_of(type).text);
    const int64_t *sizes = &dims[last ? 1 : 2];
    *out_form = (pl_picture_form){is_tensor && type->dtype ? type->dtype : PLAIT_FLOAT32,
                                  rank,
                                  last,
                                  channels,
                                  options->height ? options->height : pl_max(sizes[0], 0),
                                  options->width ? options->width : pl_max(sizes[1], 0)};
    return check_options(env, options, channels);
}

/* Channels */

/* A decoded picture, and the channels that are to be made of it. */
typedef struct source {
    const void *samples;
    bool deep;       /* The samples have 16 bits, not 8. */
    bool blue_first; /* The model wants BGR. */
    int64_t height, width;
    int64_t given, channels; /* How many channels the picture has, and how many are to be made. */
} source;

static float sample_at(const source *s, int64_t index) {
    return s->deep ? ((const uint16_t *)s->samples)[index] : ((const uint8_t *)s->samples)[index];
}

/* One channel of a pixel that is grey or RGB, with or without alpha. */
static float channel_of(const source *s, int64_t pixel, int64_t channel) {
    int64_t at = pixel * s->given;
    if (channel == 3)
        return s->given % 2 == 0 ? sample_at(s, at + s->given - 1)
               : s->deep         ? UINT16_MAX
                                 : UINT8_MAX;
    if (s->given < 3) return sample_at(s, at);
    if (s->channels > 1) return sample_at(s, at + (s->blue_first ? 2 - channel : channel));
    return roundf(0.299f * sample_at(s, at) + 0.587f * sample_at(s, at + 1) +
                  0.114f * sample_at(s, at + 2));
}

/* Resizing */

/* The pixels of a row that one new pixel is the mean of. */
typedef struct window {
    int64_t first, count;
    const double *weights;
    double total;
} window;

/* The windows that make `count` pixels of the middle `extent` of a row; NULL on failure. Each is a
 * triangle, which widens when shrinking so that fine detail does not alias. */
static const window *make_windows(pl_env *env, pl_arena *arena, int64_t length, double extent,
                                  int64_t count) {
    double step = extent / (double)count, start = ((double)length - extent) / 2;
    double radius = fmax(step, 1);
    size_t widest = (size_t)(2 * radius) + 3;
    window *windows = pl_arena_alloc(env, arena, (size_t)count, sizeof *windows);
    double *weights = pl_arena_alloc(env, arena, (size_t)count, widest * sizeof *weights);
    if (!windows || !weights) return NULL;
    for (int64_t i = 0; i < count; i++, weights += widest) {
        double centre = start + ((double)i + 0.5) * step;
        window *w = &windows[i];
        *w = (window){(int64_t)fmax(0, centre - radius), .weights = weights};
        for (int64_t x = w->first; x < length && (double)x < centre + radius; x++) {
            weights[w->count] = fmax(0, 1 - fabs((double)x + 0.5 - centre) / radius);
            w->total += weights[w->count++];
        }
    }
    return windows;
}

/* Resamples a row into a column, so transposing. */
static void resample(const float *row, const window *windows, int64_t count, float *column,
                     int64_t stride) {
    for (const window *w = windows; w < windows + count; w++, column += stride) {
        double sum = 0;
        for (int64_t x = 0; x < w->count; x++)
            sum += w->weights[x] * row[w->first + x];
        *column = (float)(sum / w->total);
    }
}

/* Fills planes of [channels, height, width]. It takes a row at a time, so that the picture is never
 * held as floats at its full size. */
static plait_status resize(pl_env *env, pl_arena *scratch, const source *from, double crop,
                           const pl_tensor *planes) {
    int64_t height = planes->dims[1], width = planes->dims[2];
    double across = (double)from->width, down = (double)from->height;
    if (crop > 0) {
        double zoom = crop * fmin(across / (double)width, down / (double)height);
        across = zoom * (double)width;
        down = zoom * (double)height;
    }
    const window *wide = make_windows(env, scratch, from->width, across, width);
    const window *tall = make_windows(env, scratch, from->height, down, height);
    float *row = pl_arena_alloc(env, scratch, (size_t)from->width, sizeof *row);
    float *columns =
        pl_arena_alloc(env, scratch, (size_t)width, (size_t)from->height * sizeof *columns);
    if (!wide || !tall || !row || !columns) return pl_status(env);
    for (int64_t c = 0; c < from->channels; c++) {
        for (int64_t y = 0; y < from->height && pl_poll(env) == PLAIT_OK; y++) {
            for (int64_t x = 0; x < from->width; x++)
                row[x] = channel_of(from, y * from->width + x, c);
            resample(row, wide, width, columns + y, from->height);
        }
        float *plane = (float *)planes->data + c * height * width;
        for (int64_t x = 0; x < width && pl_poll(env) == PLAIT_OK; x++)
            resample(columns + x * from->height, tall, height, plane + x, width);
    }
    return pl_status(env);
}

/* Numbers */

/* White is 255 at any depth, so that one scale suits every file. Only an integer type with room for
 * 16 bits takes them as they are stored. */
static double choose_scale(const plait_picture_options *o, bool deep, plait_dtype dtype) {
    bool to_float = pl_dtype_is_float(dtype);
    double scale = o->has_scale ? o->scale : to_float ? 1.0 / 255 : 1;
    bool has_room = !to_float && pl_dtype_size(dtype) > 1 && dtype != PLAIT_INT16;
    return !deep || has_room ? scale : scale / 257;
}

static void normalise(const pl_tensor *planes, const plait_picture_options *o, bool deep,
                      plait_dtype dtype) {
    double scale = choose_scale(o, deep, dtype);
    bool to_float = pl_dtype_is_float(dtype);
    float *at = planes->data;
    for (int64_t c = 0; c < planes->dims[0]; c++) {
        double mean = o->mean_count ? o->mean[c % o->mean_count] : 0;
        double deviation = o->std_count ? o->std[c % o->std_count] : 1;
        for (const float *end = at + planes->strides[0]; at < end; at++) {
            double value = (*at * scale - mean) / deviation;
            *at = (float)(to_float ? value : round(value));
        }
    }
}

static plait_status lay_out(pl_env *env, const pl_tensor *planes, pl_picture_form form,
                            pl_tensor *out_tensor) {
    pl_tensor view = *planes;
    if (form.channels_last) view = pl_tensor_permute(planes, (const int[]){1, 2, 0});
    if (form.rank == 2) view = pl_tensor_select(planes, 0, 0);
    if (form.rank == 4)
        view = pl_tensor_broadcast(&view, 4,
                                   (const int64_t[]){1, view.dims[0], view.dims[1], view.dims[2]});
    view.buffer = planes->buffer;
    PL_TRY(pl_tensor_dense(env, NULL, &view, form.dtype, out_tensor));
    pl_tensor_set_contiguous(out_tensor);
    return PLAIT_OK;
}

static void note_size(const plait_picture_options *o, const source *from, const int64_t *dims) {
    if (!o->note || o->width || o->height || (dims[1] == from->height && dims[2] == from->width))
        return;
    pl_label note = {""};
    pl_label_printf(&note, "resized a picture from %" PRId64 "x%" PRId64 " to %" PRId64 "x%" PRId64,
                    from->width, from->height, dims[2], dims[1]);
    o->note(o->user, note.text);
}

plait_status pl_picture_fit(pl_env *env, const pl_tensor *picture, pl_picture_form form,
                            const plait_picture_options *options, pl_tensor *out_tensor) {
    *out_tensor = (pl_tensor){0};
    const source from = {picture->data,
                         .deep = picture->dtype == PLAIT_UINT16,
                         .blue_first = options->bgr,
                         .height = picture->dims[0],
                         .width = picture->dims[1],
                         .given = picture->dims[2],
                         .channels = form.channels};
    const int64_t dims[] = {form.channels, form.height ? form.height : from.height,
                            form.width ? form.width : from.width};
    note_size(options, &from, dims);
    pl_tensor planes;
    PL_TRY(pl_tensor_create(env, PLAIT_FLOAT32, PL_COUNT(dims), dims, &planes));
    pl_arena scratch = {0};
    resize(env, &scratch, &from, options->crop, &planes);
    pl_arena_free(&scratch);
    if (!pl_failed(env)) {
        normalise(&planes, options, from.deep, form.dtype);
        lay_out(env, &planes, form, out_tensor);
    }
    pl_tensor_release(&planes);
    return pl_status(env);
}
