/* NonMaxSuppression. */
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/tensor/ranking.h"

enum { BOXES, SCORES, MOST_PER_CLASS, OVERLAP_LIMIT, SCORE_LIMIT };

/* At run time the kernel counts, and the limit need not be read. */
static pl_dim count_selected(pl_infer *c) {
    pl_algebra *algebra = c->algebra;
    if (!c->arena) return pl_dim_unknown(algebra);
    const pl_dim *dims = c->in[SCORES]->dims;
    pl_dim limit = pl_dim_max(algebra, pl_infer_size(c, MOST_PER_CLASS, 0), pl_dim_of(0));
    pl_dim each = pl_dim_min(algebra, dims[2], limit);
    return pl_dim_unknown_up_to(algebra,
                                pl_dim_mul(algebra, pl_dim_product(algebra, dims, 0, 2), each));
}

static void infer_suppression(pl_infer *c) {
    const pl_type *scores = c->in[SCORES];
    c->out[0].dtype = PLAIT_INT64;
    if (!pl_infer_rank(c, SCORES, 3, 3)) return;
    pl_infer_shape_is(c, BOXES, 3, (pl_dim[]){scores->dims[0], scores->dims[2], pl_dim_of(4)});
    for (int i = MOST_PER_CLASS; i <= SCORE_LIMIT; i++)
        pl_infer_scalar(c, i);
    pl_infer_set(c, 0, 2, (pl_dim[]){count_selected(c), pl_dim_of(3)});
}

typedef struct box {
    float low[2], high[2], area;
} box;

static box read_box(const float *fields, bool is_centred) {
    box result = {.area = 1};
    for (int i = 0; i < 2; i++) {
        float from = is_centred ? fields[i] - fields[i + 2] / 2 : fields[i];
        float to = is_centred ? fields[i] + fields[i + 2] / 2 : fields[i + 2];
        result.low[i] = from < to ? from : to;
        result.high[i] = from < to ? to : from;
        result.area *= result.high[i] - result.low[i];
    }
    return result;
}

static bool overlaps(const box *a, const box *b, float limit) {
    float shared = 1;
    for (int i = 0; i < 2; i++) {
        float low = a->low[i] > b->low[i] ? a->low[i] : b->low[i];
        float high = a->high[i] < b->high[i] ? a->high[i] : b->high[i];
        if (high <= low) return false;
        shared *= high - low;
    }
    return shared / (a->area + b->area - shared) > limit;
}

typedef struct suppressor {
    int64_t count, most; /* The boxes in a class, and the most to select from them. */
    float overlap_limit;
    const float *score_limit; /* May be NULL. */
    bool is_centred;
    pl_ranked *candidates;
    box *kept;
} suppressor;

/* Selects among the boxes of one class, best first. Writes each index to the last column of a row
 * of `out_rows`, and returns how many. */
static int64_t select_boxes(const suppressor *s, const float *boxes, const float *scores,
                            int64_t (*out_rows)[3]) {
    pl_ranked *heap = s->candidates;
    int64_t left = 0, selected = 0;
    for (int64_t i = 0; i < s->count; i++)
        if (!s->score_limit || scores[i] > *s->score_limit)
            heap[left++] = (pl_ranked){pl_key_of_real(scores[i]), -i}; /* Earlier boxes win ties. */
    pl_heap_make(heap, left);
    while (left > 0 && selected < s->most) {
        int64_t index = -heap[0].index, rival = 0;
        heap[0] = heap[--left];
        pl_heap_settle(heap, left);
        box candidate = read_box(boxes + 4 * index, s->is_centred);
        while (rival < selected && !overlaps(&candidate, &s->kept[rival], s->overlap_limit))
            rival++;
        if (rival < selected) continue;
        s->kept[selected] = candidate;
        out_rows[selected++][2] = index;
    }
    return selected;
}

static plait_status run_suppression(pl_run *c) {
    const pl_tensor *scores = c->in[SCORES];
    int64_t classes = scores->dims[1], groups = scores->dims[0] * classes, total = 0;
    suppressor s = {.count = scores->dims[2],
                    .score_limit = c->in[SCORE_LIMIT] ? c->in[SCORE_LIMIT]->data : NULL,
                    .is_centred = pl_attr_int(c->node, "center_point_box", 0) != 0};
    if (c->in[MOST_PER_CLASS])
        s.most = pl_clamp(pl_tensor_int(c->in[MOST_PER_CLASS], 0), 0, s.count);
    if (c->in[OVERLAP_LIMIT]) s.overlap_limit = *(const float *)c->in[OVERLAP_LIMIT]->data;
    if (!(s.overlap_limit >= 0 && s.overlap_limit <= 1))
        return pl_run_fail(c, "iou_threshold is %g, which is not from 0 to 1", s.overlap_limit);
    s.candidates = pl_run_scratch(c, (size_t)s.count, sizeof(pl_ranked));
    s.kept = pl_run_scratch(c, (size_t)s.most, sizeof(box));
    int64_t(*rows)[3] = pl_run_scratch(c, (size_t)(groups * s.most), sizeof *rows);
    PL_TRY(pl_status(c->env));
    for (int64_t group = 0; group < groups && s.most > 0; group++) {
        PL_TRY(pl_poll(c->env));
        int64_t end =
            total + select_boxes(&s,
                                 (const float *)c->in[BOXES]->data + group / classes * s.count * 4,
                                 (const float *)scores->data + group * s.count, rows + total);
        for (; total < end; total++) {
            rows[total][0] = group / classes;
            rows[total][1] = group % classes;
        }
    }
    PL_TRY(pl_run_allocate(c, 0, 2, (int64_t[]){total, 3}));
    memcpy(c->out[0]->data, rows, (size_t)total * sizeof *rows);
    return PLAIT_OK;
}

const pl_op pl_tensor_suppress_ops[] = {
    {"NonMaxSuppression", .flags = PL_OP_ZERO_GRADIENT, .infer = infer_suppression,
     .run = run_suppression, .axes = &pl_axes_lost},
    {0},
};
