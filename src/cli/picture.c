/* Pictures as models want them: cropped, resized, laid out and normalised. */
#include "cli/inputs.h"

#include "cli/models.h"
#include "cli/values.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const cli_option cli_picture_options[] = {
    {"resize", "WxH", "Resize pictures (default: to the model's size, if it has one)"},
    {"crop", "SHARE",
     "Keep a picture's proportions by cutting out its middle: 1 for all that fits"},
    {"layout", "nchw|nhwc",
     "Where a picture's channels go (default: where the model has 1, 3 or 4)"},
    {"bgr", NULL, "Put blue first"},
    {"scale", "X", "Multiply pixels by X (default: 1/255 for float inputs)"},
    {"mean", "R,G,B", "Then subtract these; one number serves for all channels"},
    {"std", "R,G,B", "Then divide by these"},
    {0},
};

enum { MAX_CHANNELS = 4 };

/* Planes of floats, as a tensor of [channels, height, width]. */
typedef struct planes {
    int64_t channels, height, width;
    float *data;
} planes;

static planes make_planes(int64_t channels, int64_t height, int64_t width) {
    plait_value *tensor = cli_zeros(PLAIT_FLOAT32, 3, (int64_t[]){channels, height, width});
    return (planes){channels, height, width, plait_tensor_data(tensor)};
}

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

/* The mean of a row around `centre` under a triangle, which widens when shrinking so that fine
 * detail does not alias. */
static float blend(const float *row, int64_t length, double centre, double radius) {
    double sum = 0, total = 0;
    for (int64_t x = (int64_t)fmax(0, centre - radius); x < length && (double)x < centre + radius;
         x++) {
        double weight = fmax(0, 1 - fabs((double)x + 0.5 - centre) / radius);
        sum += weight * row[x];
        total += weight;
    }
    return (float)(sum / total);
}

/* Resamples the middle `extent` pixels of a row into column `x` of a plane, so transposing. */
static void resample_row(const float *row, int64_t length, double extent, planes to,
                         int64_t channel, int64_t x) {
    double step = extent / (double)to.height, start = ((double)length - extent) / 2;
    cli_poll();
    for (int64_t y = 0; y < to.height; y++)
        to.data[(channel * to.height + y) * to.width + x] =
            blend(row, length, start + ((double)y + 0.5) * step, fmax(step, 1));
}

/* Takes a row at a time, so that the picture is never held as floats at its full size. */
static planes resample_across(const source *from, double extent, int64_t width) {
    planes to = make_planes(from->channels, width, from->height);
    float *row = cli_alloc((size_t)from->width, sizeof *row);
    for (int64_t y = 0; y < from->height; y++) {
        for (int64_t c = 0; c < from->channels; c++) {
            for (int64_t x = 0; x < from->width; x++)
                row[x] = channel_of(from, y * from->width + x, c);
            resample_row(row, from->width, extent, to, c, y);
        }
    }
    return to;
}

static planes resample_down(planes transposed, double extent, int64_t height) {
    planes to = make_planes(transposed.channels, height, transposed.height);
    for (int64_t i = 0; i < to.channels * to.width; i++)
        resample_row(transposed.data + i * transposed.width, transposed.width, extent, to,
                     i / to.width, i % to.width);
    return to;
}

static planes resize(const cli_args *args, const source *from, int64_t height, int64_t width) {
    double across = (double)from->width, down = (double)from->height;
    if (cli_flag(args, "crop")) {
        double share = cli_number(args, "crop", 1);
        if (share <= 0 || share > 1) cli_usage("--crop takes a share above 0, up to 1");
        double zoom = share * fmin(across / (double)width, down / (double)height);
        across = zoom * (double)width;
        down = zoom * (double)height;
    }
    return resample_down(resample_across(from, across, width), down, height);
}

static void read_size(const char *text, int64_t *out_height, int64_t *out_width) {
    size_t length = strcspn(text, "xX,");
    *out_width = cli_parse_int("resize", cli_format("%.*s", (int)length, text), 1);
    *out_height = text[length] ? cli_parse_int("resize", text + length + 1, 1) : *out_width;
}

static void read_per_channel(const cli_args *args, const char *name, const char *fallback,
                             int64_t channels, double *out_numbers) {
    const char *text = cli_text(args, name, fallback);
    int count = 0;
    for (bool more = true; more && count <= MAX_CHANNELS; count++) {
        size_t length = strcspn(text, ",");
        double number = cli_parse_number(name, cli_format("%.*s", (int)length, text));
        for (int c = count; c < MAX_CHANNELS; c++)
            out_numbers[c] = number;
        more = text[length] == ',';
        text += length + more;
    }
    if (count != 1 && count != channels)
        cli_usage("--%s takes one number, or one for each of %" PRId64 " channels", name, channels);
}

/* White is 255 at any depth, so that one --scale suits every file. Only an integer type with room
 * for 16 bits takes them as they are stored. */
static double choose_scale(const cli_args *args, bool deep, plait_dtype dtype) {
    bool to_float = plait_dtype_is_float(dtype);
    double scale = cli_number(args, "scale", to_float ? 1.0 / 255 : 1);
    if (!deep || (!to_float && plait_dtype_size(dtype) > 1 && dtype != PLAIT_INT16)) return scale;
    if (!to_float)
        cli_note("a picture of 16 bits is rounded to 8 for an input of %s",
                 plait_dtype_name(dtype));
    else if (cli_flag(args, "scale") && scale != 257)
        cli_note(
            "--scale takes white as 255 in a picture of 16 bits too; 257 gives the stored levels");
    return scale / 257;
}

static void normalise(const cli_args *args, planes picture, double scale, bool to_float) {
    double mean[MAX_CHANNELS], deviation[MAX_CHANNELS];
    read_per_channel(args, "mean", "0", picture.channels, mean);
    read_per_channel(args, "std", "1", picture.channels, deviation);
    int64_t area = picture.height * picture.width;
    for (int64_t c = 0; c < picture.channels; c++) {
        if (deviation[c] == 0) cli_usage("--std cannot be 0");
        for (float *at = picture.data + c * area; at < picture.data + (c + 1) * area; at++) {
            double value = (*at * scale - mean[c]) / deviation[c];
            *at = (float)(to_float ? value : round(value));
        }
    }
}

static bool is_channel_count(int64_t size) {
    return size == 1 || size == 3 || size == 4;
}

/* The shape [batch, ., ., .] of an input, with -1 for what it leaves free, and its channel axis. */
static int wanted_shape(const cli_args *args, const plait_type *type, int64_t *out_dims) {
    int rank = plait_type_rank(type);
    if (rank >= 0 && (rank < 2 || rank > 4))
        cli_fail("a picture does not suit an input of %s", cli_type_text(type));
    for (int axis = 0; axis < 4; axis++)
        out_dims[axis] = plait_type_size(type, axis - (4 - rank));
    if (rank == 2) out_dims[1] = 1;
    bool last = !is_channel_count(out_dims[1]) && is_channel_count(out_dims[3]);
    int channel_axis = rank != 2 && cli_choice(args, "layout", "nchw|nhwc", last) ? 3 : 1;
    /* [batch, height, width] is a batch of grey pictures. */
    if (rank == 3 && channel_axis == 1 && out_dims[1] < 0 && !cli_flag(args, "layout"))
        out_dims[1] = 1;
    if (out_dims[channel_axis] < 0) out_dims[channel_axis] = 3;
    if (!is_channel_count(out_dims[channel_axis]))
        cli_fail("a picture has 1, 3 or 4 channels, which does not suit an input of %s",
                 cli_type_text(type));
    return channel_axis;
}

const plait_value *cli_fit_picture(const cli_args *args, const plait_value *picture,
                                   const plait_type *type) {
    int64_t dims[4];
    int channel_axis = wanted_shape(args, type, dims);
    int64_t *height = &dims[channel_axis == 1 ? 2 : 1], *width = height + 1;
    const int64_t *given = plait_tensor_dims(picture);
    source from = {plait_tensor_data(picture),
                   .deep = plait_tensor_dtype(picture) == PLAIT_UINT16,
                   .blue_first = cli_flag(args, "bgr"),
                   .height = given[0],
                   .width = given[1],
                   .given = given[2],
                   .channels = dims[channel_axis]};
    if (cli_flag(args, "resize")) read_size(cli_text(args, "resize", NULL), height, width);
    if (*height <= 0) *height = from.height;
    if (*width <= 0) *width = from.width;
    if (!cli_flag(args, "resize") && (*height != from.height || *width != from.width))
        cli_note("resized a picture from %" PRId64 "x%" PRId64 " to %" PRId64 "x%" PRId64,
                 from.width, from.height, *width, *height);
    planes result = resize(args, &from, *height, *width);

    plait_dtype dtype = plait_type_dtype(type) ? plait_type_dtype(type) : PLAIT_FLOAT32;
    normalise(args, result, choose_scale(args, from.deep, dtype), plait_dtype_is_float(dtype));
    int64_t area = *height * *width;
    const int64_t *strides =
        channel_axis == 1 ? (int64_t[]){0, area, *width, 1} : (int64_t[]){0, *width, 1, area};
    int rank = plait_type_rank(type) < 0 ? 4 : plait_type_rank(type);
    dims[0] = 1;
    plait_value *view;
    cli_check(plait_tensor_wrap(cli_context, PLAIT_FLOAT32, rank, dims + 4 - rank,
                                strides + 4 - rank, result.data, &view, &cli_error));
    return cli_cast(cli_keep_value(view), dtype);
}
