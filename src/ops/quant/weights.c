/* Products of float data and compressed weights. Each has a private twin for its gradient, which
 * takes the same inputs, packs them in the same layout, and multiplies by their transpose. Each
 * also has a lowered form, NBitsLinear or CompressedLinear, with a whole epilogue in place of the
 * bias. RoundedNBitsLinear is NBitsLinear with its data rounded to int8. */
#include "base/convert.h"
#include "base/memory.h"
#include "device/product.h"
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"
#include "ops/core/vjp.h"
#include "ops/fused/epilogue.h"
#include "ops/linalg/product.h"
#include "ops/on_device/forms.h"
#include "ops/quant/nbits.h"
#include "ops/quant/operands.h"

#include <string.h>

enum { A, CODES, SCALES, ZEROS, GROUP_INDEX, BIAS };
enum { FORWARD, TRANSPOSED, WITH_EPILOGUE, ROUNDED }; /* The variants. */

/* How a pair of operators stores its weights; their `traits`. */
typedef struct weight_format {
    const char *gradient; /* The operator that multiplies by the transpose. */
    /* The weights as floats, from the node's codes and these parameters. */
    pl_edge *(*dequantize)(pl_builder *b, const pl_node *node, pl_edge *scales, pl_edge *zeros);
    bool is_n_by_k; /* Whether those are [N, K] rather than [K, N]. */
} weight_format;

static bool is_transposed(const pl_node *node) {
    return node->op->variant == TRANSPOSED;
}

/* The state of a node whose weights are constant. */
typedef struct prepared {
    const pl_packed *weights;
    pl_epilogue epilogue; /* Without its terms. */
    pl_coded_matrix on_device;
} prepared;

static plait_status multiply(pl_run *c, const prepared *p) {
    const pl_tensor *a = c->in[A], *y = c->out[0];
    if (c->queue) {
        pl_device_epilogue epilogue = pl_device_epilogue_of(c, BIAS);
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
                    .rounds_a = c->node->op->variant == ROUNDED};
    PL_TRY(pl_bind_epilogue(c, BIAS, &gemm.epilogue));
    PL_TRY(pl_give_gemm_scratch(c, &gemm));
    pl_gemm_run(c->kernels, c->threads, &gemm);
    return PLAIT_OK;
}

/* For weights of k by n. */
static void infer_result(pl_infer *c, pl_dim k, pl_dim n) {
    pl_dim inner = is_transposed(c->node) ? n : k, outer = is_transposed(c->node) ? k : n;
    if (!pl_infer_rank(c, A, 1, PLAIT_MAX_RANK)) return;
    pl_infer_equal(c, c->in[A]->dims[c->in[A]->rank - 1], inner, "the inner sizes");
    if (c->node->op->variant < WITH_EPILOGUE) pl_infer_shape_is(c, BIAS, 1, &outer);
    pl_infer_set(c, 0, c->in[A]->rank - 1, c->in[A]->dims);
    pl_infer_append(c, 0, outer);
}

/* Expansions and gradients */

static pl_edge *dequantized_product(pl_builder *b, const pl_node *node, pl_edge *scales,
                                    pl_edge *zeros) {
    const weight_format *format = node->op->traits;
    pl_edge *weights = format->dequantize(b, node, scales, zeros);
    if (format->is_n_by_k != is_transposed(node)) weights = pl_swap_last_axes(b, weights);
    return pl_matmul(b, pl_input(node, A), weights);
}

/* passes/recognise/compressed.c finds the product again in what this writes. */
static void expand_product(pl_builder *b, const pl_node *node, pl_edge **out) {
    out[0] = dequantized_product(b, node, pl_input(node, SCALES), pl_input(node, ZEROS));
    if (pl_input(node, BIAS)) out[0] = pl_add(b, out[0], pl_input(node, BIAS));
}

/* The gradients of the scales and zeros are those of the expansion. It reads copies of them, so
 * that a value that the node takes twice is not counted twice. */
static void pull_back_to_parameters(pl_vjp *c) {
    pl_builder *b = c->b;
    pl_edge *own[ZEROS + 1] = {0}, *wrt[2], *grads[2] = {0};
    int count = 0;
    for (int i = SCALES; i <= ZEROS; i++)
        own[i] = c->wanted[i] ? (wrt[count++] = pl_emit1(b, "Identity", c->in[i])) : c->in[i];
    if (count == 0) return;
    int first_node = b->graph->model->node_count;
    pl_edge *y = dequantized_product(b, c->node, own[SCALES], own[ZEROS]);
    if (pl_failed(b->env)) return;
    c->subgraphs->pull_back(b, first_node, PL_EDGES(y), c->out_grad, (pl_edges){wrt, count}, grads);
    for (int i = SCALES, next = 0; i <= ZEROS; i++)
        if (c->wanted[i]) c->in_grad[i] = grads[next++];
}

static void vjp_product(pl_vjp *c) {
    const weight_format *format = c->node->op->traits;
    if (c->wanted[A])
        c->in_grad[A] = pl_emit(c->b, format->gradient,
                                PL_EDGES(c->out_grad[0], c->in[CODES], c->in[SCALES], c->in[ZEROS]),
                                pl_attrs_of(c->node));
    if (c->wanted[BIAS]) c->in_grad[BIAS] = pl_unbroadcast(c->b, c->out_grad[0], c->in[BIAS]);
    pull_back_to_parameters(c);
}

/* Packing */

static pl_packed_layout layout_for(const pl_kernels *kernels, int bits, int64_t k, int64_t n,
                                   int64_t block) {
    plait_dtype codes = bits == 8 ? PLAIT_UINT8 : PLAIT_UINT4;
    return (pl_packed_layout){pl_gemm_kernel_for(kernels, PLAIT_FLOAT32, codes), k, n, block};
}

/* One column on its way to being packed: its codes from the low bits up, and a scale and a zero for
 * each block. */
typedef struct column {
    uint8_t *codes;
    float *scales, *zeros;
} column;

typedef void column_reader(const void *source, int64_t index, column to);

/* Reads and packs a panel's columns at a time. NULL on failure. */
static const pl_packed *pack_columns(pl_env *env, const pl_packed_layout *layout,
                                     column_reader *read, const void *source, void *memory) {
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
            read(source, part.column + j, (column){(uint8_t *)at, at + words, at + words + blocks});
        }
        packed = pl_pack(layout, NULL, &part, memory);
    }
    pl_free(staged);
    return packed;
}

/* The arguments of pack_columns() for constant weights. */
typedef struct columns {
    pl_packed_layout layout;
    column_reader *read;
    const void *source;
} columns;

static const void *pack_constants(pl_prepare *c, const pl_packing *packing) {
    const columns *all = packing->user;
    void *memory = pl_prepare_room(c, pl_packed_size(&all->layout));
    return pack_columns(c->env, &all->layout, all->read, all->source, memory);
}

/* Nothing here tells a product from its twin, so the two share one copy. */
static const pl_packed *pack_shared(pl_prepare *c, const char *format, int64_t bits,
                                    const pl_tensor *const *in, columns all) {
    return pl_prepare_packed(c, &(pl_packing){format,
                                              {in[CODES], in[SCALES], in[ZEROS]},
                                              {bits, all.layout.k, all.layout.n, all.layout.block},
                                              pack_constants,
                                              &all});
}

/* Reads all the columns into the rows of three tensors, and gives those to the device. */
static pl_coded_matrix send_columns(pl_prepare *c, const columns *all) {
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
                      (column){(uint8_t *)codes.data + i * bytes, (float *)scales.data + i * blocks,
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

static plait_status keep(pl_prepare *c, prepared p) {
    p.epilogue = pl_epilogue_from_attrs(c->node);
    c->state = pl_arena_copy(c->env, c->arena, &p, 1, sizeof p);
    c->consumed = PL_INPUT(CODES) | PL_INPUT(SCALES) | PL_INPUT(ZEROS);
    return pl_status(c->env);
}

static int field_of(const uint8_t *packed, int64_t index, int bits) {
    return packed[index * bits / 8] >> (index * bits % 8) & ((1 << bits) - 1);
}

static void set_field(uint8_t *packed, int64_t index, int bits, int code) {
    int shift = (int)(index * bits % 8);
    uint8_t *byte = &packed[index * bits / 8];
    *byte = (uint8_t)((shift ? *byte : 0) | (code & ((1 << bits) - 1)) << shift);
}

/* MatMulNBits: its weights are [N, blocks, bytes of a block]. Empty ones stand for zeros, whatever
 * their scales, so that a projection can be left out until an input overrides it. */

typedef struct nbits {
    int64_t k, n, block, blocks, bits;
    const pl_tensor *const *in; /* For packing: contiguous codes, scales and zeros that fit. */
} nbits;

/* False if the attributes are out of range. */
static bool read_nbits(const pl_node *node, nbits *out) {
    *out = (nbits){pl_attr_int(node, "K", 0), pl_attr_int(node, "N", 0),
                   pl_attr_int(node, "block_size", 0), 0, pl_attr_int(node, "bits", 4)};
    if (out->k < 1 || out->k > 1 << 28 || out->n < 1 || out->n > 1 << 28 || out->block < 8 ||
        out->block > 1 << 28 || out->block % 8 != 0 ||
        (out->bits != 2 && out->bits != 4 && out->bits != 8))
        return false;
    out->blocks = pl_ceil_div(out->k, out->block);
    return true;
}

/* The elements that an input needs for each column. */
static int64_t per_column(const nbits *f, int input, plait_dtype dtype) {
    if (input == CODES) return f->blocks * f->block * f->bits / 8;
    return input == ZEROS && dtype == PLAIT_UINT8 ? pl_ceil_div(f->blocks * f->bits, 8) : f->blocks;
}

static void infer_nbits(pl_infer *c) {
    nbits f;
    if (c->in[GROUP_INDEX] || pl_attr_int(c->node, "weight_prepacked", 0))
        pl_fail(c->env, PLAIT_UNSUPPORTED, "%s is not supported",
                c->in[GROUP_INDEX] ? "g_idx" : "weight_prepacked");
    if (!pl_infer_check(
            c, read_nbits(c->node, &f),
            "K and N must be positive, block_size a multiple of 8, and bits 2, 4 or 8") ||
        !pl_infer_check(c, c->in[CODES]->dtype == PLAIT_UINT8, "the weights must be uint8"))
        return;
    bool has_weights = pl_type_count(c->in[CODES]) > 0;
    for (int i = CODES; has_weights && i <= ZEROS; i++)
        if (c->in[i])
            pl_infer_equal(c, pl_dim_product(c->algebra, c->in[i]->dims, 0, c->in[i]->rank),
                           pl_dim_of(f.n * per_column(&f, i, c->in[i]->dtype)),
                           "an input's element count and its attributes");
    infer_result(c, pl_dim_of(f.k), pl_dim_of(f.n));
}

/* Whether a 16-bit type holds contiguous parameters, which may be absent. Both hold any code. */
static bool holds(const pl_gemm_kernel *kernel, const pl_tensor *x) {
    if (!x || x->dtype == PLAIT_UINT8 || x->dtype == kernel->b_type) return true;
    return x->dtype == PLAIT_FLOAT32 && kernel->holds(x->data, pl_tensor_count(x));
}

/* The scales of a model that was trained in 16 bits are often exact in as many, and as float32 they
 * would be a fifth of all that a decoder's step reads. */
static plait_dtype narrow_type_for(const pl_kernels *kernels, const nbits *f) {
    static const plait_dtype types[] = {PLAIT_BFLOAT16, PLAIT_FLOAT16};
    for (int i = 0; i < PL_COUNT(types); i++) {
        const pl_gemm_kernel *kernel = pl_gemm_kernel_for(kernels, PLAIT_FLOAT32, types[i]);
        if (kernel && holds(kernel, f->in[SCALES]) && holds(kernel, f->in[ZEROS])) return types[i];
    }
    return 0;
}

/* Codes of 2 bits are held as 4. */
static pl_packed_layout nbits_layout(const pl_kernels *kernels, const nbits *f) {
    pl_packed_layout layout = layout_for(kernels, (int)pl_max(f->bits, 4), f->k, f->n, f->block);
    layout.has_zeros = f->in[ZEROS] != NULL;
    layout.common_zero = (float)(1 << (f->bits - 1));
    layout.narrow_parameters = narrow_type_for(kernels, f);
    return layout;
}

static const void *column_of(const nbits *f, int input, int64_t index) {
    return pl_element_at(f->in[input], index * per_column(f, input, f->in[input]->dtype));
}

static void read_nbits_column(const void *source, int64_t index, column to) {
    const nbits *f = source;
    const uint8_t *codes = column_of(f, CODES, index);
    if (f->bits != 2) memcpy(to.codes, codes, (size_t)per_column(f, CODES, PLAIT_UINT8));
    for (int64_t i = 0; f->bits == 2 && i < f->blocks * f->block; i++)
        set_field(to.codes, i, 4, field_of(codes, i, 2));
    pl_convert(to.scales, PLAIT_FLOAT32, column_of(f, SCALES, index), f->in[SCALES]->dtype,
               f->blocks);
    if (!f->in[ZEROS]) return;
    const uint8_t *zeros = column_of(f, ZEROS, index);
    if (f->in[ZEROS]->dtype != PLAIT_UINT8)
        pl_convert(to.zeros, PLAIT_FLOAT32, zeros, f->in[ZEROS]->dtype, f->blocks);
    else
        for (int64_t i = 0; i < f->blocks; i++)
            to.zeros[i] = (float)field_of(zeros, i, (int)f->bits);
}

/* False unless the weights are constants that fit the attributes. */
static bool find_constant_nbits(const pl_node *node, nbits *out, const pl_tensor **out_in) {
    if (!read_nbits(node, out)) return false;
    out->in = out_in;
    for (int i = CODES; i <= ZEROS; i++) {
        const pl_tensor *given = out_in[i] = pl_constant(pl_input(node, i));
        bool fits = given && pl_tensor_is_contiguous(given) &&
                    pl_tensor_count(given) == out->n * per_column(out, i, given->dtype);
        if (!fits && (i != ZEROS || pl_input(node, i))) return false;
    }
    return true;
}

static bool has_constant_nbits(const pl_node *node, const pl_device *device) {
    return find_constant_nbits(node, &(nbits){0}, (const pl_tensor * [ZEROS + 1]){0});
}

static plait_status prepare_nbits(pl_prepare *c) {
    nbits f;
    const pl_tensor *in[ZEROS + 1] = {0};
    if (!find_constant_nbits(c->node, &f, in)) return PLAIT_OK;
    if (!c->queue) return keep(c, (prepared){pl_prepare_nbits(c, in)});
    columns all = {nbits_layout(c->kernels, &f), read_nbits_column, &f};
    return keep(c, (prepared){.on_device = send_columns(c, &all)});
}

const pl_packed *pl_prepare_nbits(pl_prepare *c, const pl_tensor *const *in) {
    nbits f;
    if (!read_nbits(c->node, &f)) return NULL;
    f.in = in;
    /* The shapes make no difference, and a tied embedding has its own. */
    pl_tensor flat[ZEROS + 1];
    const pl_tensor *key[ZEROS + 1] = {0};
    for (int i = CODES; i <= ZEROS && in[i]; i++) {
        flat[i] = (pl_tensor){
            in[i]->dtype,  1, in[i]->data, in[i]->buffer, .dims = {pl_tensor_count(in[i])},
            .strides = {1}};
        key[i] = &flat[i];
    }
    return pack_shared(c, "MatMulNBits", f.bits, key,
                       (columns){nbits_layout(c->kernels, &f), read_nbits_column, &f});
}

const pl_packed *pl_pack_nbits(pl_run *c, const pl_tensor *const *in) {
    nbits f;
    if (!read_nbits(c->node, &f)) return NULL;
    f.in = in;
    pl_packed_layout layout = nbits_layout(c->kernels, &f);
    void *memory = pl_run_scratch(c, pl_packed_size(&layout), 1);
    return pack_columns(c->env, &layout, read_nbits_column, &f, memory);
}

static plait_status give_bias_alone(pl_run *c) {
    const pl_tensor *y = c->out[0];
    pl_tensor bias = c->in[BIAS] ? *c->in[BIAS] : (pl_tensor){PLAIT_FLOAT32, 0, &(float){0}};
    pl_tensor rows = pl_tensor_broadcast(&bias, y->rank, y->dims);
    pl_tensor_copy(y, &rows);
    return PLAIT_OK;
}

static plait_status run_nbits(pl_run *c) {
    if (pl_tensor_count(c->in[CODES]) == 0) return give_bias_alone(c);
    if (c->state) return multiply(c, c->state);
    prepared now = {pl_pack_nbits(c, c->in), pl_epilogue_from_attrs(c->node)};
    return now.weights ? multiply(c, &now) : pl_status(c->env);
}

/* An input as [N, its elements for each column], and all zeros if the weights turn out empty. */
static pl_edge *by_column(pl_builder *b, const pl_node *node, const nbits *f, int input,
                          pl_edge *x) {
    pl_edge *codes = pl_input(node, CODES);
    if (!x) return NULL;
    int64_t width = per_column(f, input, x->type.dtype);
    if (pl_type_count(&codes->type) <= 0) {
        pl_edge *none = pl_emit_ints(b, PL_INTS(0)), *all = pl_emit_ints(b, PL_INTS(f->n * width));
        pl_edge *is_empty = pl_emit2(b, "Equal", pl_emit1(b, "Size", codes), none);
        pl_edge *end = pl_where(b, is_empty, none, pl_emit_ints(b, PL_INTS(INT64_MAX)));
        pl_edge *kept = pl_slice_between(b, pl_reshape_to(b, x, PL_INTS(-1)), 0, none, end);
        pl_edge *zeros =
            pl_emit2(b, "Expand", pl_scalar_like(b, x, 0), pl_where(b, is_empty, all, none));
        x = pl_concat(b, PL_EDGES(kept, zeros), 0);
    }
    return pl_reshape_to(b, x, PL_INTS(f->n, width));
}

static pl_edge *dequantize_nbits(pl_builder *b, const pl_node *node, pl_edge *scales,
                                 pl_edge *zeros) {
    nbits f;
    if (!read_nbits(node, &f))
        return pl_emit_fail(b, PLAIT_INVALID_MODEL, "K, N, block_size or bits is out of range");
    scales = pl_unsqueeze(b, by_column(b, node, &f, SCALES, scales), PL_INTS(2));
    zeros = by_column(b, node, &f, ZEROS, zeros);
    if (zeros && zeros->type.dtype == PLAIT_UINT8)
        zeros = pl_unpack_codes(b, zeros, f.bits, pl_emit_ints(b, PL_INTS(f.blocks)));
    zeros = zeros ? pl_cast_like(b, pl_reshape_like(b, zeros, scales), scales)
                  : pl_scalar_like(b, scales, 1 << (f.bits - 1));
    pl_edge *codes = by_column(b, node, &f, CODES, pl_input(node, CODES));
    codes = pl_unpack_codes(b, pl_reshape_to(b, codes, PL_INTS(f.n, f.blocks, -1)), f.bits, NULL);
    pl_edge *weights = pl_mul(b, pl_sub(b, pl_cast_like(b, codes, scales), zeros), scales);
    return pl_slice(b, pl_reshape_to(b, weights, PL_INTS(f.n, -1)), 1, 0, f.k);
}

/* CompressedMatMul: A times constant [K, N] weights, plus a bias. The weights are
 * integers of 4 or 8 bits with constant scales and optional zeros that broadcast to [blocks, N]. */

static void infer_compressed(pl_infer *c) {
    infer_result(c, c->in[CODES]->dims[0], c->in[CODES]->dims[1]);
}

typedef struct dequantizing {
    const pl_tensor *codes, *scales, *zeros;
    int64_t blocks;
    int bits, offset; /* Adding the offset makes signed codes and zeros unsigned. */
} dequantizing;

static void read_parameters(const dequantizing *d, const pl_tensor *tensor, int64_t index,
                            float *to, int offset) {
    int64_t n = d->codes->dims[1];
    pl_tensor all = pl_tensor_broadcast(tensor, 2, (int64_t[]){d->blocks, n});
    for (int64_t i = 0; i < d->blocks; i++)
        to[i] = (float)offset + (float)pl_tensor_float(&all, i * n + index);
}

static void read_compressed_column(const void *source, int64_t index, column to) {
    const dequantizing *d = source;
    const uint8_t *codes = (const uint8_t *)d->codes->data + index * d->codes->strides[1];
    for (int64_t i = 0, k = d->codes->dims[0], step = d->codes->strides[0]; i < k; i++)
        set_field(to.codes, i, d->bits, codes[i * step] ^ d->offset);
    read_parameters(d, d->scales, index, to.scales, 0);
    if (d->zeros) read_parameters(d, d->zeros, index, to.zeros, d->offset);
}

static plait_status prepare_compressed(pl_prepare *c) {
    dequantizing d = {pl_constant(pl_input(c->node, CODES)), pl_constant(pl_input(c->node, SCALES)),
                      pl_constant(pl_input(c->node, ZEROS))};
    if (!d.codes || !d.scales || (!d.zeros && pl_input(c->node, ZEROS)))
        return pl_fail(c->env, PLAIT_UNSUPPORTED, "its weights are not constant");
    int64_t k = d.codes->dims[0], block = pl_attr_int(c->node, "block_size", 0);
    if (block == 0) block = pl_round_up(k, 8);
    d.blocks = pl_ceil_div(k, block);
    d.bits = pl_dtype_bits(d.codes->dtype);
    d.offset = pl_dtype_in(d.codes->dtype, PL_SIGNED) ? 1 << (d.bits - 1) : 0;
    pl_packed_layout layout = layout_for(c->kernels, d.bits, k, d.codes->dims[1], block);
    layout.has_zeros = d.zeros != NULL;
    layout.common_zero = (float)d.offset;
    const pl_tensor *in[] = {[CODES] = d.codes, d.scales, d.zeros};
    columns all = {layout, read_compressed_column, &d};
    if (c->queue) return keep(c, (prepared){.on_device = send_columns(c, &all)});
    return keep(c, (prepared){pack_shared(c, "CompressedMatMul", d.bits, in, all)});
}

static plait_status run_compressed(pl_run *c) {
    return multiply(c, c->state);
}

static pl_edge *dequantize_compressed(pl_builder *b, const pl_node *node, pl_edge *scales,
                                      pl_edge *zeros) {
    int64_t block = pl_attr_int(node, "block_size", 0);
    pl_edge *weights =
        pl_emit(b, "DequantizeLinear", PL_EDGES(pl_input(node, CODES), scales, zeros),
                PL_ATTRS(pl_int_attr("axis", block == 0), pl_int_attr("block_size", block)));
    return pl_cast_like(b, weights, pl_input(node, A));
}

static const weight_format nbits_format = {PL_FUSED_DOMAIN ":MatMulNBitsTransposed",
                                           dequantize_nbits, true};
static const weight_format compressed_format = {PL_FUSED_DOMAIN ":CompressedMatMulTransposed",
                                                dequantize_compressed, false};

/* The codes are read only while a node is prepared, so their types do not matter to a device. */
enum { STORED = PL_INPUT(CODES) | PL_INPUT(SCALES) | PL_INPUT(ZEROS) };
static const pl_device_form nbits_on_device = {STORED, PL_F32, has_constant_nbits};
static const pl_device_form compressed_on_device = {STORED, PL_F32};

#define NBITS                                                                                      \
    .infer = infer_nbits, .prepare = prepare_nbits, .run = run_nbits, .device = &nbits_on_device,  \
    .computes_in = PL_F32, .flops = pl_product_flops, .traits = &nbits_format
#define COMPRESSED                                                                                 \
    .infer = infer_compressed, .prepare = prepare_compressed, .run = run_compressed,               \
    .device = &compressed_on_device, .computes_in = PL_F32, .flops = pl_product_flops,             \
    .traits = &compressed_format
#define EXPANDS .expand = expand_product, .axes = &pl_axes_per_row

const pl_op pl_quant_weights_ops[] = {
    {"MatMulNBits", PL_MICROSOFT_DOMAIN, NBITS, EXPANDS, .vjp = vjp_product,
     .with_epilogue = &(const pl_epilogue_form){PL_FUSED_DOMAIN ":NBitsLinear", BIAS, true}},
    {"MatMulNBitsTransposed", PL_FUSED_DOMAIN, NBITS, EXPANDS, .variant = TRANSPOSED},
    {"NBitsLinear", PL_FUSED_DOMAIN, NBITS, .variant = WITH_EPILOGUE},
    {"RoundedNBitsLinear", PL_FUSED_DOMAIN, NBITS, .variant = ROUNDED},
    {"CompressedMatMul", PL_FUSED_DOMAIN, COMPRESSED, EXPANDS, .vjp = vjp_product,
     .with_epilogue = &(const pl_epilogue_form){PL_FUSED_DOMAIN ":CompressedLinear", BIAS}},
    {"CompressedMatMulTransposed", PL_FUSED_DOMAIN, COMPRESSED, EXPANDS, .variant = TRANSPOSED},
    {"CompressedLinear", PL_FUSED_DOMAIN, COMPRESSED, .variant = WITH_EPILOGUE},
    {0},
};
