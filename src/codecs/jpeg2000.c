#include "codecs/picture.h"

#ifdef PL_WITH_OPENJPEG

#include <math.h>
#include <openjpeg.h>

static OPJ_SIZE_T read_bytes(void *to, OPJ_SIZE_T size, void *source) {
    size_t read = pl_cursor_read(source, to, size);
    return read ? read : (OPJ_SIZE_T)-1;
}

static OPJ_OFF_T skip(OPJ_OFF_T distance, void *source) {
    ((pl_cursor *)source)->at += (size_t)distance;
    return distance;
}

static OPJ_BOOL seek(OPJ_OFF_T offset, void *source) {
    ((pl_cursor *)source)->at = (size_t)offset;
    return OPJ_TRUE;
}

/* A sample from 0 to `white`, from a component of any depth that may be signed or subsampled. */
static int64_t sample_at(const opj_image_comp_t *component, int64_t y, int64_t x, int64_t white) {
    int64_t row = pl_min(y / component->dy, component->h - 1),
            column = pl_min(x / component->dx, component->w - 1);
    int64_t range = (int64_t)1 << component->prec;
    int64_t sample =
        component->data[row * component->w + column] + (component->sgnd ? range / 2 : 0);
    return pl_clamp((sample * white + (range - 1) / 2) / (range - 1), 0, white);
}

static void ycc_to_rgb(int64_t *pixel, int64_t white) {
    int64_t grey = (white + 1) / 2;
    double luma = (double)pixel[0], blue = (double)(pixel[1] - grey),
           red = (double)(pixel[2] - grey);
    pixel[0] = lround(luma + 1.402 * red);
    pixel[1] = lround(luma - 0.344136 * blue - 0.714136 * red);
    pixel[2] = lround(luma + 1.772 * blue);
}

static plait_status copy_pixels(pl_env *env, const opj_image_t *image, bool keep_depth,
                                pl_tensor *picture) {
    int channels = (int)pl_min(image->numcomps, 4);
    bool deep = false;
    for (const opj_image_comp_t *c = image->comps; c < image->comps + channels; c++) {
        if (!c->data || !c->w || !c->h || !c->dx || !c->dy || c->prec < 1 || c->prec > 31)
            return pl_fail(env, PLAIT_INVALID_DATA, "a channel is damaged");
        deep |= keep_depth && c->prec > 8;
    }
    PL_TRY(pl_picture_create(env, image->y1 - image->y0, image->x1 - image->x0, channels, deep,
                             picture));
    int64_t width = picture->dims[1], white = pl_picture_white(picture), pixel[4];
    for (int64_t i = 0; i < picture->dims[0] * width; i++) {
        PL_TRY(pl_poll_at(env, i));
        for (int c = 0; c < channels; c++)
            pixel[c] = sample_at(&image->comps[c], i / width, i % width, white);
        if (channels >= 3 && image->color_space == OPJ_CLRSPC_SYCC) ycc_to_rgb(pixel, white);
        for (int c = 0; c < channels; c++)
            pl_picture_store(picture, i * channels + c, pixel[c], white);
    }
    return PLAIT_OK;
}

static bool is_reasonable(const opj_image_t *image) {
    return image->numcomps <= 4 &&
           (uint64_t)(image->x1 - image->x0) * (image->y1 - image->y0) <= PL_MAX_PIXELS / 4;
}

plait_status pl_jpeg2000_decode(pl_env *env, plait_string file, bool keep_depth,
                                pl_tensor *out_picture) {
    pl_cursor cursor = {file};
    opj_stream_t *stream = opj_stream_default_create(OPJ_TRUE);
    if (!stream) return pl_fail(env, PLAIT_OUT_OF_MEMORY, "out of memory");
    opj_stream_set_user_data(stream, &cursor, NULL);
    opj_stream_set_user_data_length(stream, file.size);
    opj_stream_set_read_function(stream, read_bytes);
    opj_stream_set_skip_function(stream, skip);
    opj_stream_set_seek_function(stream, seek);

    opj_codec_t *codec = opj_create_decompress(file.data[0] ? OPJ_CODEC_J2K : OPJ_CODEC_JP2);
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    opj_image_t *image = NULL;
    if (codec && opj_setup_decoder(codec, &parameters) && opj_read_header(stream, codec, &image) &&
        is_reasonable(image) && opj_decode(codec, stream, image))
        copy_pixels(env, image, keep_depth, out_picture);
    else
        pl_fail(env, PLAIT_INVALID_DATA, "it is damaged, cut short or too large");
    opj_image_destroy(image);
    opj_destroy_codec(codec);
    opj_stream_destroy(stream);
    return pl_status(env);
}

#else

plait_status pl_jpeg2000_decode(pl_env *env, plait_string file, bool keep_depth,
                                pl_tensor *out_picture) {
    return pl_fail_without(env, "JPEG 2000", "PLAIT_WITH_OPENJPEG");
}

#endif
