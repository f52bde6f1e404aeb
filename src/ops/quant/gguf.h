/* The blocks of quantised weights that GGUF files hold, as ONNX's DequantizePacked defines them. */
#ifndef PL_OPS_QUANT_GGUF_H
#define PL_OPS_QUANT_GGUF_H

#include <stdint.h>

enum { PL_GGUF_MOST_ELEMENTS = 256 };

typedef struct pl_gguf_format {
    const char *name;
    int elements, bytes; /* Of one block. */
    /* Decodes one block, which need not be aligned. NULL for the formats that look their elements
     * up in large codebooks, which plait does not hold. */
    void (*decode)(float *y, const uint8_t *block);
} pl_gguf_format;

/* The format of that name, such as "gguf:q4_0", or NULL. */
const pl_gguf_format *pl_gguf_format_named(const char *name);

#endif
