#include "kernels/recurrent.h"

#include "kernels/vector/math.h"

PL_INLINE pl_vf sum_at(const float *a, const float *b, int64_t at, int64_t left) {
    return pl_vf_load_up_to(a + at, left) + pl_vf_load_up_to(b + at, left);
}

static void lstm(const float *from_input, const float *from_state, int64_t size, float *hidden,
                 float *cell) {
    /* Two loops, since one chain of dependent steps would be too long to overlap with the next. */
    for (int64_t i = 0; i < size; i += PL_LANES) {
        int64_t left = size - i;
        pl_vf input = pl_vf_sigmoid(sum_at(from_input, from_state, i, left));
        pl_vf forget = pl_vf_sigmoid(sum_at(from_input, from_state, 2 * size + i, left));
        pl_vf fresh = pl_vf_tanh(sum_at(from_input, from_state, 3 * size + i, left));
        pl_vf kept = forget * pl_vf_load_up_to(cell + i, left);
        pl_vf_store_up_to(cell + i, pl_vf_fma(input, fresh, kept), left);
    }
    for (int64_t i = 0; i < size; i += PL_LANES) {
        int64_t left = size - i;
        pl_vf output = pl_vf_sigmoid(sum_at(from_input, from_state, size + i, left));
        pl_vf_store_up_to(hidden + i, output * pl_vf_tanh(pl_vf_load_up_to(cell + i, left)), left);
    }
}

static void gru(const float *from_input, const float *from_state, int64_t size, bool reset,
                float *hidden) {
    for (int64_t i = 0; i < size; i += PL_LANES) {
        int64_t left = size - i;
        pl_vf update = pl_vf_sigmoid(sum_at(from_input, from_state, i, left));
        pl_vf memory = pl_vf_load_up_to(from_state + 2 * size + i, left);
        if (reset) memory *= pl_vf_sigmoid(sum_at(from_input, from_state, size + i, left));
        pl_vf fresh = pl_vf_tanh(pl_vf_load_up_to(from_input + 2 * size + i, left) + memory);
        pl_vf change = pl_vf_load_up_to(hidden + i, left) - fresh;
        pl_vf_store_up_to(hidden + i, pl_vf_fma(update, change, fresh), left);
    }
}

/* Training */

/* One vector of the units of a row. */
typedef struct units {
    int64_t first, size;
} units;

/* Those units of part number `part`, in a row of parts. */
PL_INLINE pl_vf get(const float *row, int part, units u) {
    return pl_vf_load_up_to(row + part * u.size + u.first, u.size - u.first);
}

PL_INLINE pl_vf put(float *row, int part, units u, pl_vf v) {
    pl_vf_store_up_to(row + part * u.size + u.first, v, u.size - u.first);
    return v;
}

enum { UPDATE, RESET, NEW };
enum { INPUT, OUTPUT, FORGET, CELL };

static void record_rnn(const pl_cells *row) {
    const pl_cells r = *row;
    for (units u = {0, r.size}; u.first < u.size; u.first += PL_LANES)
        put(r.hidden, 0, u, put(r.gates, 0, u, pl_vf_tanh(get(r.gates, 0, u))));
}

static void record_gru(const pl_cells *row, const float *from_state) {
    const pl_cells r = *row;
    for (units u = {0, 2 * r.size}; u.first < u.size; u.first += PL_LANES)
        put(r.gates, 0, u, pl_vf_sigmoid(get(r.gates, 0, u) + get(from_state, 0, u)));
    for (units u = {0, r.size}; u.first < u.size; u.first += PL_LANES) {
        pl_vf sum =
            pl_vf_fma(get(r.gates, RESET, u), get(from_state, NEW, u), get(r.gates, NEW, u));
        pl_vf fresh = put(r.gates, NEW, u, pl_vf_tanh(sum));
        put(r.hidden, 0, u, pl_vf_fma(get(r.gates, UPDATE, u), get(r.hidden, 0, u) - fresh, fresh));
    }
}

PL_INLINE pl_vf next_cell(const float *gates, pl_vf cell, units u) {
    return pl_vf_fma(get(gates, INPUT, u), get(gates, CELL, u), get(gates, FORGET, u) * cell);
}

static void record_lstm(const pl_cells *row) {
    const pl_cells r = *row;
    for (units u = {0, CELL * r.size}; u.first < u.size; u.first += PL_LANES)
        put(r.gates, 0, u, pl_vf_sigmoid(get(r.gates, 0, u)));
    for (units u = {0, r.size}; u.first < u.size; u.first += PL_LANES)
        put(r.gates, CELL, u, pl_vf_tanh(get(r.gates, CELL, u)));
    for (units u = {0, r.size}; u.first < u.size; u.first += PL_LANES) {
        pl_vf cell = put(r.cell, 0, u, next_cell(r.gates, get(r.cell, 0, u), u));
        put(r.hidden, 0, u, get(r.gates, OUTPUT, u) * pl_vf_tanh(cell));
    }
}

/* The gradient of the argument, from that of the result `y`. */
PL_INLINE pl_vf through_sigmoid(pl_vf gradient, pl_vf y) {
    return gradient * (y * (1 - y));
}

PL_INLINE pl_vf through_tanh(pl_vf gradient, pl_vf y) {
    return gradient * (1 - y * y);
}

static void pull_back_rnn(const pl_cells *row, const float *dy) {
    const pl_cells r = *row;
    for (units u = {0, r.size}; u.first < u.size; u.first += PL_LANES) {
        put(r.gates, 0, u, through_tanh(get(r.hidden, 0, u) + get(dy, 0, u), get(r.gates, 0, u)));
        put(r.hidden, 0, u, (pl_vf){0});
    }
}

static void pull_back_gru(const pl_cells *row, const float *dy, const float *hidden_before,
                          const float *memory, float *out_dfrom_state) {
    const pl_cells r = *row;
    for (units u = {0, r.size}; u.first < u.size; u.first += PL_LANES) {
        pl_vf update = get(r.gates, UPDATE, u), reset = get(r.gates, RESET, u);
        pl_vf fresh = get(r.gates, NEW, u), dh = get(r.hidden, 0, u) + get(dy, 0, u);
        pl_vf carried = put(r.hidden, 0, u, dh * update);
        pl_vf dupdate = through_sigmoid(dh * (get(hidden_before, 0, u) - fresh), update);
        pl_vf dnew = through_tanh(dh - carried, fresh);
        pl_vf dreset = through_sigmoid(dnew * get(memory, 0, u), reset);
        put(out_dfrom_state, UPDATE, u, put(r.gates, UPDATE, u, dupdate));
        put(out_dfrom_state, RESET, u, put(r.gates, RESET, u, dreset));
        put(out_dfrom_state, NEW, u, put(r.gates, NEW, u, dnew) * reset);
    }
}

static void pull_back_lstm(const pl_cells *row, const float *dy, const float *cell_before) {
    const pl_cells r = *row;
    for (units u = {0, r.size}; u.first < u.size; u.first += PL_LANES) {
        pl_vf input = get(r.gates, INPUT, u), output = get(r.gates, OUTPUT, u);
        pl_vf forget = get(r.gates, FORGET, u), fresh = get(r.gates, CELL, u);
        pl_vf before = get(cell_before, 0, u), shown = pl_vf_tanh(next_cell(r.gates, before, u));
        pl_vf dh = get(r.hidden, 0, u) + get(dy, 0, u);
        pl_vf dc = get(r.cell, 0, u) + through_tanh(dh * output, shown);
        put(r.gates, INPUT, u, through_sigmoid(dc * fresh, input));
        put(r.gates, OUTPUT, u, through_sigmoid(dh * shown, output));
        put(r.gates, FORGET, u, through_sigmoid(dc * before, forget));
        put(r.gates, CELL, u, through_tanh(dc * input, fresh));
        put(r.hidden, 0, u, (pl_vf){0});
        put(r.cell, 0, u, dc * forget);
    }
}

const struct pl_recurrent_kernels PL_FOR_ISA(pl_recurrent_kernels) = {
    .lstm = lstm,
    .gru = gru,
    .record_rnn = record_rnn,
    .record_gru = record_gru,
    .record_lstm = record_lstm,
    .pull_back_rnn = pull_back_rnn,
    .pull_back_gru = pull_back_gru,
    .pull_back_lstm = pull_back_lstm,
};
