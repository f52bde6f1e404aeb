/* Running RNN, GRU and LSTM. One product gives the input's share of the gates at all steps; then
 * each step multiplies the state and updates the cells. */
#include "kernels/recurrent.h"
#include "ops/linalg/product.h"
#include "ops/recurrent/recurrent.h"

#include <math.h>
#include <string.h>

/* A direction's matrices. A GRU's last gate has a product of its own, which may need the reset. */
enum { INPUT_WEIGHTS, STATE_WEIGHTS, NEW_WEIGHTS, MATRICES };

typedef struct prepared {
    pl_recurrence recurrence;
    pl_gemm products[2][MATRICES];
} prepared;

/* One of the matrices, with a column for each gate's unit, as a view of W or R. */
static pl_tensor weights_of(const pl_tensor *all, pl_cell_kind kind, int direction, int matrix) {
    pl_tensor rows = pl_tensor_select(all, 0, direction);
    int64_t split = kind == PL_GRU ? rows.dims[0] / 3 * 2 : rows.dims[0];
    if (matrix == STATE_WEIGHTS) rows = pl_tensor_slice(&rows, 0, 0, split);
    if (matrix == NEW_WEIGHTS) rows = pl_tensor_slice(&rows, 0, split, rows.dims[0] - split);
    return pl_transposed(&rows);
}

static int source_of(int matrix) {
    return matrix == INPUT_WEIGHTS ? PL_RNN_W : PL_RNN_R;
}

plait_status pl_recurrent_prepare(pl_prepare *c) {
    pl_cell_kind kind = (pl_cell_kind)c->node->op->variant;
    prepared *state = pl_arena_alloc(c->env, c->arena, 1, sizeof *state);
    if (!state) return pl_status(c->env);
    c->state = state;
    /* The shape rule refuses the node if this finds anything wrong. */
    pl_recurrence_read(c->node, &state->recurrence);
    c->consumed = PL_INPUT(PL_RNN_W) | PL_INPUT(PL_RNN_R);
    for (int matrix = 0; matrix < (kind == PL_GRU ? MATRICES : NEW_WEIGHTS); matrix++) {
        const pl_tensor *all = pl_constant(pl_input(c->node, source_of(matrix)));
        bool done = all && all->rank == 3 && all->dims[0] <= 2;
        for (int direction = 0; done && direction < all->dims[0]; direction++) {
            pl_tensor weights = weights_of(all, kind, direction, matrix);
            PL_TRY(pl_pack_weights(c, &weights, &state->products[direction][matrix]));
            done = state->products[direction][matrix].weights != NULL;
        }
        if (!done) c->consumed &= ~PL_INPUT(source_of(matrix));
    }
    return pl_status(c->env);
}

/* One direction at work. Its buffers hold the type that the node computes in. */
typedef struct layer {
    const pl_run *run;
    const pl_recurrence *recurrence;
    pl_threads *threads;
    int direction;
    int64_t steps, batch, size, width; /* The width is that of all gates together. */
    size_t item_size;
    pl_gemm products[MATRICES]; /* With B, and the bias, filled in. */
    const char *peepholes;
    char *from_input;                   /* A row of `width` for each row of X. */
    bool has_inputs;                    /* Whether that is filled in. */
    char *from_state;                   /* And for each of the batch. */
    char *hidden, *cell, *reset_hidden; /* A row of `size` for each of the batch. */
} layer;

static char *item(const layer *l, const void *items, int64_t index) {
    return (char *)items + (size_t)index * l->item_size;
}

static double get(const layer *l, const void *items, int64_t index) {
    return l->item_size == sizeof(float) ? ((const float *)items)[index]
                                         : ((const double *)items)[index];
}

static void put(const layer *l, void *items, int64_t index, double value) {
    if (l->item_size == sizeof(float))
        ((float *)items)[index] = (float)value;
    else
        ((double *)items)[index] = value;
}

/* Products */

/* to = from @ matrix + its bias, for `rows` rows; those of `to` are `width` apart. The state's
 * weights are read at every step, and `backwards` at every other one. */
static void multiply(const layer *l, int matrix, const void *from, int64_t rows, void *to,
                     bool backwards) {
    pl_gemm g = l->products[matrix];
    g.m = rows;
    g.a = (pl_matrix){from, g.k, 1};
    g.c = to;
    g.c_stride = l->width;
    g.backwards = backwards;
    g.dtype = l->item_size == sizeof(float) ? PLAIT_FLOAT32 : PLAIT_FLOAT64;
    pl_gemm_run(l->run->kernels, l->threads, &g);
    for (int64_t i = 0; g.dtype == PLAIT_FLOAT64 && g.epilogue.bias && i < rows; i++)
        for (int64_t j = 0; j < g.n; j++)
            ((double *)to)[i * l->width + j] += get(l, g.epilogue.bias, j);
}

/* Cells of any kind, a unit at a time */

static double apply(const layer *l, int function, double x) {
    return pl_formula_at(&l->recurrence->functions[l->direction][function].function, x);
}

/* One of the batch, at one step. */
typedef struct row {
    char *from_input, *from_state, *hidden, *cell;
} row;

static double activate(const layer *l, int function, double x) {
    double clip = l->recurrence->clip;
    return apply(l, function, x < -clip ? -clip : x > clip ? clip : x);
}

static double gate_input(const layer *l, const row *r, int gate, int64_t unit) {
    int64_t at = gate * l->size + unit;
    return get(l, r->from_input, at) + get(l, r->from_state, at);
}

static double lstm_gate(const layer *l, const row *r, int gate, int64_t unit, double cell) {
    double peep = l->peepholes ? get(l, l->peepholes, gate * l->size + unit) * cell : 0;
    return activate(l, 0, gate_input(l, r, gate, unit) + peep);
}

static double lstm_unit(const layer *l, const row *r, int64_t unit) {
    double cell = get(l, r->cell, unit), input = lstm_gate(l, r, PL_GATE_INPUT, unit, cell);
    double forget =
        l->recurrence->input_forget ? 1 - input : lstm_gate(l, r, PL_GATE_FORGET, unit, cell);
    cell = forget * cell + input * activate(l, 1, gate_input(l, r, PL_GATE_CELL, unit));
    put(l, r->cell, unit, cell);
    return lstm_gate(l, r, PL_GATE_OUTPUT, unit, cell) * apply(l, 2, cell);
}

static double gru_unit(const layer *l, const row *r, int64_t unit) {
    int64_t at = PL_GATE_NEW * l->size + unit;
    double memory = get(l, r->from_state, at);
    if (l->recurrence->linear_before_reset)
        memory *= activate(l, 0, gate_input(l, r, PL_GATE_RESET, unit));
    double fresh = activate(l, 1, get(l, r->from_input, at) + memory);
    double update = activate(l, 0, gate_input(l, r, PL_GATE_UPDATE, unit));
    return fresh + update * (get(l, r->hidden, unit) - fresh);
}

static bool has_vector_cells(const layer *l) {
    const pl_recurrence *r = l->recurrence;
    return l->item_size == sizeof(float) && r->usual_functions && isinf(r->clip) &&
           !r->input_forget && !l->peepholes;
}

/* to = function(the input of `gate`), for a row whose cells are vectors. */
static void activate_gate(const layer *l, const row *r, int gate, pl_function_kind function,
                          float *to) {
    for (int64_t unit = 0, at = gate * l->size; unit < l->size; unit++, at++)
        to[unit] = ((const float *)r->from_input)[at] + ((const float *)r->from_state)[at];
    l->run->kernels->activation->apply(&(pl_scalar_function){function}, to, to, 1, 0, l->size);
}

static void update_cells(const layer *l, const row *r) {
    const struct pl_recurrent_kernels *kernels = l->run->kernels->recurrent;
    const float *from_input = (const float *)r->from_input,
                *from_state = (const float *)r->from_state;
    pl_cell_kind kind = l->recurrence->kind;
    if (!has_vector_cells(l)) {
        for (int64_t unit = 0; unit < l->size; unit++)
            put(l, r->hidden, unit,
                kind == PL_LSTM  ? lstm_unit(l, r, unit)
                : kind == PL_GRU ? gru_unit(l, r, unit)
                                 : activate(l, 0, gate_input(l, r, 0, unit)));
    } else if (kind == PL_LSTM) {
        kernels->lstm(from_input, from_state, l->size, (float *)r->hidden, (float *)r->cell);
    } else if (kind == PL_GRU) {
        kernels->gru(from_input, from_state, l->size, l->recurrence->linear_before_reset,
                     (float *)r->hidden);
    } else {
        activate_gate(l, r, 0, PL_FN_TANH, (float *)r->hidden);
    }
}

static void reset_row(const layer *l, const row *r, void *to) {
    bool vectors = has_vector_cells(l);
    if (vectors) activate_gate(l, r, PL_GATE_RESET, PL_FN_SIGMOID, to);
    for (int64_t unit = 0; unit < l->size; unit++) {
        double reset =
            vectors ? get(l, to, unit) : activate(l, 0, gate_input(l, r, PL_GATE_RESET, unit));
        put(l, to, unit, reset * get(l, r->hidden, unit));
    }
}

/* Steps */

static int64_t length_of(const layer *l, int64_t index) {
    const pl_tensor *lengths = l->run->in[PL_RNN_LENGTHS];
    return lengths ? ((const int32_t *)lengths->data)[index] : l->steps;
}

/* The position in its sequence of one of the batch, or -1 if that has ended. */
static int64_t time_of(const layer *l, int64_t index, int64_t step) {
    int64_t length = length_of(l, index);
    if (step >= length) return -1;
    return l->recurrence->reverse || l->direction == 1 ? length - 1 - step : step;
}

static row row_at(const layer *l, int64_t index, int64_t time) {
    int64_t x_row = l->recurrence->batch_first ? index * l->steps + time : time * l->batch + index;
    return (row){item(l, l->from_input, x_row * l->width), item(l, l->from_state, index * l->width),
                 item(l, l->hidden, index * l->size), item(l, l->cell, index * l->size)};
}

static void multiply_state(const layer *l, int64_t step) {
    multiply(l, STATE_WEIGHTS, l->hidden, l->batch, l->from_state, step % 2);
    if (l->recurrence->kind != PL_GRU) return;
    bool reset_first = !l->recurrence->linear_before_reset;
    for (int64_t index = 0; reset_first && index < l->batch; index++) {
        row r = row_at(l, index, pl_max(time_of(l, index, step), 0));
        reset_row(l, &r, item(l, l->reset_hidden, index * l->size));
    }
    multiply(l, NEW_WEIGHTS, reset_first ? l->reset_hidden : l->hidden, l->batch,
             item(l, l->from_state, PL_GATE_NEW * l->size), step % 2);
}

static void take_step(const layer *l, int64_t step) {
    const pl_tensor *y = l->run->out[0];
    bool batch_first = l->recurrence->batch_first;
    multiply_state(l, step);
    for (int64_t index = 0; index < l->batch; index++) {
        int64_t time = time_of(l, index, step);
        row r = row_at(l, index, pl_max(time, 0));
        if (time >= 0) update_cells(l, &r);
        if (!y) continue;
        char *to = item(l, y->data,
                        (time < 0 ? step : time) * y->strides[batch_first] +
                            l->direction * y->strides[1 + batch_first] +
                            index * y->strides[batch_first ? 0 : 2]);
        if (time < 0)
            memset(to, 0, (size_t)l->size * l->item_size);
        else
            memcpy(to, r.hidden, (size_t)l->size * l->item_size);
    }
}

/* Where one of the batch has its state in an initial or final one. */
static char *state_in(const layer *l, const pl_tensor *tensor, int64_t index) {
    bool batch_first = l->recurrence->batch_first;
    return item(l, tensor->data,
                l->direction * tensor->strides[batch_first] +
                    index * tensor->strides[!batch_first]);
}

static void multiply_inputs(const layer *l) {
    multiply(l, INPUT_WEIGHTS, l->run->in[PL_RNN_X]->data, l->steps * l->batch, l->from_input,
             false);
}

static void run_layers(void *user, int64_t begin, int64_t end, int worker) {
    for (const layer *l = (layer *)user + begin; l < (layer *)user + end; l++) {
        const pl_run *c = l->run;
        size_t row_bytes = (size_t)l->size * l->item_size;
        char *states[] = {l->hidden, l->cell};
        for (int i = 0; i < 2; i++) {
            memset(states[i], 0, (size_t)l->batch * row_bytes);
            /* As in other runtimes, an empty sequence ends in a state of zeros. */
            for (int64_t index = 0; c->in[PL_RNN_H + i] && index < l->batch; index++)
                if (length_of(l, index) > 0 || !c->in[PL_RNN_LENGTHS])
                    memcpy(item(l, states[i], index * l->size),
                           state_in(l, c->in[PL_RNN_H + i], index), row_bytes);
        }
        if (!l->has_inputs) multiply_inputs(l);
        for (int64_t step = 0; step < l->steps; step++)
            take_step(l, step);
        for (int i = 0; i < 2; i++)
            for (int64_t index = 0; c->out[1 + i] && index < l->batch; index++)
                memcpy(state_in(l, c->out[1 + i], index), item(l, states[i], index * l->size),
                       row_bytes);
    }
}

/* Setting up */

static void describe_product(pl_run *c, layer *l, int matrix) {
    const prepared *state = c->state;
    const pl_tensor *biases = c->in[PL_RNN_B];
    pl_gemm *g = &l->products[matrix];
    int64_t split = l->recurrence->kind == PL_GRU ? PL_GATE_NEW * l->size : l->width;
    int64_t first = matrix == NEW_WEIGHTS ? split : 0;
    *g = state->products[l->direction][matrix];
    g->allows_winograd = matrix == INPUT_WEIGHTS && pl_allows_winograd(c->node);
    g->k = c->in[source_of(matrix)]->dims[2];
    g->n = (matrix == STATE_WEIGHTS ? split : l->width) - first;
    if (biases)
        g->epilogue.bias = (const float *)item(
            l, biases->data, (2 * l->direction + (matrix != INPUT_WEIGHTS)) * l->width + first);
    if (g->weights || g->n == 0) return;
    pl_tensor weights =
        weights_of(c->in[source_of(matrix)], l->recurrence->kind, l->direction, matrix);
    g->b = pl_matrix_of(&weights);
    if (matrix == INPUT_WEIGHTS || l->item_size != sizeof(float) || l->steps < 4) return;
    float *panels =
        pl_run_scratch(c, (size_t)pl_gemm_packed_count(c->kernels, g->k, g->n), sizeof(float));
    if (panels) pl_gemm_pack(c->kernels, c->threads, g->b, g->k, g->n, panels);
    g->packed_b = panels;
}

static plait_status set_up_layer(pl_run *c, const pl_recurrence *r, int direction, layer *l) {
    const pl_tensor *x = c->in[PL_RNN_X], *peepholes = c->in[PL_RNN_PEEP];
    *l = (layer){c,
                 r,
                 c->threads,
                 direction,
                 .steps = x->dims[r->batch_first],
                 .batch = x->dims[!r->batch_first],
                 .size = c->in[PL_RNN_R]->dims[2],
                 .width = c->in[PL_RNN_R]->dims[1],
                 .item_size = pl_dtype_size(x->dtype)};
    if (peepholes) l->peepholes = item(l, peepholes->data, direction * peepholes->dims[1]);
    size_t gate_bytes = (size_t)l->width * l->item_size, batch = (size_t)l->batch;
    l->from_input = pl_run_scratch(c, (size_t)l->steps * batch, gate_bytes);
    l->from_state = pl_run_scratch(c, batch, gate_bytes);
    l->hidden = pl_run_scratch(c, batch, 3 * (size_t)l->size * l->item_size);
    PL_TRY(pl_status(c->env));
    l->cell = item(l, l->hidden, l->batch * l->size);
    l->reset_hidden = item(l, l->cell, l->batch * l->size);
    for (int matrix = 0; matrix < MATRICES; matrix++) {
        describe_product(c, l, matrix);
        l->products[matrix].m = matrix == INPUT_WEIGHTS ? l->steps * l->batch : l->batch;
        pl_give_gemm_scratch(c, &l->products[matrix]);
    }
    for (int64_t index = 0; index < l->batch; index++)
        if (length_of(l, index) < 0 || length_of(l, index) > l->steps)
            return pl_run_fail(c, "sequence_lens holds %lld, but the sequences have %lld steps",
                               (long long)length_of(l, index), (long long)l->steps);
    return pl_status(c->env);
}

plait_status pl_recurrent_run(pl_run *c) {
    const pl_recurrence *r = &((const prepared *)c->state)->recurrence;
    layer layers[2];
    for (int direction = 0; direction < r->directions; direction++)
        PL_TRY(set_up_layer(c, r, direction, &layers[direction]));
    /* A thread for each direction needs no meeting at each step. With more threads than that, and
     * enough work in a step, they do better to share each product, as they always share the
     * inputs'. */
    const layer *l = layers;
    double step_cost = (double)l->batch * (double)l->size * (double)l->width / c->kernels->lanes;
    bool apart = r->directions == 2 && (pl_threads_count(c->threads) == 2 || step_cost < 1e5);
    for (int i = 0; apart && pl_threads_count(c->threads) > 2 && i < 2; i++) {
        multiply_inputs(&layers[i]);
        layers[i].has_inputs = true;
    }
    if (apart) layers[0].threads = layers[1].threads = NULL;
    pl_parallel(apart ? c->threads : NULL, r->directions, step_cost * (double)l->steps, run_layers,
                layers);
    return PLAIT_OK;
}
