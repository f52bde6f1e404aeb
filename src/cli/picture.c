/* The options that say how pictures are prepared. */
#include "cli/inputs.h"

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

static void read_size(const char *text, int64_t *out_height, int64_t *out_width) {
    size_t length = strcspn(text, "xX,");
    *out_width = cli_parse_int("resize", cli_format("%.*s", (int)length, text), 1);
    *out_height = text[length] ? cli_parse_int("resize", text + length + 1, 1) : *out_width;
}

/* Leaves the numbers in place unless the option is given. The library checks their count. */
static void read_per_channel(const cli_args *args, const char *name, double *numbers, int *count) {
    const char *text = cli_text(args, name, NULL);
    if (!text) return;
    *count = 0;
    for (bool more = true; more; ++*count) {
        size_t length = strcspn(text, ",");
        double number = cli_parse_number(name, cli_format("%.*s", (int)length, text));
        if (*count < PLAIT_MAX_CHANNELS) numbers[*count] = number;
        more = text[length] == ',';
        text += length + more;
    }
}

static void print_note(void *user, const char *message) {
    cli_note("%s", message);
}

plait_picture_options cli_picture_options_of(const cli_args *args, const plait_model *model) {
    plait_picture_options o;
    if (plait_model_picture_options(model, &o, sizeof o, &cli_error))
        cli_warn("%s; it is left aside", cli_error.message);
    if (cli_flag(args, "resize")) read_size(cli_text(args, "resize", NULL), &o.height, &o.width);
    o.crop = cli_number(args, "crop", o.crop);
    if (cli_flag(args, "crop") && o.crop == 0) cli_usage("--crop takes a share above 0, up to 1");
    if (cli_flag(args, "layout"))
        o.layout =
            cli_choice(args, "layout", "nchw|nhwc", 0) ? PLAIT_LAYOUT_NHWC : PLAIT_LAYOUT_NCHW;
    o.bgr |= cli_flag(args, "bgr");
    o.has_scale |= cli_flag(args, "scale");
    o.scale = cli_number(args, "scale", o.scale);
    read_per_channel(args, "mean", o.mean, &o.mean_count);
    read_per_channel(args, "std", o.std, &o.std_count);
    o.note = print_note;
    o.interrupt = cli_interrupt();
    return o;
}

void cli_check_pictures(plait_status status) {
    if (status == PLAIT_INVALID_ARGUMENT) cli_usage("--%s", cli_error.message);
    if (status == PLAIT_INTERRUPTED) cli_poll();
    cli_check(status);
}

static void note_depth(const plait_picture_options *o, plait_dtype dtype) {
    bool to_float = plait_dtype_is_float(dtype);
    if (!to_float && (plait_dtype_size(dtype) == 1 || dtype == PLAIT_INT16))
        cli_note("a picture of 16 bits is rounded to 8 for an input of %s",
                 plait_dtype_name(dtype));
    else if (to_float && o->has_scale && o->scale != 257)
        cli_note(
            "--scale takes white as 255 in a picture of 16 bits too; 257 gives the stored levels");
}

const plait_value *cli_fit_picture(const cli_args *args, const plait_value *picture,
                                   const plait_model *model, int input) {
    plait_picture_options options = cli_picture_options_of(args, model);
    plait_value *fitted;
    cli_check_pictures(plait_picture_fit(cli_context, picture, plait_model_input_type(model, input),
                                         &options, &fitted, &cli_error));
    cli_keep_value(fitted);
    if (plait_tensor_dtype(picture) == PLAIT_UINT16)
        note_depth(&options, plait_tensor_dtype(fitted));
    return fitted;
}
