/* Running the private operators. A step is one product by R, which is packed once for the run, and
 * a kernel for each sample's cells. The states, or their gradients, live in their outputs. */
#include "kernels/gemm.h"
#include "kernels/recurrent.h"
#include "ops/recurrent/steps.h"

#include <string.h>

typedef struct walk {
    const pl_run *run;
    pl_cell_kind kind;
    bool reverse;
    int64_t steps, batch, size, width; /* The width is that of all gates together. */
    int64_t time;
    pl_gemm product;
    float *from_state; /* A GRU's product, on the way forward. */
} walk;

/* Copies an input to an output, unless that is absent or the same. */
static void carry_over(const pl_tensor *to, const pl_tensor *from) {
    if (to && to->data != from->data && pl_tensor_count(to) > 0)
        memcpy(to->data, from->data, pl_tensor_bytes(to));
}

/* The product is by R on the way back, and by its transpose on the way forward. */
static plait_status begin_walk(pl_run *c, bool back, walk *out_walk) {
    const pl_tensor *x = c->in[PL_STEPS_X], *r = c->in[PL_STEPS_R];
    int64_t size = r->dims[1], width = r->dims[0];
    bool reverse = strcmp(pl_attr_string(c->node, "direction", ""), "reverse") == 0;
    *out_walk = (walk){
        c,    (pl_cell_kind)c->node->op->variant, reverse != back, x->dims[0], x->dims[1], size,
        width};
    pl_gemm g = {x->dims[1], back ? size : width, back ? width : size};
    float *packed =
        pl_run_scratch(c, (size_t)pl_gemm_packed_count(c->kernels, g.k, g.n), sizeof(float));
    if (!packed) return pl_status(c->env);
    pl_gemm_pack(c->kernels, c->threads, (pl_matrix){r->data, back ? size : 1, back ? 1 : size},
                 g.k, g.n, packed);
    g.packed_b = packed;
    g.c_stride = g.n;
    out_walk->product = g;
    return PLAIT_OK;
}

/* to = from @ the matrix + bias, or to += that. The matrix is read backwards every other step. */
static void multiply(const walk *w, const float *from, float *to, bool adds) {
    pl_gemm g = w->product;
    g.a = (pl_matrix){from, g.k, 1};
    g.c = to;
    g.backwards = w->time % 2;
    if (adds) g.epilogue.residual = (pl_rows){to, g.n};
    pl_gemm_run(w->run->kernels, w->run->threads, &g);
}

/* One sample's row of a state, or of a sequence at the present step; NULL if that is absent. */
static float *row_of(const walk *w, const pl_tensor *tensor, int64_t sample) {
    if (!tensor) return NULL;
    int64_t row = tensor->rank == 3 ? w->time * w->batch + sample : sample;
    return (float *)tensor->data + row * tensor->dims[tensor->rank - 1];
}

static bool is_live(const walk *w, int64_t sample) {
    const pl_tensor *live = w->run->in[PL_STEPS_LIVE];
    return !live || ((const uint8_t *)live->data)[w->time * w->batch + sample];
}

static void clear(float *row, int64_t count) {
    if (row) memset(row, 0, (size_t)count * sizeof(float));
}

static void each_sample(walk *w, pl_range_function *work) {
    pl_parallel(w->run->threads, w->batch, 24.0 * (double)w->width / w->run->kernels->lanes, work,
                w);
}

static void advance_samples(void *user, int64_t begin, int64_t end, int worker) {
    const walk *w = user;
    pl_tensor *const *out = w->run->out;
    const struct pl_recurrent_kernels *kernels = w->run->kernels->recurrent;
    size_t bytes = (size_t)w->size * sizeof(float);
    for (int64_t i = begin; i < end; i++) {
        pl_cells cells = {w->size, row_of(w, out[PL_STEPS_GATES], i),
                          row_of(w, out[PL_STEPS_LAST_H], i), row_of(w, out[PL_STEPS_LAST_C], i)};
        float *kept = row_of(w, out[PL_STEPS_KEPT], i), *y = row_of(w, out[PL_STEPS_Y], i);
        const float *from_state = w->from_state ? w->from_state + i * w->width : NULL;
        memcpy(row_of(w, out[PL_STEPS_BEFORE], i), cells.hidden, bytes);
        if (kept) memcpy(kept, from_state ? from_state + PL_GATE_NEW * w->size : cells.cell, bytes);
        if (!is_live(w, i)) {
            clear(y, w->size);
            continue;
        }
        if (w->kind == PL_GRU)
            kernels->record_gru(&cells, from_state);
        else
            (w->kind == PL_LSTM ? kernels->record_lstm : kernels->record_rnn)(&cells);
        memcpy(y, cells.hidden, bytes);
    }
}

plait_status pl_run_steps(pl_run *c) {
    walk w;
    PL_TRY(begin_walk(c, false, &w));
    if (w.kind == PL_GRU)
        w.from_state = pl_run_scratch(c, (size_t)w.batch, w.width * sizeof(float));
    if (c->in[PL_STEPS_BIAS]) w.product.epilogue.bias = c->in[PL_STEPS_BIAS]->data;
    PL_TRY(pl_status(c->env));
    carry_over(c->out[PL_STEPS_GATES], c->in[PL_STEPS_X]);
    carry_over(c->out[PL_STEPS_LAST_H], c->in[PL_STEPS_H]);
    carry_over(c->out[PL_STEPS_LAST_C], c->in[PL_STEPS_C]);
    for (int64_t step = 0; step < w.steps; step++) {
        PL_TRY(pl_poll(c->env));
        w.time = w.reverse ? w.steps - 1 - step : step;
        multiply(&w, c->out[PL_STEPS_LAST_H]->data,
                 w.from_state ? w.from_state : row_of(&w, c->out[PL_STEPS_GATES], 0),
                 !w.from_state);
        each_sample(&w, advance_samples);
    }
    return PLAIT_OK;
}

static const pl_tensor *gradient_of_product(const walk *w) {
    return w->run->out[w->kind == PL_GRU ? PL_STEPS_DPRODUCT : PL_STEPS_DX];
}

static void pull_back_samples(void *user, int64_t begin, int64_t end, int worker) {
    const walk *w = user;
    const pl_run *c = w->run;
    const struct pl_recurrent_kernels *kernels = c->kernels->recurrent;
    for (int64_t i = begin; i < end; i++) {
        pl_cells cells = {w->size, row_of(w, c->out[PL_STEPS_DX], i),
                          row_of(w, c->out[PL_STEPS_DH], i),
                          w->kind == PL_LSTM ? row_of(w, c->out[PL_STEPS_DC], i) : NULL};
        const float *dy = row_of(w, c->in[PL_STEPS_DY], i);
        const float *kept = row_of(w, c->in[PL_STEPS_GIVEN_KEPT], i);
        float *dproduct = row_of(w, gradient_of_product(w), i);
        if (!is_live(w, i)) {
            clear(cells.gates, w->width);
            clear(dproduct, w->width);
        } else if (w->kind == PL_GRU) {
            kernels->pull_back_gru(&cells, dy, row_of(w, c->in[PL_STEPS_GIVEN_BEFORE], i), kept,
                                   dproduct);
        } else if (w->kind == PL_LSTM) {
            kernels->pull_back_lstm(&cells, dy, kept);
        } else {
            kernels->pull_back_rnn(&cells, dy);
        }
    }
}

plait_status pl_run_steps_gradient(pl_run *c) {
    walk w;
    PL_TRY(begin_walk(c, true, &w));
    carry_over(c->out[PL_STEPS_DX], c->in[PL_STEPS_X]);
    carry_over(c->out[PL_STEPS_DH], c->in[PL_STEPS_H]);
    if (w.kind == PL_LSTM) carry_over(c->out[PL_STEPS_DC], c->in[PL_STEPS_C]);
    for (int64_t step = 0; step < w.steps; step++) {
        PL_TRY(pl_poll(c->env));
        w.time = w.reverse ? w.steps - 1 - step : step;
        each_sample(&w, pull_back_samples);
        multiply(&w, row_of(&w, gradient_of_product(&w), 0), c->out[PL_STEPS_DH]->data, true);
    }
    return PLAIT_OK;
}
