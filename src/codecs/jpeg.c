#include "codecs/picture.h"

#ifdef PL_WITH_JPEG

#include <setjmp.h>
#include <stdio.h>

#include <jerror.h>
#include <jpeglib.h>

/* A progressive file has about ten, and each takes a pass over the whole picture. */
enum { MOST_SCANS = 200 };

typedef struct decoder {
    struct jpeg_decompress_struct jpeg; /* First, since the callbacks are given only this. */
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    pl_env *env;
    jmp_buf escape;
} decoder;

static void on_error(j_common_ptr jpeg) {
    decoder *d = (decoder *)jpeg;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    pl_fail(d->env, PLAIT_INVALID_DATA, "%s", message);
    longjmp(d->escape, 1);
}

/* libjpeg would only warn of a file that is cut short, and fill the rest with grey. */
static void on_warning(j_common_ptr jpeg, int level) {
    if (jpeg->err->msg_code == JWRN_JPEG_EOF) on_error(jpeg);
}

static void on_progress(j_common_ptr jpeg) {
    decoder *d = (decoder *)jpeg;
    if (d->jpeg.input_scan_number > MOST_SCANS)
        pl_fail(d->env, PLAIT_INVALID_DATA, "it has over %d scans", MOST_SCANS);
    if (pl_poll(d->env)) longjmp(d->escape, 1);
}

/* Files hold their inks inverted, as Photoshop writes them. */
static void cmyk_to_rgba(const pl_tensor *picture) {
    uint8_t *end = (uint8_t *)picture->data + pl_tensor_bytes(picture);
    for (uint8_t *pixel = picture->data; pixel < end; pixel += 4) {
        for (int c = 0; c < 3; c++)
            pixel[c] = (uint8_t)((pixel[c] * pixel[3] + 127) / 255);
        pixel[3] = 255;
    }
}

static void read_picture(decoder *d, plait_string file, pl_tensor *picture) {
    if (setjmp(d->escape)) return;
    struct jpeg_decompress_struct *jpeg = &d->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &d->progress;
    jpeg_mem_src(jpeg, (const unsigned char *)file.data, file.size);
    jpeg_read_header(jpeg, TRUE);
    jpeg_calc_output_dimensions(jpeg);
    if (jpeg->output_components > 4) pl_fail(d->env, PLAIT_INVALID_DATA, "it has over 4 channels");
    if (pl_failed(d->env) || pl_picture_create(d->env, jpeg->output_height, jpeg->output_width,
                                               jpeg->output_components, false, picture))
        return;
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = (JSAMPROW)picture->data + jpeg->output_scanline * picture->strides[0];
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    if (jpeg->out_color_space == JCS_CMYK) cmyk_to_rgba(picture);
}

plait_status pl_jpeg_decode(pl_env *env, plait_string file, bool keep_depth,
                            pl_tensor *out_picture) {
    decoder d = {.progress.progress_monitor = on_progress, .env = env};
    d.jpeg.err = jpeg_std_error(&d.errors);
    d.errors.error_exit = on_error;
    d.errors.emit_message = on_warning;
    read_picture(&d, file, out_picture);
    jpeg_destroy_decompress(&d.jpeg);
    return pl_status(env);
}

#else

plait_status pl_jpeg_decode(pl_env *env, plait_string file, bool keep_depth,
                            pl_tensor *out_picture) {
    return pl_fail_without(env, "JPEG", "PLAIT_WITH_JPEG");
}

#endif
