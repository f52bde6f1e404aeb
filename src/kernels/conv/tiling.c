#include "kernels/conv/tiling.h"

pl_tiling pl_plan_tiling(const pl_kernels *kernels, const pl_conv *conv) {
    pl_tiling w = {kernels, conv, .points = 1, .outputs = 1, .tiles = conv->batch, .chunks = 1};
    for (int i = PL_IMAGE_AXES - 1; i >= 0; i--) {
        const pl_window_axis *a = &conv->axes[i];
        pl_axis_tiling *t = &w.axes[i];
        *t = (pl_axis_tiling){1, 1, 1, a->positions, a->taps, 1};
        if (w.rank < 2 && a->stride == 1 && a->taps >= PL_WINOGRAD_TAPS && a->positions > 2) {
            int64_t stretch = PL_WINOGRAD_OUTPUTS * a->dilation;
            *t = (pl_axis_tiling){PL_WINOGRAD_POINTS,
                                  PL_WINOGRAD_TAPS,
                                  PL_WINOGRAD_OUTPUTS,
                                  a->positions / stretch * a->dilation +
                                      pl_min(a->positions % stretch, a->dilation),
                                  pl_ceil_div(a->taps, PL_WINOGRAD_TAPS),
                                  a->dilation};
            w.rank++;
        }
        w.points *= t->inputs;
        w.outputs *= t->outputs;
        w.tiles *= t->tiles;
        w.chunks *= t->chunks;
    }
    return w;
}

/* The first output of the tile that is at `index` along each axis. */
static pl_output_pixel place_tile(const pl_tiling *w, pl_output_pixel index) {
    for (int i = 0; i < PL_IMAGE_AXES; i++) {
        int64_t among = w->axes[i].interleaved, phase = among > 1 ? index.at[i] % among : 0;
        index.at[i] = (index.at[i] - phase) * w->axes[i].outputs + phase;
    }
    return index;
}

void pl_list_tiles(const pl_tiling *w, int64_t first, int64_t count, pl_tile_place *out_tiles) {
    const pl_conv *conv = w->conv;
    const int64_t counts[] = {w->axes[0].tiles, w->axes[1].tiles, w->axes[2].tiles};
    pl_output_pixel index = pl_place_of(first, counts[0], counts[1], counts[2]);
    for (pl_tile_place *t = out_tiles; t < out_tiles + count; t++, pl_advance(&index, 1, counts)) {
        pl_output_pixel input = t->place = place_tile(w, index);
        t->inner_inputs = t->inner_outputs = true;
        for (int i = 0; i < PL_IMAGE_AXES; i++) {
            const pl_window_axis *a = &conv->axes[i];
            const pl_axis_tiling *along = &w->axes[i];
            int64_t reach = ((along->chunks - 1) * along->taps + along->inputs - 1) * a->dilation;
            input.at[i] = input.at[i] * a->stride - a->pad_begin;
            t->inner_inputs &= input.at[i] >= 0 && input.at[i] + reach < a->size;
            t->inner_outputs &= t->place.at[i] + (along->outputs - 1) * a->dilation < a->positions;
        }
        t->x = t->inner_inputs ? pl_pixel_offset(&conv->x_pixels, &input) : 0;
        t->y = pl_pixel_offset(&conv->y_pixels, &t->place);
    }
}

static pl_output_pixel place_chunk(const pl_tiling *w, int64_t index) {
    pl_output_pixel chunk =
        pl_place_of(index, w->axes[0].chunks, w->axes[1].chunks, w->axes[2].chunks);
    for (int i = 0; i < PL_IMAGE_AXES; i++)
        chunk.at[i] *= w->axes[i].taps;
    return chunk;
}

/* Evenly spaced indices along one axis, of which those in [0, limit) exist, `stride` apart. */
typedef struct run {
    int count;
    int64_t first, step, limit, stride;
} run;

/* Lists the offsets of all the combinations of three runs, or PL_NO_OFFSET; returns how many. */
static int list_offsets(const run runs[PL_IMAGE_AXES], int64_t *out_offsets) {
    int count = 0;
    for (int64_t i = 0, z = runs[0].first; i < runs[0].count; i++, z += runs[0].step)
        for (int64_t j = 0, y = runs[1].first; j < runs[1].count; j++, y += runs[1].step) {
            bool on = z >= 0 && z < runs[0].limit && y >= 0 && y < runs[1].limit;
            int64_t line = on ? z * runs[0].stride + y * runs[1].stride : 0;
            uint64_t limit = on ? (uint64_t)runs[2].limit : 0;
            for (int64_t k = 0, x = runs[2].first; k < runs[2].count; k++, x += runs[2].step)
                out_offsets[count++] =
                    (uint64_t)x < limit ? line + x * runs[2].stride : PL_NO_OFFSET;
        }
    return count;
}

void pl_point_at(const pl_tiling *w, const float *base, const int64_t *offsets, int count,
                 const float **out_sources) {
    for (int i = 0; i < count; i++)
        out_sources[i] = offsets[i] == PL_NO_OFFSET ? w->zeros : base + offsets[i];
}

/* The inputs of one chunk of a tile whose first is at `origin`. */
static void input_runs(const pl_tiling *w, const pl_output_pixel *origin, int64_t index,
                       run out_runs[PL_IMAGE_AXES]) {
    const pl_conv *conv = w->conv;
    pl_output_pixel chunk = place_chunk(w, index);
    for (int i = 0; i < PL_IMAGE_AXES; i++) {
        const pl_window_axis *a = &conv->axes[i];
        out_runs[i] = (run){w->axes[i].inputs, origin->at[i] + chunk.at[i] * a->dilation,
                            a->dilation, a->size, conv->x_pixels.axes[i]};
    }
}

/* The offsets of the outputs of a tile from its first, which is at `place`. */
static void list_outputs(const pl_tiling *w, const pl_output_pixel *place, int64_t *out_offsets) {
    const pl_conv *conv = w->conv;
    run runs[PL_IMAGE_AXES];
    for (int i = 0; i < PL_IMAGE_AXES; i++)
        runs[i] = (run){w->axes[i].outputs, 0, conv->axes[i].dilation,
                        conv->axes[i].positions - place->at[i], conv->y_pixels.axes[i]};
    list_offsets(runs, out_offsets);
}

void pl_complete_tiling(pl_tiling *w, int64_t zeros, pl_scratch *scratch) {
    w->zeros = pl_scratch_zeros(scratch, zeros);
    w->input_offsets = pl_scratch_take(scratch, w->chunks * w->points, sizeof(int64_t));
    if (!scratch->base) return;
    for (int64_t chunk = 0; chunk < w->chunks; chunk++) {
        run runs[PL_IMAGE_AXES];
        input_runs(w, &(pl_output_pixel){0}, chunk, runs);
        list_offsets(runs, w->input_offsets + chunk * w->points);
    }
    list_outputs(w, &(pl_output_pixel){0}, w->output_offsets);
}

static void list_outer_inputs(const pl_tiling *w, const pl_tile_place *t, int64_t chunk,
                              const float *x, const float **out_inputs) {
    const pl_conv *conv = w->conv;
    pl_output_pixel origin = t->place;
    for (int i = 0; i < PL_IMAGE_AXES; i++)
        origin.at[i] = origin.at[i] * conv->axes[i].stride - conv->axes[i].pad_begin;
    run runs[PL_IMAGE_AXES];
    input_runs(w, &origin, chunk, runs);
    int64_t offsets[PL_MOST_POINTS];
    int count = list_offsets(runs, offsets);
    pl_point_at(w, x + origin.sample * conv->x_pixels.sample, offsets, count, out_inputs);
}

void pl_transform_inputs(const pl_tiling *w, const pl_tile_place *t, int64_t chunk, int64_t channel,
                         int64_t count, float *points, int64_t plane) {
    const float *x = w->conv->x + channel, *inputs[PL_MOST_POINTS];
    if (t->inner_inputs) {
        const int64_t *offsets = w->input_offsets + chunk * w->points;
        const float *first = x + t->x;
        for (int i = 0; i < w->points; i++)
            inputs[i] = first + offsets[i];
    } else {
        list_outer_inputs(w, t, chunk, x, inputs);
    }
    w->kernels->winograd->transform_inputs(w->rank, inputs, count,
                                           pl_tiles_ahead(&w->conv->x_pixels), points, plane);
}

const int64_t *pl_tile_outputs(const pl_tiling *w, const pl_tile_place *t,
                               int64_t storage[PL_MOST_OUTPUTS]) {
    if (t->inner_outputs) return w->output_offsets;
    list_outputs(w, &t->place, storage);
    return storage;
}

int pl_chunk_taps(const pl_tiling *w, int64_t chunk, const int64_t steps[PL_IMAGE_AXES],
                  int64_t out_offsets[PL_MOST_TAPS]) {
    pl_output_pixel first = place_chunk(w, chunk);
    run runs[PL_IMAGE_AXES];
    for (int i = 0; i < PL_IMAGE_AXES; i++)
        runs[i] = (run){w->axes[i].taps, first.at[i], 1, w->conv->axes[i].taps, steps[i]};
    return list_offsets(runs, out_offsets);
}
