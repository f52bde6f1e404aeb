/* Norms of channels-last images, and their gradient. Each has three kernels: one finds two numbers
 * for each piece of each channel, one joins those into two for each group, and one applies them.
 *
 * The pieces' numbers are two tensors [sets, pieces, channels]. The groups' are [sets, 2,
 * channels], with each repeated for all its channels. */

/* A team's group, when its line runs over all the pieces of all of that group's channels. */
typedef struct group {
    int set, first_channel;
    float elements;
} group;

FUNCTION group group_of(const pl_image_norm_parameters *p, const member *m) {
    group g;
    g.set = m->outer * p->group_channels.size;
    g.first_channel = peel(&g.set, p->channels);
    g.elements = (float)p->lines.length * p->group_channels.size;
    return g;
}

typedef struct part {
    int channel, at;
    float pixels;
} part;

FUNCTION part part_of(const pl_image_norm_parameters *p, const group *g, int piece) {
    part own;
    own.channel = g->first_channel + peel(&piece, p->group_channels);
    own.at = (g->set * p->lines.pieces + piece) * p->channels.size + own.channel;
    own.pixels = min(p->lines.piece, p->lines.length - piece * p->lines.piece);
    return own;
}

FUNCTION int place_of_pair(const pl_image_norm_parameters *p, int set, int channel) {
    return 2 * set * p->channels.size + channel;
}

FUNCTION void store_pair(const pl_image_norm_parameters *p, const member *m, const group *g,
                         GLOBAL float *pairs, float first, float second) {
    for (int i = m->lane; m->end > 0 && i < p->group_channels.size; i += m->lanes) {
        int at = place_of_pair(p, g->set, g->first_channel + i);
        pairs[at] = first;
        pairs[at + p->channels.size] = second;
    }
}

FUNCTION float inverse_deviation(const pl_image_norm_parameters *p, GLOBAL const float *moments,
                                 int at) {
    return 1 / sqrt(moments[at + p->channels.size] + p->epsilon);
}

/* Forwards */

/* The operands are each piece's mean, its sum of squared deviations from that, and the image. */
KERNEL(measure_pieces, pl_image_norm_parameters, 3) {
    LOCAL_ARRAY float room[PL_GROUP_THREADS];
    GLOBAL const float *x = OPERAND(const float, 2);
    member m = member_of(&p.lines);
    float mean = 0, squares = 0;
    ALONG (i, m)
        mean += x[place_of(&m, i)];
    mean = fold_team(&m, room, PL_FOLD_SUM, mean) / (m.end - m.begin);
    ALONG (i, m)
        squares = fma(x[place_of(&m, i)] - mean, x[place_of(&m, i)] - mean, squares);
    squares = fold_team(&m, room, PL_FOLD_SUM, squares);
    if (!m.leads) return;
    OPERAND(float, 0)[place_of_piece(&m, &p.lines)] = mean;
    OPERAND(float, 1)[place_of_piece(&m, &p.lines)] = squares;
}

/* From those two to the moments. */
KERNEL(join_moments, pl_image_norm_parameters, 3) {
    LOCAL_ARRAY float room[PL_GROUP_THREADS];
    GLOBAL const float *means = OPERAND(const float, 0);
    member m = member_of(&p.groups);
    group g = group_of(&p, &m);
    float mean = 0, squares = 0;
    ALONG (i, m) {
        part own = part_of(&p, &g, i);
        mean = fma(means[own.at], own.pixels, mean);
    }
    mean = fold_team(&m, room, PL_FOLD_SUM, mean) / g.elements;
    ALONG (i, m) {
        part own = part_of(&p, &g, i);
        float shift = means[own.at] - mean;
        squares += OPERAND(const float, 1)[own.at] + own.pixels * shift * shift;
    }
    squares = fold_team(&m, room, PL_FOLD_SUM, squares);
    store_pair(&p, &m, &g, OPERAND(float, 2), mean, squares / g.elements);
}

/* After the epilogue's terms come the result, the image and the moments. */
KERNEL(normalise, pl_image_norm_parameters, 9) {
    terms epilogue = TERMS;
    GLOBAL const float *moments = OPERAND(const float, 8);
    int item = item_of_thread(), pixel = item, channel = peel(&pixel, p.channels);
    if (item >= p.count) return;
    int at = place_of_pair(&p, divide(pixel, p.pixels), channel);
    float z = (OPERAND(const float, 7)[item] - moments[at]) * inverse_deviation(&p, moments, at);
    OPERAND(float, 6)[item] = finish(&p.epilogue, &epilogue, z, item, channel);
}

/* Backwards. The first operands of the first and the last kernel are these. */

typedef struct gradient_inputs {
    GLOBAL const float *x, *moments, *scale, *bias, *dy;
} gradient_inputs;

#define GRADIENT_INPUTS                                                                            \
    {                                                                                              \
        OPERAND(const float, 0), OPERAND(const float, 1), OPERAND(const float, 2),                 \
            OPERAND(const float, 3), OPERAND(const float, 4)                                       \
    }

/* The gradient ahead of the norm's activation, whose gate is `activation`. It is of z * scale +
 * bias, computed as on the way forwards. */
FUNCTION float gated(const pl_image_norm_parameters *p, const gradient_inputs *in, float z,
                     int item, int channel) {
    float dy = in->dy[item], alpha = p->epilogue.alpha, beta = p->epilogue.beta;
    if (p->gate == PL_GATE_NONE) return dy;
    float y = z * in->scale[channel] + (in->bias ? in->bias[channel] : 0);
    return p->gate == PL_GATE_MASK ? activation(dy, y, 0, alpha, beta)
                                   : dy * activation(y, 0, 0, alpha, beta);
}

/* Then each piece's sum of that gradient, and of it times z. */
KERNEL(sum_pieces, pl_image_norm_parameters, 7) {
    LOCAL_ARRAY float room[PL_GROUP_THREADS];
    gradient_inputs in = GRADIENT_INPUTS;
    member m = member_of(&p.lines);
    int at = place_of_pair(&p, m.outer, m.inner);
    float mean = in.moments[at], inverse = inverse_deviation(&p, in.moments, at), sum = 0,
          along = 0;
    ALONG (i, m) {
        float z = (in.x[place_of(&m, i)] - mean) * inverse;
        float gradient = gated(&p, &in, z, place_of(&m, i), m.inner);
        sum += gradient;
        along = fma(gradient, z, along);
    }
    sum = fold_team(&m, room, PL_FOLD_SUM, sum);
    along = fold_team(&m, room, PL_FOLD_SUM, along);
    if (!m.leads) return;
    OPERAND(float, 5)[place_of_piece(&m, &p.lines)] = sum;
    OPERAND(float, 6)[place_of_piece(&m, &p.lines)] = along;
}

/* From those two, weighted by the fourth operand's scales, to each group's means. */
KERNEL(join_sums, pl_image_norm_parameters, 4) {
    LOCAL_ARRAY float room[PL_GROUP_THREADS];
    member m = member_of(&p.groups);
    group g = group_of(&p, &m);
    float sum = 0, along = 0;
    ALONG (i, m) {
        part own = part_of(&p, &g, i);
        float scale = OPERAND(const float, 3)[own.channel];
        sum = fma(OPERAND(const float, 0)[own.at], scale, sum);
        along = fma(OPERAND(const float, 1)[own.at], scale, along);
    }
    sum = fold_team(&m, room, PL_FOLD_SUM, sum);
    along = fold_team(&m, room, PL_FOLD_SUM, along);
    store_pair(&p, &m, &g, OPERAND(float, 2), sum / g.elements, along / g.elements);
}

/* Then those means, and the image's gradient. */
KERNEL(pull_back, pl_image_norm_parameters, 7) {
    gradient_inputs in = GRADIENT_INPUTS;
    GLOBAL const float *means = OPERAND(const float, 5);
    int item = item_of_thread(), pixel = item, channel = peel(&pixel, p.channels);
    if (item >= p.count) return;
    int at = place_of_pair(&p, divide(pixel, p.pixels), channel);
    float inverse = inverse_deviation(&p, in.moments, at),
          z = (in.x[item] - in.moments[at]) * inverse;
    float h = gated(&p, &in, z, item, channel) * in.scale[channel];
    OPERAND(float, 6)[item] = (h - means[at] - z * means[at + p.channels.size]) * inverse;
}
