/* A model's `metadata_props`. */
#ifndef PL_IO_PROPERTIES_H
#define PL_IO_PROPERTIES_H

#include "ir/ir.h"

/* Those that plait writes. docs/data.md describes them. */
#define PL_CLASSES_PROPERTY "plait.classes"
#define PL_PICTURE_PROPERTY "plait.picture"

/* The text under `key`, or NULL. */
const char *pl_model_property(const pl_model *model, const char *key);

/* Replaces or adds that text; or with a NULL `value`, removes it. */
plait_status pl_model_set_property(pl_env *env, pl_model *model, const char *key,
                                   const char *value);

#endif
