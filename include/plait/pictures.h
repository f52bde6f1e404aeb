/* Pictures as models want them: cropped, resized, laid out and normalised. */
#ifndef PLAIT_PICTURES_H
#define PLAIT_PICTURES_H

#include "plait/model.h"
#include "plait/value.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum plait_layout {
    PLAIT_LAYOUT_GUESS = 0, /* The channels go where the input has 1, 3 or 4. */
    PLAIT_LAYOUT_NCHW,
    PLAIT_LAYOUT_NHWC,
} plait_layout;

enum { PLAIT_MAX_CHANNELS = 4 };

typedef struct plait_picture_options {
    size_t size;           /* sizeof(plait_picture_options) */
    int64_t width, height; /* 0 for the input's size, or where that is free for the picture's. */
    /* Keeps the proportions by cutting out this share of the largest middle part that has them; 0
     * stretches the picture instead. */
    double crop;
    plait_layout layout;
    bool bgr; /* Puts blue first. */

    /* A pixel becomes (pixel * scale - mean) / std. White is 255 at any depth, except for an
     * integer input that can hold 65535. Without `has_scale`, that is 1/255 for a float input. */
    bool has_scale;
    double scale;
    double mean[PLAIT_MAX_CHANNELS], std[PLAIT_MAX_CHANNELS];
    int mean_count, std_count; /* None, one for all the channels, or one for each. */

    /* Is told when a picture is resized though no size is given. */
    void (*note)(void *user, const char *message);
    void *user;
    plait_interrupt interrupt;
} plait_picture_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_picture_options_init(plait_picture_options *options, size_t size);

/* The same, but with the settings that the model keeps if it was trained on pictures. */
PLAIT_API plait_status plait_model_picture_options(const plait_model *model,
                                                   plait_picture_options *out_options, size_t size,
                                                   plait_error *error);

/* Brings a picture of uint8 or uint16[height, width, channels], as plait_value_read() gives, to the
 * size, layout, rank and element type of an input. Resizing is bilinear with antialiasing. Options
 * that make no sense give PLAIT_INVALID_ARGUMENT, with a message that starts with their name. */
PLAIT_API plait_status plait_picture_fit(plait_context *context, const plait_value *picture,
                                         const plait_type *type,
                                         const plait_picture_options *options,
                                         plait_value **out_value, plait_error *error);

#ifdef __cplusplus
}
#endif

#endif
