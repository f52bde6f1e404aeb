/* Pictures as the inputs of models. plait/pictures.h gives the meanings. */
#ifndef PL_IO_PICTURES_H
#define PL_IO_PICTURES_H

#include "base/value.h"
#include "ir/ir.h"
#include "plait/pictures.h"

/* What an input wants of a picture. */
typedef struct pl_picture_form {
    plait_dtype dtype;
    int rank;
    bool channels_last;
    int64_t channels, height, width; /* The last two are 0 where they are free. */
} pl_picture_form;

/* Checks the options against the type of an input, which may be NULL. */
plait_status pl_picture_form_of(pl_env *env, const pl_declared *type,
                                const plait_picture_options *options, pl_picture_form *out_form);

/* As plait_picture_fit(), for a dense picture and the options that made the form. */
plait_status pl_picture_fit(pl_env *env, const pl_tensor *picture, pl_picture_form form,
                            const plait_picture_options *options, pl_tensor *out_tensor);

/* Appends the settings as the JSON that a model keeps. */
void pl_write_picture_settings(pl_text *json, const plait_picture_options *options);

/* Sets the options to what a model keeps, which may be nothing. */
plait_status pl_read_picture_settings(pl_env *env, const pl_model *model,
                                      plait_picture_options *out_options);

#endif
