/* The files that make up a language model, as Optimum and onnxruntime-genai lay them out. */
#ifndef PL_GENERATE_PARTS_H
#define PL_GENERATE_PARTS_H

#include "generate/config.h"
#include "ir/ir.h"

/* In the order in which they run. */
typedef enum pl_part {
    PL_ENCODER, /* Optional. */
    PL_STARTER, /* Optional: a decoder without a past, for the first run. */
    PL_DECODER,
    PL_PART_COUNT,
} pl_part;

typedef struct pl_parts {
    pl_model *models[PL_PART_COUNT]; /* As loaded. */
    pl_config config;
} pl_parts;

/* Finds the parts from the path of a decoder or of its folder; or, if `path` is NULL, beside the
 * file of `decoder`. A merged decoder is taken apart. The configuration goes in `arena`. The parts
 * are to be released even if this fails. */
plait_status pl_parts_find(pl_env *env, pl_arena *arena, const char *path, const pl_model *decoder,
                           pl_parts *out_parts);

void pl_parts_release(pl_parts *parts);

#endif
