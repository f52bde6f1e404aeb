/* Matrix products of 8-bit integers. Int8Linear is MatMulIntegerToFloat with a whole epilogue in
 * place of its bias. */
#include "ops/core/axes.h"
#include "ops/core/formula.h"
#include "ops/fused/epilogue.h"
#include "ops/linalg/product.h"
#include "ops/quant/operands.h"

enum { BIASED, WITH_EPILOGUE }; /* The variants. */

static bool is_transposed(const pl_node *node, const char *attribute) {
    return pl_attr_int(node, attribute, 0) != 0;
}

/* Shapes */

/* A scale or zero point is single, or has one entry for each row of A or column of B. Stacks of
 * matrices may have a stack of them. `own` is the axis that it follows, counted from the end. */
static void require_parameter(pl_infer *c, int input, const pl_type *matrix, int own) {
    if (!c->in[input] || pl_type_count(c->in[input]) == 1) return;
    if (matrix->rank < 2) {
        pl_infer_scalar(c, input);
    } else if (c->in[input]->rank == 1) {
        pl_infer_shape_is(c, input, 1, &matrix->dims[matrix->rank - own]);
    } else {
        pl_type stacked = *matrix;
        stacked.dims[matrix->rank - (3 - own)] = pl_dim_of(1);
        pl_infer_shape_is(c, input, stacked.rank, stacked.dims);
    }
}

static pl_type oriented(pl_infer *c, int input, const char *attribute) {
    pl_type type = *c->in[input];
    if (is_transposed(c->node, attribute) && pl_infer_rank(c, input, 2, 2)) {
        type.dims[0] = c->in[input]->dims[1];
        type.dims[1] = c->in[input]->dims[0];
    }
    return type;
}

static void infer_matmul(pl_infer *c) {
    const pl_int8_operands *at = c->node->op->traits;
    pl_type a = oriented(c, 0, "transA"), b = oriented(c, at->b, "transB");
    pl_infer plain = *c;
    plain.in = (const pl_type *[]){&a, &b};
    plain.in_count = 2;
    pl_infer_product(&plain);
    pl_infer_int8_types(c);
    if (pl_failed(c->env)) return;
    require_parameter(c, at->a_scale, &a, 2);
    require_parameter(c, at->a_zero, &a, 2);
    require_parameter(c, at->b_scale, &b, 1);
    require_parameter(c, at->b_zero, &b, 1);
    pl_dim columns = b.rank > 1 ? b.dims[b.rank - 1] : pl_dim_of(1);
    if (c->node->op->variant == BIASED) pl_infer_shape_is(c, at->float_bias, 1, &columns);
    pl_infer_broadcasts_to(c, at->integer_bias, c->out[0].rank, c->out[0].dims);
}

/* Running */

static pl_tensor as_matrices(const pl_run *c, int input, const char *attribute) {
    pl_tensor x = *c->in[input];
    if (x.rank >= 2) return is_transposed(c->node, attribute) ? pl_transposed(&x) : x;
    x = pl_tensor_broadcast(&x, 2, (int64_t[]){1, x.dims[0]});
    return input == 0 ? x : pl_transposed(&x);
}

static pl_packed_layout layout_of(const pl_kernels *kernels, int64_t k, int64_t n) {
    return (pl_packed_layout){pl_gemm_kernel_for(kernels, PLAIT_UINT8, PLAIT_INT8), k, n};
}

static const void *pack_constant(pl_prepare *c, const pl_packing *packing) {
    const pl_tensor *b = packing->weights[0];
    pl_packed_layout layout = layout_of(c->kernels, b->dims[0], b->dims[1]);
    void *memory = pl_prepare_room(c, pl_packed_size(&layout));
    return memory ? pl_pack_int8(&layout, c->threads, pl_matrix_of(b), b->dtype, memory) : NULL;
}

static plait_status prepare_matmul(pl_prepare *c) {
    const pl_int8_operands *at = c->node->op->traits;
    const pl_tensor *constant = pl_constant(pl_input(c->node, at->b));
    if (!constant || constant->rank != 2 || !pl_is_8_bit(constant->dtype)) return PLAIT_OK;
    pl_tensor b = is_transposed(c->node, "transB") ? pl_transposed(constant) : *constant;
    c->state = pl_prepare_packed(c, &(pl_packing){"int8 GEMM", {&b}, .pack = pack_constant});
    c->consumed = PL_INPUT(at->b);
    return pl_status(c->env);
}

/* The number in `stack` of the matrix that is broadcast to number `index` of the result's. */
static int64_t matrix_number(const pl_tensor *stack, const pl_tensor *other, int64_t index) {
    int64_t number = 0, weight = 1;
    for (int back = 3; back <= stack->rank; back++) {
        int64_t size = stack->dims[stack->rank - back];
        int64_t joint = pl_max(size, back <= other->rank ? other->dims[other->rank - back] : 1);
        number += index % joint % size * weight;
        index /= joint;
        weight *= size;
    }
    return number;
}

static int64_t largest_count(const pl_run *c, int first, int second) {
    return pl_max(c->in[first] ? pl_tensor_count(c->in[first]) : 1,
                  c->in[second] ? pl_tensor_count(c->in[second]) : 1);
}

static bool has_bias_by_row(const pl_run *c) {
    const pl_tensor *bias = c->in[((const pl_int8_operands *)c->node->op->traits)->integer_bias];
    return bias && bias->rank == 2 && bias->dims[0] > 1;
}

/* The products of two stacks of matrices, each of `rows` rows. */
typedef struct stack {
    const pl_run *run;
    pl_tensor a, b;
    int64_t rows;
    pl_gemm gemm; /* Of the first matrices. Its m is 1 if the rows' parameters differ. */
    pl_packed_layout layout;
    pl_threads *threads;              /* For each product. */
    char *packed;                     /* Room for B, unless that is prepared. */
    size_t packed_size, scratch_size; /* For each worker. */
} stack;

static void multiply_matrices(const stack *s, int64_t index, int worker) {
    const pl_run *c = s->run;
    const pl_int8_operands *at = c->node->op->traits;
    pl_gemm gemm = s->gemm;
    int64_t k = gemm.k, n = gemm.n, number = matrix_number(&s->b, &s->a, index);
    int64_t first = matrix_number(&s->a, &s->b, index) * s->rows;
    pl_matrix b = pl_matrix_of(&s->b);
    if (number > 0 && k > 0) b.data = pl_tensor_at(&s->b, number * k * n);
    if (!c->state)
        gemm.weights = pl_pack_int8(&s->layout, s->threads, b, s->b.dtype,
                                    s->packed + worker * s->packed_size);
    gemm.scratch = (char *)gemm.scratch + worker * s->scratch_size;
    pl_epilogue_advance(&gemm.epilogue, index * s->rows, 0);
    for (int64_t row = 0; row < s->rows; row += gemm.m) {
        pl_int8_scaling scaling = pl_scaling_of(
            c, (pl_int8_part){(first + row) % largest_count(c, at->a_scale, at->a_zero), number * n,
                              has_bias_by_row(c) ? row * c->in[at->integer_bias]->dims[1] : 0});
        gemm.int8_scaling = &scaling;
        if (k > 0) gemm.a.data = pl_element_at(&s->a, (first + row) * k);
        gemm.c = pl_element_at(c->out[0], (index * s->rows + row) * n);
        pl_gemm_run(c->kernels, s->threads, &gemm);
        pl_epilogue_advance(&gemm.epilogue, gemm.m, 0);
    }
}

static void multiply_range(void *user, int64_t begin, int64_t end, int worker) {
    const stack *s = user;
    for (; begin < end; begin++)
        multiply_matrices(s, begin, worker);
}

/* Threads take whole products if there are enough, and otherwise share each. */
static plait_status multiply_stack(pl_run *c, stack *s, int64_t count) {
    int workers = count >= pl_threads_count(c->threads) ? pl_threads_count(c->threads) : 1;
    s->threads = workers == 1 ? c->threads : NULL;
    s->layout = layout_of(c->kernels, s->gemm.k, s->gemm.n);
    s->packed_size = c->state ? 0 : pl_aligned(pl_packed_size(&s->layout));
    s->packed = pl_run_scratch(c, (size_t)workers, s->packed_size);
    if (!s->packed) return pl_status(c->env);
    /* Packing no columns is enough to tell the GEMM their layout. */
    s->gemm.weights =
        c->state ? c->state : pl_pack(&s->layout, NULL, &(pl_weights_part){0}, s->packed);
    s->scratch_size = pl_aligned(pl_gemm_scratch_size(c->kernels, s->threads, &s->gemm));
    s->gemm.scratch = pl_run_scratch(c, (size_t)workers, s->scratch_size);
    if (!s->gemm.scratch) return pl_status(c->env);
    double cycles = (double)(s->rows + 16) * (double)(s->gemm.k + 16) * (double)s->gemm.n /
                    s->layout.kernel->speed;
    pl_parallel(workers == 1 ? NULL : c->threads, count, cycles, multiply_range, s);
    return PLAIT_OK;
}

static plait_status run_matmul(pl_run *c) {
    const pl_int8_operands *at = c->node->op->traits;
    stack s = {c, as_matrices(c, 0, "transA"), as_matrices(c, at->b, "transB")};
    int64_t k = s.b.dims[s.b.rank - 2], n = s.b.dims[s.b.rank - 1];
    int64_t all_rows = pl_tensor_count(c->out[0]) / n;
    s.rows = s.b.rank == 2 ? all_rows : s.a.dims[s.a.rank - 2];
    PL_TRY(pl_run_make_contiguous(c, &s.a)); /* The rows of all its matrices are then one matrix. */
    bool by_row = largest_count(c, at->a_scale, at->a_zero) > 1 || has_bias_by_row(c);
    s.gemm = (pl_gemm){by_row ? 1 : s.rows,
                       n,
                       k,
                       .a = {s.a.data, k, 1},
                       .c_stride = n,
                       .epilogue = pl_epilogue_from_attrs(c->node),
                       .dtype = s.a.dtype};
    if (at->float_bias != PL_ABSENT_INPUT)
        PL_TRY(pl_bind_epilogue(c, at->float_bias, &s.gemm.epilogue));
    return multiply_stack(c, &s, all_rows / s.rows);
}

/* ONNX Runtime's operators, in standard ones */

static void expand_to_float(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *sums = pl_emit(
        b, "MatMulInteger",
        PL_EDGES(pl_input(node, 0), pl_input(node, 1), pl_input(node, 4), pl_input(node, 5)),
        PL_NO_ATTRS);
    pl_edge *scale = pl_cast(b, pl_input(node, 2), PLAIT_FLOAT32);
    scale = pl_mul(b, scale, pl_cast(b, pl_input(node, 3), PLAIT_FLOAT32));
    out[0] = pl_cast_like(b, pl_mul(b, pl_cast(b, sums, PLAIT_FLOAT32), scale), pl_input(node, 2));
    if (pl_input(node, 6)) out[0] = pl_add(b, out[0], pl_input(node, 6));
}

static void expand_gemm(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *w = pl_input(node, 3);
    if (is_transposed(node, "transA")) x = pl_swap_last_axes(b, x);
    if (is_transposed(node, "transB")) w = pl_swap_last_axes(b, w);
    pl_edge *sums = pl_emit(b, "MatMulInteger",
                            PL_EDGES(x, w, pl_input(node, 2), pl_input(node, 5)), PL_NO_ATTRS);
    if (pl_input(node, 6)) sums = pl_add(b, sums, pl_input(node, 6));
    pl_edge *scale = pl_scale(b, pl_mul(b, pl_input(node, 1), pl_input(node, 4)),
                              pl_attr_float(node, "alpha", 1));
    out[0] = pl_mul(b, pl_cast(b, sums, PLAIT_FLOAT32), scale);
    pl_edge *zero = pl_input(node, 8) ? pl_input(node, 8) : pl_scalar_like(b, x, 0);
    if (pl_input(node, 7)) out[0] = pl_emit3(b, "QuantizeLinear", out[0], pl_input(node, 7), zero);
}

enum { NONE = PL_ABSENT_INPUT };

/* The columns: a_scale, a_zero, b, b_scale, b_zero, integer_bias, float_bias, y_scale, y_zero. */
static const pl_int8_operands to_integers = {NONE, 2, 1, NONE, 3, NONE, NONE, NONE, NONE};
static const pl_int8_operands to_floats = {2, 4, 1, 3, 5, NONE, 6, NONE, NONE};
static const pl_int8_operands to_quantized = {1, 2, 3, 4, 5, NONE, NONE, 6, 7};
static const pl_int8_operands with_bias = {1, 2, 3, 4, 5, 6, NONE, 7, 8};

#define INT8_PRODUCT(b)                                                                            \
    .infer = infer_matmul, .prepare = prepare_matmul, .run = run_matmul, .computes_in = PL_F32,    \
    .any_layout = PL_INPUT(0) | PL_INPUT(b), .no_gradient = PL_ROUNDS

const pl_op pl_quant_matmul_ops[] = {
    {"MatMulInteger", INT8_PRODUCT(1), .traits = &to_integers, .flops = pl_product_flops,
     .axes = PL_AXES(pl_track_matmul, PL_INPUT(0) | PL_INPUT(1), PL_ALL_INPUTS)},
    {"QLinearMatMul", INT8_PRODUCT(3), .traits = &to_quantized,
     .axes = PL_AXES(pl_track_matmul, PL_INPUT(0) | PL_INPUT(3), PL_ALL_INPUTS)},
    {"MatMulIntegerToFloat", PL_MICROSOFT_DOMAIN, .expand = expand_to_float,
     .with_epilogue = &(const pl_epilogue_form){PL_FUSED_DOMAIN ":Int8Linear", 6}, INT8_PRODUCT(1),
     .traits = &to_floats, .flops = pl_product_flops,
     .axes = PL_AXES(pl_track_matmul, PL_INPUT(0) | PL_INPUT(1), PL_ALL_INPUTS)},
    {"Int8Linear", PL_FUSED_DOMAIN, INT8_PRODUCT(1), .traits = &to_floats, .variant = WITH_EPILOGUE,
     .flops = pl_product_flops},
    {"QGemm", PL_MICROSOFT_DOMAIN, .expand = expand_gemm, INT8_PRODUCT(3), .traits = &with_bias,
     .axes = PL_AXES(pl_track_gemm, PL_INPUT(0) | PL_INPUT(3) | PL_INPUT(6), PL_INPUT(6))},
    {0},
};
