/* The parameters of heads.cl, under the rules of parameters.h. */
#ifndef PL_DEVICE_KERNELS_HEAD_PARAMETERS_H
#define PL_DEVICE_KERNELS_HEAD_PARAMETERS_H

#ifndef PL_DEVICE_KERNELS_PARAMETERS_H /* A device has had it already. */
#include "device/kernels/parameters.h"
#endif

typedef struct pl_head_strides {
    int format;
    int sample, head, token, feature;
} pl_head_strides;

/* The queries, the keys or the values. */
typedef struct pl_head_part {
    int count;
    pl_divisor size, heads, length;
    pl_head_strides from, to;
    int pairs; /* That turn. */
    float epsilon;
} pl_head_part;

typedef struct pl_head_parameters {
    pl_head_part queries, keys, values;
    int is_interleaved, table_format;
} pl_head_parameters;

#endif
