/* Windows that have too little in common for a product: pools, and convolutions whose groups are
 * narrow. A thread makes one result, and a warp's are adjacent channels. */

typedef struct pixel {
    int sample, along[3];
} pixel;

FUNCTION pixel pixel_of(const pl_slide_parameters *p, int number_of_pixel) {
    pixel at;
    UNROLLED (back, 3)
        at.along[2 - back] = peel(&number_of_pixel, p->axes[2 - back].results);
    at.sample = number_of_pixel;
    return at;
}

/* The position that a tap of a result reads, or -1. */
FUNCTION int source_of(const pl_slide_parameters *p, const pl_slide_axis *axis, int result,
                       int tap) {
    int reach = tap * axis->dilation - axis->pad_begin;
    int source = p->is_transposed ? result - reach : result * axis->stride.size + reach;
    if (source < 0 || (p->is_transposed && peel(&source, axis->stride) != 0)) return -1;
    return source < axis->sources ? source : -1;
}

FUNCTION int count_padded_taps(const pl_slide_parameters *p, const pixel *at) {
    int count = 1;
    UNROLLED (i, 3) {
        const pl_slide_axis *axis = &p->axes[i];
        int room =
            axis->pad_begin + axis->sources + axis->pad_end - at->along[i] * axis->stride.size;
        count *= max(min((room + axis->dilation - 1) / axis->dilation, axis->taps.size), 0);
    }
    return count;
}

typedef struct gathered {
    float value;
    int taps, winner;
} gathered;

/* `beside` is the weights; or the winners, which lie as `x` does. */
FUNCTION void take_tap(const pl_slide_parameters *p, GLOBAL const float *x,
                       GLOBAL const char *beside, int from, int weight, int tap, gathered *g) {
    if (p->how == PL_SLIDE_WEIGHTED) {
        for (int i = 0; i < p->group_sources.size; i++)
            g->value =
                fma(x[from + i * p->channel_step],
                    ((GLOBAL const float *)beside)[weight + i * p->weight_source_step], g->value);
    } else if (p->how == PL_SLIDE_CREDIT) {
        if (((GLOBAL const int *)beside)[from] == tap) g->value += x[from];
    } else if (p->how == PL_SLIDE_MEAN || p->how == PL_SLIDE_PADDED_MEAN) {
        g->value += x[from];
    } else if (g->taps == 0 || (!isnan(g->value) && !(x[from] <= g->value))) {
        g->value = x[from];
        g->winner = tap;
    }
    g->taps++;
}

/* After the epilogue's terms come the result, the image, and what take_tap() has beside it. */
KERNEL(slide, pl_slide_parameters, 9) {
    int item = item_of_thread(), rest = item;
    if (item >= p.count) return;
    int channel = peel(&rest, p.channels), group = channel;
    int weight = peel(&group, p.group_results) * p.weight_result_step;
    pixel at = pixel_of(&p, rest);
    int from = at.sample * p.sample_step + group * p.group_sources.size * p.channel_step;
    weight += group * p.weight_group_step;
    gathered g = {p.how == PL_SLIDE_MAX ? -INFINITY : 0, 0, -1};
    const pl_slide_axis *deep = &p.axes[0], *high = &p.axes[1], *broad = &p.axes[2];
    for (int i = 0; i < deep->taps.size; i++) {
        int plane = source_of(&p, deep, at.along[0], i);
        for (int j = 0; plane >= 0 && j < high->taps.size; j++) {
            int line = source_of(&p, high, at.along[1], j);
            for (int k = 0; line >= 0 && k < broad->taps.size; k++) {
                int place = source_of(&p, broad, at.along[2], k);
                if (place < 0) continue;
                take_tap(&p, OPERAND(const float, 7), OPERAND(const char, 8),
                         from + plane * deep->source_step + line * high->source_step +
                             place * broad->source_step,
                         weight + i * deep->weight_step + j * high->weight_step +
                             k * broad->weight_step,
                         (i * high->taps.size + j) * broad->taps.size + k, &g);
            }
        }
    }
    if (p.how == PL_SLIDE_MEAN) g.value /= g.taps;
    if (p.how == PL_SLIDE_PADDED_MEAN) g.value /= count_padded_taps(&p, &at);
    terms epilogue = TERMS;
    if (p.how == PL_SLIDE_WINNER)
        OPERAND(int, 6)[item] = g.winner;
    else
        OPERAND(float, 6)[item] = finish(&p.epilogue, &epilogue, g.value, item, channel);
}

/* The operands are the gradient of the weights for each piece, the image, and the dense gradient of
 * the result. The lines are the weights, as [taps, a group's sources, channels]. */
KERNEL(sum_taps, pl_slide_parameters, 3) {
    LOCAL_ARRAY float room[PL_GROUP_THREADS];
    member m = member_of(&p.lines);
    int rest = m.inner, taps[3];
    int channel = peel(&rest, p.channels), source = peel(&rest, p.group_sources), group = channel;
    int weight = peel(&group, p.group_results) * p.weight_result_step;
    weight += group * p.weight_group_step + source * p.weight_source_step;
    UNROLLED (back, 3) {
        taps[2 - back] = peel(&rest, p.axes[2 - back].taps);
        weight += taps[2 - back] * p.axes[2 - back].weight_step;
    }
    float sum = 0;
    ALONG (i, m) {
        pixel at = pixel_of(&p, i);
        int from =
            at.sample * p.sample_step + (group * p.group_sources.size + source) * p.channel_step;
        bool is_inside = true;
        UNROLLED (axis, 3) {
            int place = source_of(&p, &p.axes[axis], at.along[axis], taps[axis]);
            is_inside &= place >= 0;
            from += place * p.axes[axis].source_step;
        }
        if (is_inside)
            sum = fma(OPERAND(const float, 1)[from],
                      OPERAND(const float, 2)[i * p.channels.size + channel], sum);
    }
    sum = fold_team(&m, room, PL_FOLD_SUM, sum);
    if (m.leads) OPERAND(float, 0)[GROUP(1) * p.lines.count + weight] = sum;
}
