/* CtcLoss: connectionist temporal classification, which the standard lacks and training needs.
 *
 * It takes log-probabilities [samples, frames, classes], int64 labels [samples, length] that are
 * padded with negative numbers or with `blank`, and optionally each sample's int64 count of frames.
 * It gives each sample's negative log-likelihood, and the slope of that in its log-probabilities.
 */
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/core/vjp.h"
#include "ops/nn/reals.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The alignments of one sample's labels with its frames. */
typedef struct lattice {
    const pl_tensor *scores;
    int64_t first, frames, classes; /* `first` is where the sample starts in `scores`. */
    int64_t *states, count;         /* The labels, with a blank between them and at each end. */
    double *forward;                /* [frames, count] */
    double *backward, *slopes;      /* [count] and [classes], for one frame. */
} lattice;

static double log_add(double a, double b) {
    double high = a > b ? a : b, low = a > b ? b : a;
    return low == -INFINITY ? high : high + log1p(exp(low - high));
}

static double score(const lattice *l, int64_t frame, int64_t state) {
    return pl_real_at(l->scores, l->first + frame * l->classes + l->states[state]);
}

/* A path may pass over the blank ahead of a label, unless that parts two equal labels. */
static bool may_skip_to(const lattice *l, int64_t state) {
    return state >= 2 && state < l->count && l->states[state] != l->states[state - 2];
}

/* Fills in the log-probability of reaching each state at each frame, short of that frame's own
 * score, and returns the log-likelihood. */
static double sweep_forward(const lattice *l) {
    double *reached = l->backward;
    for (int64_t s = 0; s < l->count; s++)
        reached[s] = s == 0 ? 0 : -INFINITY;
    for (int64_t t = 0; t < l->frames; t++) {
        double *row = l->forward + t * l->count;
        for (int64_t s = l->count - 1; s >= 0; s--) {
            row[s] = s > 0 ? log_add(reached[s], reached[s - 1]) : reached[s];
            if (may_skip_to(l, s)) row[s] = log_add(row[s], reached[s - 2]);
            reached[s] = row[s] + score(l, t, s);
        }
    }
    return log_add(reached[l->count - 1], l->count > 1 ? reached[l->count - 2] : -INFINITY);
}

/* A class's slope at a frame is minus the share of the paths that give it there. */
static void sweep_backward(const lattice *l, double likelihood, const pl_tensor *out_slopes) {
    double *rest = l->backward;
    for (int64_t s = 0; s < l->count; s++)
        rest[s] = s == l->count - 1 ? 0 : -INFINITY;
    for (int64_t t = l->frames - 1; t >= 0; t--) {
        for (int64_t s = 0; s < l->count; s++)
            l->slopes[l->states[s]] = 0;
        for (int64_t s = 0; s < l->count; s++) {
            if (s + 1 < l->count) rest[s] = log_add(rest[s], rest[s + 1]);
            if (may_skip_to(l, s + 2)) rest[s] = log_add(rest[s], rest[s + 2]);
            rest[s] += score(l, t, s);
            l->slopes[l->states[s]] -= exp(l->forward[t * l->count + s] + rest[s] - likelihood);
        }
        for (int64_t s = 0; s < l->count; s++)
            pl_real_set(out_slopes, l->first + t * l->classes + l->states[s],
                        l->slopes[l->states[s]]);
    }
}

typedef struct job {
    pl_run *c;
    int64_t most_states;
    size_t room; /* The reals that a worker needs. */
    int64_t *states;
    double *reals;
} job;

static lattice lattice_of(const job *j, int64_t sample, int worker) {
    const pl_tensor *scores = j->c->in[0], *labels = j->c->in[1], *frames = j->c->in[2];
    int64_t blank = pl_attr_int(j->c->node, "blank", 0);
    lattice l = {scores, sample * scores->dims[1] * scores->dims[2],
                 frames ? pl_tensor_int(frames, sample) : scores->dims[1], scores->dims[2],
                 j->states + worker * j->most_states};
    l.slopes = j->reals + (size_t)worker * j->room;
    l.backward = l.slopes + l.classes;
    l.forward = l.backward + j->most_states;
    l.states[l.count++] = blank;
    for (int64_t i = 0; i < labels->dims[1]; i++) {
        int64_t label = ((const int64_t *)labels->data)[sample * labels->dims[1] + i];
        if (label < 0 || label == blank) continue;
        l.states[l.count++] = label;
        l.states[l.count++] = blank;
    }
    return l;
}

static plait_status check_sample(const job *j, int64_t sample) {
    pl_run *c = j->c;
    lattice l = lattice_of(j, sample, 0);
    if (l.frames < 0 || l.frames > l.scores->dims[1])
        return pl_run_fail(c, "a sample is said to have %" PRId64 " frames, and there are %" PRId64,
                           l.frames, l.scores->dims[1]);
    int64_t needed = 0;
    for (int64_t s = 1; s < l.count; s += 2) {
        if (l.states[s] >= l.classes)
            return pl_run_fail(c, "a label is %" PRId64 ", and there are %" PRId64 " classes",
                               l.states[s], l.classes);
        needed += s == 1 || may_skip_to(&l, s) ? 1 : 2;
    }
    if (needed <= l.frames) return PLAIT_OK;
    return pl_run_fail(c,
                       "a sample's %" PRId64 " labels need %" PRId64 " frames, and it has %" PRId64,
                       l.count / 2, needed, l.frames);
}

static void align_samples(void *user, int64_t begin, int64_t end, int worker) {
    const job *j = user;
    for (int64_t sample = begin; sample < end; sample++) {
        lattice l = lattice_of(j, sample, worker);
        double likelihood = sweep_forward(&l);
        if (j->c->out[0]) pl_real_set(j->c->out[0], sample, -likelihood);
        if (j->c->out[1]) sweep_backward(&l, likelihood, j->c->out[1]);
    }
}

static plait_status run_ctc(pl_run *c) {
    const double cycles_for_a_state = 200;
    const int64_t *dims = c->in[0]->dims;
    size_t workers = (size_t)pl_threads_count(c->threads);
    job j = {c, 2 * c->in[1]->dims[1] + 1};
    if (__builtin_mul_overflow(j.most_states, dims[1] + 1, &j.room) ||
        __builtin_add_overflow(j.room, dims[2], &j.room))
        j.room = SIZE_MAX;
    j.states = pl_run_scratch(c, (size_t)j.most_states, workers * sizeof *j.states);
    j.reals = pl_run_scratch(c, j.room, workers * sizeof *j.reals);
    if (!j.states || !j.reals) return pl_status(c->env);
    for (int64_t sample = 0; sample < dims[0]; sample++)
        PL_TRY(check_sample(&j, sample));
    if (c->out[1] && dims[1] > 0) memset(c->out[1]->data, 0, pl_tensor_bytes(c->out[1]));
    pl_parallel(c->threads, dims[0], cycles_for_a_state * (double)j.room, align_samples, &j);
    return PLAIT_OK;
}

static void infer_ctc(pl_infer *c) {
    if (!pl_infer_rank(c, 0, 3, 3) || !pl_infer_rank(c, 1, 2, 2)) return;
    pl_dim samples = pl_infer_equal(c, c->in[0]->dims[0], c->in[1]->dims[0], "counts of samples");
    pl_infer_shape_is(c, 2, 1, &samples);
    int64_t blank = pl_attr_int(c->node, "blank", 0);
    pl_dim classes = c->in[0]->dims[2];
    pl_infer_check(
        c,
        blank >= 0 && blank < INT64_MAX && pl_require_le(c->algebra, pl_dim_of(blank + 1), classes),
        "the blank is %" PRId64 ", and there are %s classes", blank, pl_dim_label(classes).text);
    pl_infer_set(c, 0, 1, &samples);
    pl_infer_like(c, 1, 0);
}

static void vjp_ctc(pl_vjp *c) {
    c->in_grad[0] = pl_mul(c->b, pl_unsqueeze(c->b, c->out_grad[0], PL_INTS(1, 2)), c->out[1]);
}

const pl_op pl_math_ctc_ops[] = {
    {"CtcLoss", PL_FUSED_DOMAIN, .infer = infer_ctc, .run = run_ctc, .vjp = vjp_ctc,
     .computes_in = PL_F32 | PL_F64},
    {0},
};
