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

/* Channel `wanted` of `count`, from a pixel of grey or RGB with or without alpha. */
static float channel_of(const uint8_t *pixel, int64_t given, int64_t wanted, int64_t count) {
    if (wanted == 3) return given % 2 == 0 ? pixel[given - 1] : 255;
    if (given < 3) return pixel[0];
    if (count > 1) return pixel[wanted];
    return roundf(0.299f * (float)pixel[0] + 0.587f * (float)pixel[1] + 0.114f * (float)pixel[2]);
}

static planes split_channels(const plait_value *picture, int64_t channels, bool blue_first) {
    const int64_t *dims = plait_tensor_dims(picture);
    const uint8_t *pixels = plait_tensor_data(picture);
    planes result = make_planes(channels, dims[0], dims[1]);
    int64_t area = dims[0] * dims[1];
    for (int64_t c = 0; c < channels; c++) {
        int64_t source = blue_first && channels >= 3 && c < 3 ? 2 - c : c;
        for (int64_t i = 0; i < area; i++)
            result.data[c * area + i] = channel_of(pixels + i * dims[2], dims[2], source, channels);
    }
    return result;
}

/* The mean of a row around `centre` under a triangle, which widens when shrinking so that fine
 * detail does not alias. */
static float sample(const float *row, int64_t length, double centre, double radius) {
    double sum = 0, total = 0;
    for (int64_t x = (int64_t)fmax(0, centre - radius); x < length && (double)x < centre + radius;
         x++) {
        double weight = fmax(0, 1 - fabs((double)x + 0.5 - centre) / radius);
        sum += weight * row[x];
        total += weight;
    }
    return (float)(sum / total);
}

/* Resamples the middle `extent` pixels of each row to `width`, and transposes each plane. */
static planes resample_rows(planes from, double extent, int64_t width) {
    planes to = make_planes(from.channels, width, from.height);
    double step = extent / (double)width, start = ((double)from.width - extent) / 2;
    for (int64_t c = 0; c < from.channels; c++)
        for (int64_t y = 0; y < from.height; y++)
            for (int64_t x = 0; x < width; x++)
                to.data[(c * width + x) * from.height + y] =
                    sample(from.data + (c * from.height + y) * from.width, from.width,
                           start + ((double)x + 0.5) * step, fmax(step, 1));
    return to;
}

static planes resize(const cli_args *args, planes from, int64_t height, int64_t width) {
    double across = (double)from.width, down = (double)from.height;
    if (cli_flag(args, "crop")) {
        double share = cli_number(args, "crop", 1);
        if (share <= 0 || share > 1) cli_usage("--crop takes a share above 0, up to 1");
        double zoom = share * fmin(across / (double)width, down / (double)height);
        across = zoom * (double)width;
        down = zoom * (double)height;
    }
    return resample_rows(resample_rows(from, across, width), down, height);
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

static void normalise(const cli_args *args, planes picture, bool to_float) {
    double scale = cli_number(args, "scale", to_float ? 1.0 / 255 : 1);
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
    if (plait_tensor_dtype(picture) != PLAIT_UINT8 || plait_tensor_rank(picture) != 3)
        cli_fail("a file named as a picture holds %s", cli_value_text(picture));
    int64_t dims[4];
    int channel_axis = wanted_shape(args, type, dims);
    int64_t *height = &dims[channel_axis == 1 ? 2 : 1], *width = height + 1;
    planes result = split_channels(picture, dims[channel_axis], cli_flag(args, "bgr"));
    if (cli_flag(args, "resize")) read_size(cli_text(args, "resize", NULL), height, width);
    if (*height <= 0) *height = result.height;
    if (*width <= 0) *width = result.width;
    if (!cli_flag(args, "resize") && (*height != result.height || *width != result.width))
        cli_note("resized a picture from %" PRId64 "x%" PRId64 " to %" PRId64 "x%" PRId64,
                 result.width, result.height, *width, *height);
    result = resize(args, result, *height, *width);

    plait_dtype dtype = plait_type_dtype(type) ? plait_type_dtype(type) : PLAIT_FLOAT32;
    normalise(args, result, plait_dtype_is_float(dtype));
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
