#include "ops/quant/coded.h"

#include "base/memory.h"
#include "ops/fused/epilogue.h"
#include "ops/linalg/product.h"
#include "ops/on_device/forms.h"

#include <string.h>

static bool is_transposed(const pl_node *node) {
    return node->op->variant == PL_CODED_TRANSPOSED;
}

void pl_infer_coded_product(pl_infer *c, pl_dim k, pl_dim n) {
    pl_dim inner = is_transposed(c->node) ? n : k, outer = is_transposed(c->node) ? k : n;
    if (!pl_infer_rank(c, PL_CODED_DATA, 1, PLAIT_MAX_RANK)) return;
    pl_infer_equal(c, c->in[PL_CODED_DATA]->dims[c->in[PL_CODED_DATA]->rank - 1], inner,
                   "the inner sizes");
    if (c->node->op->variant < PL_CODED_WITH_EPILOGUE)
        pl_infer_shape_is(c, PL_CODED_BIAS, 1, &outer);
    pl_infer_set(c, 0, c->in[PL_CODED_DATA]->rank - 1, c->in[PL_CODED_DATA]->dims);
    pl_infer_append(c, 0, outer);
}

/* Expansions and gradients */

static pl_edge *dequantized_product(pl_builder *b, const pl_node *node, pl_edge *scales,
                                    pl_edge *zeros) {
    const pl_coded_format *format = node->op->traits;
    pl_edge *weights = format->dequantize(b, node, scales, zeros);
    if (format->is_n_by_k != is_transposed(node)) weights = pl_swap_last_axes(b, weights);
    return pl_matmul(b, pl_input(node, PL_CODED_DATA), weights);
}

void pl_expand_coded_product(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = dequantized_product(b, node, pl_input(node, PL_CODED_SCALES),
                                 pl_input(node, PL_CODED_ZEROS));
    if (pl_input(node, PL_CODED_BIAS)) out[0] = pl_add(b, out[0], pl_input(node, PL_CODED_BIAS));
}

/* The gradients of the scales and zeros are those of the expansion. It reads copies of them, so
 * that a value that the node takes twice is not counted twice. */
static void pull_back_to_parameters(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *own[PL_CODED_ZEROS + 1] = {0}, *wrt[2], *grads[2] = {0};
    int count = 0;
    for (int i = PL_CODED_SCALES; i <= PL_CODED_ZEROS; i++)
        own[i] = c->wanted[i] ? (wrt[count++] = pl_emit1(b, "Identity", c->in[i])) : c->in[i];
    if (count == 0) return;
    int first_node = b->graph->model->node_count;
    pl_edge *y = dequantized_product(b, c->node, own[PL_CODED_SCALES], own[PL_CODED_ZEROS]);
    if (pl_failed(b->env)) return;
    c->subgraphs->pull_back(b, first_node, PL_EDGES(y), c->out_grad, (pl_edges){wrt, count}, grads);
    for (int i = PL_CODED_SCALES, next = 0; i <= PL_CODED_ZEROS; i++)
        if (c->wanted[i]) c->in_grad[i] = grads[next++];
}

void pl_vjp_coded_product(pl_vjp *c) {
    const pl_coded_format *format = c->node->op->traits;
    if (c->wanted[PL_CODED_DATA])
        c->in_grad[PL_CODED_DATA] = pl_emit(c->b, format->gradient,
                                            PL_EDGES(c->out_grad[0], c->in[PL_CODED_CODES],
                                                     c->in[PL_CODED_SCALES], c->in[PL_CODED_ZEROS]),
                                            pl_attrs_of(c->node));
    if (c->wanted[PL_CODED_BIAS])
        c->in_grad[PL_CODED_BIAS] = pl_unbroadcast(c->b, c->out_grad[0], c->in[PL_CODED_BIAS]);
    pull_back_to_parameters(c);
}

/* Packing */

pl_packed_layout pl_coded_layout(const pl_kernels *kernels, int bits, int64_t k, int64_t n,
                                 int64_t block) {
    plait_dtype codes = bits == 8 ? PLAIT_UINT8 : PLAIT_UINT4;
    return (pl_packed_layout){pl_gemm_kernel_for(kernels, PLAIT_FLOAT32, codes), k, n, block};
}

/* Reads and packs a panel's columns at a time. */
const pl_packed *pl_pack_columns(pl_env *env, const pl_coded_columns *all, void *memory) {
    const pl_packed_layout *layout = &all->layout;
    int64_t width = layout->kernel->panel_width, blocks = pl_ceil_div(layout->k, layout->block);
    int64_t words = blocks * layout->block * pl_dtype_bits(layout->kernel->b_type) / 32;
    int64_t stride = words + 2 * blocks;
    float *staged =
        memory ? pl_alloc_zeroed(env, (size_t)(pl_min(width, layout->n) * stride), sizeof *staged)
               : NULL;
    if (!staged) return NULL;
    pl_weights_part part = {{staged, 1, stride},
                            layout->k,
                            .scales = {staged + words, 1, stride},
                            .zeros = {staged + words + blocks, 1, stride}};
    const pl_packed *packed = NULL;
    for (; part.column < layout->n; part.column += width) {
        part.n = pl_min(width, layout->n - part.column);
        for (int64_t j = 0; j < part.n; j++) {
            float *at = staged + j * stride;
            all->read(all->source, part.column + j,
                      (pl_coded_column){(uint8_t *)at, at + words, at + words + blocks});
        }
        packed = pl_pack(layout, NULL, &part, memory);
    }
    pl_free(staged);
    return packed;
}

static const void *pack_constants(pl_prepare *c, const pl_packing *packing) {
    const pl_coded_columns *all = packing->user;
    void *memory = pl_prepare_room(c, pl_packed_size(&all->layout));
    return pl_pack_columns(c->env, all, memory);
}

const pl_packed *pl_prepare_columns(pl_prepare *c, const char *format, int64_t bits,
                                    const pl_tensor *const *in, pl_coded_columns all) {
    return pl_prepare_packed(
        c, &(pl_packing){format,
                         {in[PL_CODED_CODES], in[PL_CODED_SCALES], in[PL_CODED_ZEROS]},
                         {bits, all.layout.k, all.layout.n, all.layout.block},
                         pack_constants,
                         &all});
}

/* The columns become the rows of three tensors. */
pl_coded_matrix pl_send_columns(pl_prepare *c, const pl_coded_columns *all) {
    const pl_packed_layout *l = &all->layout;
    pl_coded_matrix matrix = {l->n, l->k, l->block, pl_dtype_bits(l->kernel->b_type),
                              l->common_zero};
    int64_t blocks = pl_ceil_div(l->k, l->block), bytes = blocks * l->block * matrix.bits / 8;
    pl_tensor codes = {0}, scales = {0}, zeros = {0};
    if (!pl_tensor_create(c->env, PLAIT_UINT8, 2, (int64_t[]){l->n, bytes}, &codes) &&
        !pl_tensor_create(c->env, PLAIT_FLOAT32, 2, (int64_t[]){l->n, blocks}, &scales) &&
        !pl_tensor_create(c->env, PLAIT_FLOAT32, 2, scales.dims, &zeros)) {
        memset(codes.data, 0, pl_tensor_bytes(&codes));
        for (int64_t i = 0; i < l->n; i++)
            all->read(all->source, i,
                      (pl_coded_column){(uint8_t *)codes.data + i * bytes,
                                        (float *)scales.data + i * blocks,
                                        (float *)zeros.data + i * blocks});
        matrix.codes = pl_prepare_joined(c, &codes, 1);
        matrix.scales = pl_prepare_joined(c, &scales, 1);
        if (l->has_zeros) matrix.zeros = pl_prepare_joined(c, &zeros, 1);
    }
    pl_tensor_release(&codes);
    pl_tensor_release(&scales);
    pl_tensor_release(&zeros);
    return matrix;
}

/* Running */

plait_status pl_keep_coded_product(pl_prepare *c, pl_coded_product p) {
    p.epilogue = pl_epilogue_from_attrs(c->node);
    c->state = pl_arena_copy(c->env, c->arena, &p, 1, sizeof p);
    c->consumed = PL_CODED_STORED;
    return pl_status(c->env);
}

plait_status pl_multiply_coded(pl_run *c, const pl_coded_product *p) {
    const pl_tensor *a = c->in[PL_CODED_DATA], *y = c->out[0];
    if (c->queue) {
        pl_device_epilogue epilogue = pl_device_epilogue_of(c, PL_CODED_BIAS);
        pl_device_multiply_coded(c->queue, a, &p->on_device, is_transposed(c->node), &epilogue, y);
        return pl_status(c->env);
    }
    int64_t k = a->dims[a->rank - 1], n = y->dims[y->rank - 1];
    pl_gemm gemm = {pl_product(y->dims, 0, y->rank - 1),
                    n,
                    k,
                    .a = {a->data, k, 1},
                    .c = y->data,
                    .c_stride = n,
                    .epilogue = p->epilogue,
                    .weights = p->weights,
                    .transposes_weights = is_transposed(c->node),
                    .rounds_a = c->node->op->variant == PL_CODED_ROUNDED};
    PL_TRY(pl_bind_epilogue(c, PL_CODED_BIAS, &gemm.epilogue));
    PL_TRY(pl_give_gemm_scratch(c, &gemm));
    pl_gemm_run(c->kernels, c->threads, &gemm);
    return PLAIT_OK;
}
