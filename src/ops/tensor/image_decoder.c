/* ImageDecoder */
#include "codecs/picture.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"

#include <string.h>

static bool has_format(const pl_node *node, const char *format) {
    return strcmp(pl_attr_string(node, "pixel_format", "RGB"), format) == 0;
}

static int channels_of(const pl_node *node) {
    return has_format(node, "Grayscale") ? 1 : 3;
}

static void infer(pl_infer *c) {
    pl_infer_rank(c, 0, 1, 1);
    pl_infer_check(
        c, channels_of(c->node) == 1 || has_format(c->node, "RGB") || has_format(c->node, "BGR"),
        "pixel_format must be RGB, BGR or Grayscale");
    pl_infer_unknown(c, 0, 2);
    pl_infer_append(c, 0, pl_dim_of(channels_of(c->node)));
}

static void convert_pixels(const pl_tensor *to, const pl_tensor *from, bool blue_first) {
    const uint8_t *pixel = from->data;
    uint8_t *out = to->data;
    int step = from->dims[2] >= 3;
    for (int64_t i = 0; i < to->dims[0] * to->dims[1]; i++, pixel += from->dims[2]) {
        uint8_t red = pixel[0], green = pixel[step], blue = pixel[2 * step];
        if (to->dims[2] == 1) {
            /* ITU-R 601's weights, in 16-bit fixed point. */
            *out++ = (uint8_t)((19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16);
            continue;
        }
        *out++ = blue_first ? blue : red;
        *out++ = green;
        *out++ = blue_first ? red : blue;
    }
}

static plait_status run(pl_run *c) {
    pl_tensor picture;
    plait_string file = {c->in[0]->data, (size_t)c->in[0]->dims[0]};
    /* The specification asks for an empty picture where the bytes cannot be decoded. */
    if (pl_picture_decode(c->env, file, false, &picture) == PLAIT_INVALID_DATA) {
        pl_error_recover(c->env);
        picture = (pl_tensor){0};
    }
    int64_t dims[] = {picture.dims[0], picture.dims[1], channels_of(c->node)};
    if (!pl_failed(c->env) && pl_run_allocate(c, 0, 3, dims) == PLAIT_OK)
        convert_pixels(c->out[0], &picture, has_format(c->node, "BGR"));
    pl_tensor_release(&picture);
    return pl_status(c->env);
}

const pl_op pl_tensor_image_decoder_ops[] = {
    {"ImageDecoder", .infer = infer, .run = run, .axes = &pl_axes_lost},
    {0},
};
