#include "device/recurrent.h"

#include "device/layout.h"
#include "device/map.h"
#include "device/product.h"
#include "device/sources.h"

static void write_source(pl_text *text, const void *key) {
    static const char kernels[] = {
#include "recurrent_text.inc"
    };
    pl_write_lines(text, PLAIT_FLOAT32);
    pl_write_real_helpers(text, PLAIT_FLOAT32);
    pl_text_printf(text, "%s", kernels);
}

enum { ADVANCE, PULL_BACK };
static const pl_kernel_source source = {"recurrent", {"advance", "pull_back_cells"}, write_source};

/* The sequences that either direction passes to its kernel. */
enum { GIVEN, LIVE, GATES, BEFORE, KEPT, RESULT, PRODUCT, SEQUENCES };

typedef struct walk {
    pl_tensor whole[SEQUENCES], now[SEQUENCES];
    int64_t length;
    bool is_reversed;
} walk;

static walk begin_walk(pl_queue *queue, const pl_device_steps *s, bool goes_back,
                       const pl_tensor *given, const pl_tensor *result, const pl_tensor *product) {
    const pl_tensor *sequences[SEQUENCES] = {given,   s->live, s->gates, s->before,
                                             s->kept, result,  product};
    walk w = {.length = given->dims[0], .is_reversed = s->is_reversed != goes_back};
    for (int i = 0; i < SEQUENCES; i++)
        w.whole[i] = pl_queue_operand(queue, sequences[i]);
    return w;
}

static pl_tensor at_step(const walk *w, int sequence, int64_t step) {
    return pl_item_of(&w->whole[sequence], 1, w->is_reversed ? w->length - 1 - step : step);
}

static void go_to(walk *w, int64_t step) {
    for (int i = 0; i < SEQUENCES; i++)
        w->now[i] = at_step(w, i, step);
}

static pl_cell_parameters describe(const pl_queue *queue, const pl_device_steps *s, int64_t depth) {
    return (pl_cell_parameters){pl_lines_of(queue->device, pl_tensor_count(s->hidden), depth, 1),
                                pl_divisor_of(s->hidden->dims[1]), s->gate_count};
}

/* One kernel does a whole step, while it is quicker for each sample to read all of R than to launch
 * a product too. */
void pl_device_step_through(pl_queue *queue, const pl_device_steps *s, const pl_tensor *x,
                            const pl_tensor *bias, const pl_tensor *y) {
    enum { MOST_REREAD = 1 << 22, FEW_SAMPLES = 4 };
    walk w = begin_walk(queue, s, false, x, y, NULL);
    pl_tensor r = pl_queue_operand(queue, s->r), columns = pl_transposed(&r);
    pl_tensor shift = pl_queue_operand(queue, bias), products = {0};
    if (pl_failed(queue->env) || w.length == 0 || pl_tensor_count(s->hidden) == 0) return;
    int64_t batch = s->hidden->dims[0];
    if (batch > FEW_SAMPLES && batch * pl_tensor_count(&r) > MOST_REREAD)
        products = pl_queue_scratch(queue, PLAIT_FLOAT32, 2, x->dims + 1);
    pl_cell_parameters p = describe(queue, s, products.data ? 0 : r.dims[1]);
    pl_kernel_module *module = pl_queue_module(queue, &source, "", 0);
    pl_tensor first = at_step(&w, BEFORE, 0);
    pl_device_copy(queue, &first, s->hidden);
    for (int64_t step = 0; step < w.length && !pl_poll_at(queue->env, step); step++) {
        size_t mark = pl_queue_mark(queue);
        go_to(&w, step);
        pl_tensor next = step + 1 < w.length ? at_step(&w, BEFORE, step + 1) : *s->hidden;
        if (products.data) pl_device_multiply(queue, &w.now[BEFORE], &columns, NULL, &products);
        pl_queue_launch(queue, &(pl_kernel_call){
                                   module,
                                   ADVANCE,
                                   {pl_groups_of_lines(&p.lines)},
                                   PL_ARGUMENTS(p, &w.now[GIVEN], &r, &shift, &products,
                                                &w.now[BEFORE], &w.now[LIVE], &w.now[GATES],
                                                &w.now[RESULT], &next, &w.now[KEPT], s->cell),
                               });
        pl_queue_drop_scratch(queue, mark);
    }
}

void pl_device_step_back(pl_queue *queue, const pl_device_steps *s, const pl_tensor *dy,
                         const pl_tensor *dx, const pl_tensor *dproduct) {
    walk w = begin_walk(queue, s, true, dy, dx, dproduct);
    pl_tensor r = pl_queue_operand(queue, s->r);
    pl_cell_parameters p = describe(queue, s, 0);
    pl_kernel_module *module = pl_queue_module(queue, &source, "", 0);
    pl_device_epilogue adding = {.terms[PL_EPILOGUE_RESIDUAL] = s->hidden};
    for (int64_t step = 0; step < w.length && !pl_poll_at(queue->env, step); step++) {
        size_t mark = pl_queue_mark(queue);
        go_to(&w, step);
        pl_queue_launch(queue, &(pl_kernel_call){
                                   module,
                                   PULL_BACK,
                                   {pl_groups_for(p.lines.count, 1)},
                                   PL_ARGUMENTS(p, &w.now[GATES], &w.now[GIVEN], &w.now[BEFORE],
                                                &w.now[KEPT], &w.now[LIVE], &w.now[RESULT],
                                                &w.now[PRODUCT], s->hidden, s->cell),
                               });
        pl_device_multiply(queue, &w.now[dproduct ? PRODUCT : RESULT], &r, &adding, s->hidden);
        pl_queue_drop_scratch(queue, mark);
    }
}
