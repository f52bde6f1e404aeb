/* One step of the cells of kernels/recurrent.h, and of their gradient. A row has `size` units for
 * each gate. The host passes each sequence at the step's own time. */

enum { RNN = 1, GRU = 3, LSTM = 4 };
enum { UPDATE, RESET, NEW };
enum { INPUT, OUTPUT, FORGET, CELL };

/* From each gate's share of the input, in `gates`, and of the state. It leaves the gates' results,
 * and returns the new hidden state. */
FUNCTION float advance_cell(int kind, float gates[LSTM], const float from_state[LSTM], float hidden,
                            float *cell) {
    if (kind == RNN) return gates[0] = tanh(gates[0] + from_state[0]);
    UNROLLED (i, CELL)
        if (kind == LSTM || i < NEW) gates[i] = sigmoid(gates[i] + from_state[i]);
    if (kind == GRU) {
        gates[NEW] = tanh(fma(gates[RESET], from_state[NEW], gates[NEW]));
        return fma(gates[UPDATE], hidden - gates[NEW], gates[NEW]);
    }
    gates[CELL] = tanh(gates[CELL] + from_state[CELL]);
    *cell = fma(gates[INPUT], gates[CELL], gates[FORGET] * *cell);
    return gates[OUTPUT] * tanh(*cell);
}

/* A team for each unit of each sample. It multiplies the state by its rows of R, unless its line is
 * empty and `products` has that already. */
KERNEL(advance, pl_cell_parameters, 11) {
    LOCAL_ARRAY float room[PL_GROUP_THREADS];
    GLOBAL const float *x = OPERAND(const float, 0), *r = OPERAND(const float, 1);
    GLOBAL const float *bias = OPERAND(const float, 2), *products = OPERAND(const float, 3);
    GLOBAL const float *before = OPERAND(const float, 4);
    GLOBAL const uchar *live = OPERAND(const uchar, 5);
    GLOBAL float *kept = OPERAND(float, 9), *cells = OPERAND(float, 10);
    member m = member_of(&p.lines);
    int size = p.size.size, sample = m.outer, unit = peel(&sample, p.size);
    int first = sample * p.kind * size + unit;
    float from_state[LSTM] = {0}, gates[LSTM] = {0};
    ALONG (k, m)
        UNROLLED (i, LSTM)
            if (i < p.kind)
                from_state[i] =
                    fma(before[sample * size + k], r[(i * size + unit) * size + k], from_state[i]);
    UNROLLED (i, LSTM)
        from_state[i] = fold_team(&m, room, PL_FOLD_SUM, from_state[i]);
    if (!m.leads) return;
    UNROLLED (i, LSTM) {
        if (i >= p.kind) continue;
        if (products) from_state[i] = products[first + i * size];
        if (bias) from_state[i] += bias[i * size + unit];
        gates[i] = x[first + i * size];
    }
    bool is_live = !live || live[sample];
    float hidden = before[m.line], cell = cells ? cells[m.line] : 0;
    if (kept) kept[m.line] = p.kind == GRU ? from_state[NEW] : cell;
    if (is_live) hidden = advance_cell(p.kind, gates, from_state, hidden, &cell);
    UNROLLED (i, LSTM)
        if (i < p.kind) OPERAND(float, 6)[first + i * size] = gates[i];
    OPERAND(float, 7)[m.line] = is_live ? hidden : 0;
    OPERAND(float, 8)[m.line] = hidden;
    if (cells) cells[m.line] = cell;
}

FUNCTION float through_sigmoid(float gradient, float y) {
    return gradient * (y * (1 - y));
}

FUNCTION float through_tanh(float gradient, float y) {
    return gradient * (1 - y * y);
}

/* Each turns the gates' results into the gradients of their inputs. A GRU's returns what `dh`
 * leaves to the state before, and an LSTM's what `dc` does. */

FUNCTION float pull_back_gru(float gates[LSTM], float dh, float before, float memory) {
    float carried = dh * gates[UPDATE];
    gates[UPDATE] = through_sigmoid(dh * (before - gates[NEW]), gates[UPDATE]);
    gates[NEW] = through_tanh(dh - carried, gates[NEW]);
    gates[RESET] = through_sigmoid(gates[NEW] * memory, gates[RESET]);
    return carried;
}

FUNCTION float pull_back_lstm(float gates[LSTM], float dh, float dc, float before) {
    float input = gates[INPUT], forget = gates[FORGET];
    float shown = tanh(fma(input, gates[CELL], forget * before));
    dc += through_tanh(dh * gates[OUTPUT], shown);
    gates[INPUT] = through_sigmoid(dc * gates[CELL], input);
    gates[OUTPUT] = through_sigmoid(dh * shown, gates[OUTPUT]);
    gates[FORGET] = through_sigmoid(dc * before, forget);
    gates[CELL] = through_tanh(dc * input, gates[CELL]);
    return dc * forget;
}

/* A thread for each unit of each sample. */
KERNEL(pull_back_cells, pl_cell_parameters, 9) {
    GLOBAL const float *before = OPERAND(const float, 2), *kept = OPERAND(const float, 3);
    GLOBAL const uchar *live = OPERAND(const uchar, 4);
    GLOBAL float *dproduct = OPERAND(float, 6), *dhidden = OPERAND(float, 7),
                 *dcells = OPERAND(float, 8);
    int item = item_of_thread(), size = p.size.size, sample = item, unit = peel(&sample, p.size);
    if (item >= p.lines.count) return;
    int first = sample * p.kind * size + unit;
    bool is_live = !live || live[sample];
    float gates[LSTM], dh = dhidden[item] + OPERAND(const float, 1)[item], carried = 0;
    UNROLLED (i, LSTM)
        gates[i] = is_live && i < p.kind ? OPERAND(const float, 0)[first + i * size] : 0;
    float reset = gates[RESET];
    if (is_live && p.kind == RNN) gates[0] = through_tanh(dh, gates[0]);
    if (is_live && p.kind == GRU) carried = pull_back_gru(gates, dh, before[item], kept[item]);
    if (is_live && p.kind == LSTM)
        dcells[item] = pull_back_lstm(gates, dh, dcells[item], kept[item]);
    if (is_live) dhidden[item] = carried;
    UNROLLED (i, LSTM) {
        if (i >= p.kind) continue;
        OPERAND(float, 5)[first + i * size] = gates[i];
        if (dproduct) dproduct[first + i * size] = i == NEW ? gates[i] * reset : gates[i];
    }
}
