/* What is known about a value ahead of time, and what a file declares about it. */
#ifndef PL_IR_TYPE_H
#define PL_IR_TYPE_H

#include "base/arena.h"
#include "base/tensor.h"
#include "shape/dim.h"
#include "shape/real.h"

typedef enum pl_type_kind {
    PL_TYPE_UNKNOWN = 0,
    PL_TYPE_TENSOR,
    PL_TYPE_SEQUENCE,
    PL_TYPE_MAP,
    PL_TYPE_OPTIONAL,
} pl_type_kind;

enum {
    PL_UNKNOWN_RANK = -1,
    /* The static pass follows the elements of tensors up to this many. */
    PL_MAX_CONTENTS = 64,
};

/* A symbolic element, value / denominator. The denominator is positive, and is 1 unless a size has
 * passed through float arithmetic. Booleans are 0 and 1. */
typedef struct pl_element {
    pl_dim value;
    int64_t denominator;
} pl_element;

typedef struct pl_extremes pl_extremes; /* ops/core/extremes.h */

/* An inferred type. What it points at lives as long as the model. */
typedef struct pl_type {
    pl_type_kind kind;
    plait_dtype dtype; /* Of a tensor's elements or a map's keys; may be PLAIT_UNDEFINED. */
    int rank;          /* May be PL_UNKNOWN_RANK. */

    /* What is known of a tensor's elements. Shape rules read these through ops/core/infer.h. */
    const pl_tensor *data;       /* All of them. */
    const pl_element *contents;  /* All of them, symbolically, in row-major order. */
    const pl_real *reals;        /* The same for floats that `contents` does not give exactly. */
    const pl_extremes *extremes; /* The least and the greatest. */

    const struct pl_type *element; /* What any item of a sequence, map or optional is. */
    const struct pl_type *items;   /* Each item of a sequence whose length is concrete, or NULL. */
    pl_dim length;                 /* Of a sequence. */

    pl_dim dims[PLAIT_MAX_RANK];
} pl_type;

/* A declared size: a number, a name, or neither. */
typedef struct pl_declared_dim {
    int64_t size;        /* Negative unless it is a number. */
    const char *name;    /* NULL unless it is a name. */
    plait_string extras; /* See pl_model. */
} pl_declared_dim;

/* A type as a file states it. It is immutable, so copies of a model share it. */
typedef struct pl_declared {
    pl_type_kind kind;
    plait_dtype dtype;
    int rank;
    bool sparse;
    const pl_declared_dim *dims;
    const struct pl_declared *element;
    plait_string extras;
} pl_declared;

/* A type about which nothing is known. */
pl_type pl_type_unknown(void);

/* A tensor type with unknown elements. `dims` may be NULL if the rank is 0 or unknown. */
pl_type pl_type_tensor(plait_dtype dtype, int rank, const pl_dim *dims);

/* Sets `out_type` to the type of `tensor`, with `data` pointing at it. */
void pl_type_of_tensor(const pl_tensor *tensor, pl_type *out_type);

/* `type` with nothing known of its elements. */
pl_type pl_type_without_elements(const pl_type *type);

static inline bool pl_type_is_ranked(const pl_type *type) {
    return type->kind == PL_TYPE_TENSOR && type->rank >= 0;
}

/* The element count of a tensor type whose sizes are all concrete, or else -1. */
int64_t pl_type_count(const pl_type *type);

/* Whether both are ranked tensors whose sizes are written alike. */
bool pl_type_same_shape(const pl_type *a, const pl_type *b);

/* The narrowest type that covers both: what they agree on stays, and sizes that differ become new
 * unknowns. Fails if their kinds or element types clash. New parts are allocated in `arena`. */
plait_status pl_type_join(pl_algebra *algebra, pl_arena *arena, const pl_type *a, const pl_type *b,
                          pl_type *out_type);

/* The declaration that a file should carry for `type`, in `arena`; NULL on failure. Static sizes
 * are named by their formulas, and sizes that depend on data are left blank. */
const pl_declared *pl_declare(pl_env *env, pl_arena *arena, const pl_type *type);

/* "float32[batch, 3]", "sequence of int64[?]" */
pl_label pl_type_label(const pl_type *type);
pl_label pl_declared_label(const pl_declared *declared);

#endif
