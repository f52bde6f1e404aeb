/* ImageNorm(X, scale, bias) is GroupNormalization, with its num_groups and epsilon, followed by the
 * activation of an epilogue. */
#include "kernels/channels.h"
#include "ops/fused/image.h"

#include <math.h>

/* Pixels are taken in pieces that stay in the first-level cache between two passes. */
enum { PIECE_FLOATS = 8192, LEAST_PIXELS = 16 };

/* One sample. */
typedef struct image {
    const struct pl_kernels *kernels;
    const float *x, *scale, *bias;
    float *y;
    int64_t pixels, channels, piece, pieces;
    pl_epilogue epilogue;
    float *means, *squares; /* [piece, channel] */
} image;

static image describe(const pl_run *c) {
    const pl_tensor *x = c->in[0];
    image m = {c->kernels,           x->data,
               c->in[1]->data,       c->in[2]->data,
               c->out[0]->data,      pl_product(x->dims, 1, x->rank - 1),
               x->dims[x->rank - 1], .epilogue = pl_epilogue_from_attrs(c->node)};
    m.piece = pl_max(PIECE_FLOATS / m.channels, LEAST_PIXELS);
    m.pieces = pl_ceil_div(m.pixels, m.piece);
    return m;
}

static int64_t pixels_in(const image *m, int64_t piece) {
    return pl_min(m->piece, m->pixels - piece * m->piece);
}

static void scale_pieces(void *user, int64_t begin, int64_t end, int worker) {
    const image *m = user;
    for (int64_t i = begin; i < end; i++) {
        float *y = m->y + i * m->piece * m->channels;
        m->kernels->channels->scale(y, m->x + (y - m->y), pixels_in(m, i), m->channels, m->scale,
                                    m->bias);
        pl_result_tile piece = {y, .height = 1, .width = pixels_in(m, i) * m->channels};
        m->kernels->epilogue->apply(&m->epilogue, PL_EPILOGUE_ACTIVATION, &piece);
    }
}

static void measure_pieces(void *user, int64_t begin, int64_t end, int worker) {
    const image *m = user;
    for (int64_t i = begin; i < end; i++)
        m->kernels->channels->measure(m->x + i * m->piece * m->channels, pixels_in(m, i),
                                      m->channels, m->means + i * m->channels,
                                      m->squares + i * m->channels);
}

static void each_piece(pl_run *c, image *m, pl_range_function *work) {
    pl_parallel(c->threads, m->pieces, (double)(m->piece * m->channels) / 2, work, m);
}

/* Pools the measures of channels [first, end), and gives each the scale and bias that normalise it.
 */
static void normalise_group(const pl_run *c, const image *m, int64_t first, int64_t end,
                            float epsilon, float *scale, float *bias) {
    double count = (double)m->pixels * (double)(end - first), mean = 0, squares = 0;
    for (int64_t i = 0; i < m->pieces; i++)
        for (int64_t channel = first; channel < end; channel++)
            mean += (double)pixels_in(m, i) * m->means[i * m->channels + channel];
    mean /= count;
    for (int64_t i = 0; i < m->pieces; i++)
        for (int64_t channel = first; channel < end; channel++) {
            double deviation = m->means[i * m->channels + channel] - mean;
            squares += m->squares[i * m->channels + channel] +
                       (double)pixels_in(m, i) * deviation * deviation;
        }
    for (int64_t channel = first; channel < end; channel++) {
        scale[channel] = (float)(pl_floats_in(c, 1)[channel] / sqrt(squares / count + epsilon));
        bias[channel] = (float)(pl_floats_in(c, 2)[channel] - mean * scale[channel]);
    }
}

static plait_status run_norm(pl_run *c) {
    image m = describe(c);
    int64_t members = m.channels / pl_attr_int(c->node, "num_groups", 1);
    float epsilon = pl_attr_float(c->node, "epsilon", 1e-5f);
    float *scale = pl_run_scratch(c, (size_t)((m.pieces + 1) * m.channels), 2 * sizeof(float));
    if (!scale) return pl_status(c->env);
    float *bias = scale + m.channels;
    m.scale = scale;
    m.bias = bias;
    m.means = bias + m.channels;
    m.squares = m.means + m.pieces * m.channels;
    for (int64_t sample = 0; sample < c->in[0]->dims[0]; sample++) {
        each_piece(c, &m, measure_pieces);
        for (int64_t first = 0; first < m.channels; first += members)
            normalise_group(c, &m, first, first + members, epsilon, scale, bias);
        each_piece(c, &m, scale_pieces);
        m.x += m.pixels * m.channels;
        m.y += m.pixels * m.channels;
    }
    return PLAIT_OK;
}

static void infer_norm(pl_infer *c) {
    const pl_dim *channels = &c->in[0]->dims[c->in[0]->rank - 1];
    pl_infer_shape_is(c, 1, 1, channels);
    pl_infer_shape_is(c, 2, 1, channels);
    pl_infer_like(c, 0, 0);
}

const pl_op pl_fused_image_norm_ops[] = {
    {"ImageNorm", PL_FUSED_DOMAIN, .infer = infer_norm, .run = run_norm, .overwrites = PL_INPUT(0),
     .flags = PL_OP_CHANNELS_LAST},
    {0},
};
