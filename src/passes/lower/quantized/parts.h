/* The parts of pl_fuse_quantized(). A function that fuses returns what is to replace the result, or
 * NULL if it does not apply. */
#ifndef PL_PASSES_LOWER_QUANTIZED_PARTS_H
#define PL_PASSES_LOWER_QUANTIZED_PARTS_H

#include "ops/fused/quantized.h"
#include "passes/match.h"

/* The operands of a QuantizeLinear or DequantizeLinear between float32 and 8-bit integers. */
typedef struct pl_coding {
    pl_edge *codes, *scale, *zero; /* The zero point may be NULL. */
    bool is_single;                /* Whether one constant scale and zero point serve all. */
    pl_quantization form;          /* If so, those. */
    int axis;                      /* Otherwise, the axis that they follow. */
} pl_coding;

enum { PL_NO_AXIS = -1 };

/* Whether `edge` is dequantised with one scale, or with one for each position of `axis`. */
bool pl_is_dequantized(const pl_edge *edge, int axis, pl_coding *out_coding);

/* Whether `edge` is quantised with one scale. */
bool pl_is_quantized(pl_edge *edge, pl_coding *out_coding);

/* The zero point, which is emitted if there is none. */
pl_edge *pl_zero_of(pl_builder *b, const pl_coding *x);

/* Emits a private operator that states `forms`, as pl_stated_form() reads them. */
pl_edge *pl_emit_with_forms(pl_builder *b, const char *op, pl_edges in, pl_attrs attrs,
                            const pl_quantization *forms, int count);

/* Emits the standard operator `node` again, with all its outputs. Each input of the set `changed`
 * is what `change` makes of it. */
typedef pl_edge *pl_input_change(pl_builder *b, pl_edge *input, const void *user);
void pl_emit_changed(pl_builder *b, const pl_node *node, pl_inputs changed, pl_input_change *change,
                     const void *user, pl_edge **out);

/* A product or convolution of dequantised operands. `y` is NULL where the result stays float. */
pl_edge *pl_fuse_quantized_product(pl_builder *b, const pl_node *node, const pl_coding *y);

/* A convolution that is written on integers, or the Mul that scales an integer product's sums. */
pl_edge *pl_fuse_integer_product(pl_builder *b, const pl_node *node);

/* Bytes of which each is a function of one byte of another value, as a Lookup. */
pl_edge *pl_tabulate(pl_builder *b, pl_edge *codes);

#endif
