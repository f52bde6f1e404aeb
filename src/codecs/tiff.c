#include "codecs/picture.h"

#ifdef PL_WITH_TIFF

#include "base/memory.h"

#include <string.h>
#include <tiffio.h>

static tmsize_t read_bytes(thandle_t source, void *to, tmsize_t size) {
    return (tmsize_t)pl_cursor_read(source, to, (size_t)size);
}

static tmsize_t write_bytes(thandle_t source, void *from, tmsize_t size) {
    return -1;
}

static toff_t size_of(thandle_t source) {
    return ((pl_cursor *)source)->file.size;
}

static toff_t seek(thandle_t source, toff_t offset, int whence) {
    pl_cursor *cursor = source;
    return cursor->at = offset + (whence == SEEK_CUR   ? cursor->at
                                  : whence == SEEK_END ? size_of(source)
                                                       : 0);
}

static int close_source(thandle_t source) {
    return 0;
}

/* Keeps libtiff from printing. It also reports, as errors, faults that it then gets past. */
static int keep_quiet(TIFF *tiff, void *user, const char *module, const char *format,
                      va_list args) {
    return 1;
}

/* The fields that say how the samples are stored. A block is a tile, or a strip of whole rows. */
typedef struct storage {
    uint32_t width, height, block_width, block_height;
    uint16_t bits, samples, format, photometric, planar, orientation, compression;
    int colours, channels;
    bool premultiplied;
} storage;

static storage read_storage(TIFF *tiff) {
    storage s = {.photometric = UINT16_MAX};
    uint16_t extra_count = 0, *extras = NULL;
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &s.width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &s.height);
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &s.photometric);
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &s.bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &s.samples);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &s.format);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &s.planar);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_ORIENTATION, &s.orientation);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_COMPRESSION, &s.compression);
    if (TIFFIsTiled(tiff)) {
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &s.block_width);
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &s.block_height);
    } else {
        TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &s.block_height);
        s.block_width = s.width;
        s.block_height = (uint32_t)pl_min(s.block_height, s.height);
    }
    s.colours = s.photometric == PHOTOMETRIC_RGB ? 3 : 1;
    s.channels = s.colours + (s.samples > s.colours);
    s.premultiplied =
        s.channels > s.colours && extra_count > 0 && extras[0] == EXTRASAMPLE_ASSOCALPHA;
    return s;
}

/* Whether the samples are levels of grey or of red, green and blue, in whole bytes. */
static bool is_plain(const storage *s) {
    return (s->bits == 8 || s->bits == 16) && s->samples >= s->colours &&
           (s->format == SAMPLEFORMAT_UINT || s->format == SAMPLEFORMAT_INT) &&
           (s->photometric == PHOTOMETRIC_RGB || s->photometric == PHOTOMETRIC_MINISBLACK ||
            s->photometric == PHOTOMETRIC_MINISWHITE) &&
           s->block_width > 0 && s->block_height > 0;
}

/* A decoded block, whose pixels have `samples` samples from channel `channel` on. */
typedef struct block {
    void *data;
    int64_t top, left;
    int channel, samples;
} block;

static plait_status copy_block(pl_env *env, const storage *s, const block *b,
                               const pl_tensor *picture) {
    int64_t white = (1 << s->bits) - 1, rows = pl_min(s->block_height, s->height - b->top),
            columns = pl_min(s->block_width, s->width - b->left);
    for (int64_t i = 0; i < rows * columns; i++) {
        PL_TRY(pl_poll_at(env, i));
        int64_t y = i / columns, x = i % columns, from = (y * s->block_width + x) * b->samples,
                to = ((b->top + y) * s->width + b->left + x) * s->channels;
        for (int c = b->channel; c < b->channel + b->samples && c < s->channels; c++, from++) {
            int64_t sample =
                s->bits == 8 ? ((uint8_t *)b->data)[from] : ((uint16_t *)b->data)[from];
            if (s->format == SAMPLEFORMAT_INT && sample > white / 2)
                return pl_fail(env, PLAIT_INVALID_DATA,
                               "it has negative samples, which are not colours");
            bool inverted = s->photometric == PHOTOMETRIC_MINISWHITE && c == 0;
            pl_picture_store(picture, to + c, inverted ? white - sample : sample, white);
        }
    }
    return PLAIT_OK;
}

static bool decode_block(TIFF *tiff, const block *b, tmsize_t size) {
    uint32_t y = (uint32_t)b->top, x = (uint32_t)b->left;
    uint16_t plane = (uint16_t)b->channel;
    if (TIFFIsTiled(tiff))
        return TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, plane), b->data, size) > 0;
    return TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, plane), b->data, size) > 0;
}

static plait_status read_blocks(pl_env *env, TIFF *tiff, const storage *s,
                                const pl_tensor *picture) {
    block b = {.samples = s->planar == PLANARCONFIG_SEPARATE ? 1 : s->samples};
    uint64_t pixels = (uint64_t)s->block_width * s->block_height;
    if (pixels > PL_MAX_PIXELS) return pl_fail(env, PLAIT_INVALID_DATA, "its tiles are too large");
    size_t size = pixels * (size_t)b.samples * s->bits / 8;
    b.data = pl_alloc_zeroed(env, size, 1);
    for (; b.channel < s->channels; b.channel += b.samples)
        for (b.top = 0; b.top < s->height && !pl_failed(env); b.top += s->block_height)
            for (b.left = 0; b.left < s->width && !pl_failed(env); b.left += s->block_width)
                if (decode_block(tiff, &b, (tmsize_t)size))
                    copy_block(env, s, &b, picture);
                else
                    pl_fail(env, PLAIT_INVALID_DATA, "it is damaged or cut short");
    pl_free(b.data);
    return pl_status(env);
}

static plait_status divide_by_alpha(pl_env *env, const pl_tensor *picture) {
    int64_t channels = picture->dims[2];
    for (int64_t i = 0; i < picture->dims[0] * picture->dims[1]; i++) {
        PL_TRY(pl_poll_at(env, i));
        int64_t last = (i + 1) * channels - 1, alpha = pl_tensor_int(picture, last);
        for (int64_t at = i * channels; at < last && alpha > 0; at++)
            pl_picture_store(picture, at, pl_tensor_int(picture, at), alpha);
    }
    return PLAIT_OK;
}

/* libtiff's own conversion knows palettes, bitmaps, inks and YCbCr. It is no use for the plain
 * kinds, since it keeps only 8 bits and multiplies the colours by their opacity. */
static plait_status read_as_rgba(pl_env *env, TIFF *tiff, const storage *s, pl_tensor *picture) {
    PL_TRY(pl_picture_create(env, s->height, s->width, 4, false, picture));
    memset(picture->data, 0, pl_tensor_bytes(picture));
    /* It can flip a picture but not turn it, so it is asked for the order that the file has. */
    if (TIFFReadRGBAImageOriented(tiff, s->width, s->height, picture->data, s->orientation, 1))
        return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA, "it is damaged, or its samples are not colours");
}

static bool can_decompress(uint16_t compression) {
#ifdef PL_WITHOUT_LERC /* In the wheel, whose libtiff has only a stand-in for that library. */
    if (compression == COMPRESSION_LERC) return false;
#endif
    return TIFFIsCODECConfigured(compression);
}

static plait_status read_picture(pl_env *env, TIFF *tiff, bool keep_depth, pl_tensor *picture) {
    storage s = read_storage(tiff);
    if (!can_decompress(s.compression))
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "this build's libtiff lacks its kind of compression, number %d",
                       s.compression);
    if (is_plain(&s)) {
        PL_TRY(pl_picture_create(env, s.height, s.width, s.channels, keep_depth && s.bits > 8,
                                 picture));
        PL_TRY(read_blocks(env, tiff, &s, picture));
        if (s.premultiplied) PL_TRY(divide_by_alpha(env, picture));
    } else {
        PL_TRY(read_as_rgba(env, tiff, &s, picture));
    }
    return pl_picture_turn(env, s.orientation, picture);
}

plait_status pl_tiff_decode(pl_env *env, plait_string file, bool keep_depth,
                            pl_tensor *out_picture) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options) return pl_fail(env, PLAIT_OUT_OF_MEMORY, "out of memory");
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_quiet, NULL);
    TIFFOpenOptionsSetWarningHandlerExtR(options, keep_quiet, NULL);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, PL_MAX_PIXELS);
    pl_cursor cursor = {file};
    TIFF *tiff = TIFFClientOpenExt("", "rm", &cursor, read_bytes, write_bytes, seek, close_source,
                                   size_of, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    if (!tiff) return pl_fail(env, PLAIT_INVALID_DATA, "its header is damaged");
    read_picture(env, tiff, keep_depth, out_picture);
    TIFFClose(tiff);
    return pl_status(env);
}

#else

plait_status pl_tiff_decode(pl_env *env, plait_string file, bool keep_depth,
                            pl_tensor *out_picture) {
    return pl_fail_without(env, "TIFF", "PLAIT_WITH_TIFF");
}

#endif
