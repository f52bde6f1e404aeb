/* What the products of float data and compressed weights share, whatever their format.
 *
 * Each has a private twin for its gradient, which takes the same inputs, packs them in the same
 * layout, and multiplies by their transpose. Each also has a lowered form, with a whole epilogue in
 * place of the bias. */
#ifndef PL_OPS_QUANT_CODED_H
#define PL_OPS_QUANT_CODED_H

#include "device/product.h"
#include "kernels/gemm.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/core/vjp.h"

/* The inputs, as MatMulNBits has them. */
enum {
    PL_CODED_DATA,
    PL_CODED_CODES,
    PL_CODED_SCALES,
    PL_CODED_ZEROS,
    PL_CODED_GROUP_INDEX,
    PL_CODED_BIAS
};

/* The variants. */
enum { PL_CODED_FORWARD, PL_CODED_TRANSPOSED, PL_CODED_WITH_EPILOGUE, PL_CODED_ROUNDED };

/* The inputs that are read only while a node is prepared, if they are constant. */
enum {
    PL_CODED_STORED =
        PL_INPUT(PL_CODED_CODES) | PL_INPUT(PL_CODED_SCALES) | PL_INPUT(PL_CODED_ZEROS)
};

/* How some operators store their weights; their `traits`. */
typedef struct pl_coded_format {
    const char *gradient; /* The operator that multiplies by the transpose. */
    /* The weights as floats, from the node's codes and these parameters. */
    pl_edge *(*dequantize)(pl_builder *b, const pl_node *node, pl_edge *scales, pl_edge *zeros);
    bool is_n_by_k; /* Whether those are [N, K] rather than [K, N]. */
} pl_coded_format;

/* The shape rule, for weights of k by n. */
void pl_infer_coded_product(pl_infer *c, pl_dim k, pl_dim n);

/* passes/recognise/compressed.c finds the product again in what this writes. */
void pl_expand_coded_product(pl_builder *b, const pl_node *node, pl_edge **out);

void pl_vjp_coded_product(pl_vjp *c);

/* Packing */

/* Code number `index`, where each byte is filled from its low bits up. */
static inline int pl_code_at(const uint8_t *packed, int64_t index, int bits) {
    return packed[index * bits / 8] >> (index * bits % 8) & ((1 << bits) - 1);
}

/* Writes one. The codes of a byte are written in order. */
static inline void pl_set_code(uint8_t *packed, int64_t index, int bits, int code) {
    int shift = (int)(index * bits % 8);
    uint8_t *byte = &packed[index * bits / 8];
    *byte = (uint8_t)((shift ? *byte : 0) | (code & ((1 << bits) - 1)) << shift);
}

/* For codes of 4 or 8 bits, with a common zero of 0. */
pl_packed_layout pl_coded_layout(const pl_kernels *kernels, int bits, int64_t k, int64_t n,
                                 int64_t block);

/* One column on its way to being packed: its codes, and a scale and a zero for each block. */
typedef struct pl_coded_column {
    uint8_t *codes;
    float *scales, *zeros;
} pl_coded_column;

/* Weights in any format, as a function that reads a column of them. */
typedef struct pl_coded_columns {
    pl_packed_layout layout;
    void (*read)(const void *source, int64_t index, pl_coded_column to);
    const void *source;
} pl_coded_columns;

/* Packs into `memory`, which is NULL if it could not be had. NULL on failure. */
const pl_packed *pl_pack_columns(pl_env *env, const pl_coded_columns *all, void *memory);

/* Packs constants once for all the nodes that store the same `in` in the same format, and so for a
 * product and its twin. NULL on failure. */
const pl_packed *pl_prepare_columns(pl_prepare *c, const char *format, int64_t bits,
                                    const pl_tensor *const *in, pl_coded_columns all);

/* Gives constants to the node's device. */
pl_coded_matrix pl_send_columns(pl_prepare *c, const pl_coded_columns *all);

/* Running */

typedef struct pl_coded_product {
    const pl_packed *weights;
    pl_epilogue epilogue; /* Without its terms. */
    pl_coded_matrix on_device;
} pl_coded_product;

/* Makes `p`, with the node's epilogue, the state of a node whose weights are constant. */
plait_status pl_keep_coded_product(pl_prepare *c, pl_coded_product p);

plait_status pl_multiply_coded(pl_run *c, const pl_coded_product *p);

#endif
