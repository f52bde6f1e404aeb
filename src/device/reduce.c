#include "device/reduce.h"

#include "device/layout.h"
#include "device/sources.h"

static void write_source(pl_text *text, const void *key) {
    static const char kernels[] = {
#include "reduce_text.inc"
    };
    plait_dtype dtype = *(const plait_dtype *)key;
    pl_write_lines(text, dtype);
    pl_text_printf(text, "#define GREATEST (%s)\n#define LEAST (%s)\n%s",
                   dtype == PLAIT_UINT64  ? "UINT64_MAX"
                   : dtype == PLAIT_INT64 ? "(long)(UINT64_MAX >> 1)"
                   : dtype == PLAIT_INT32 ? "(int)(UINT64_MAX >> 33)"
                                          : "INFINITY",
                   pl_dtype_is_float(dtype) ? "-INFINITY" : "~GREATEST", kernels);
}

enum { FOLD, LOCATE, SCAN };
static const pl_kernel_source source = {"reduction", {"fold", "locate", "scan"}, write_source};

static void launch(pl_queue *queue, int entry, const pl_fold_parameters *p, const pl_tensor *to,
                   const pl_tensor *x, const pl_tensor *extremes) {
    pl_tensor there = pl_queue_operand(queue, x);
    pl_queue_launch(queue, &(pl_kernel_call){
                               pl_queue_module(queue, &source, &x->dtype, sizeof x->dtype),
                               entry,
                               {pl_groups_of_lines(&p->lines), p->lines.pieces},
                               p,
                               sizeof *p,
                               (const pl_tensor *[]){to, &there, extremes},
                               extremes ? 3 : 2,
                           });
}

static pl_line_layout lines_along(const pl_queue *queue, pl_along along) {
    return pl_lines_of(queue->device, along.outer, along.length, along.inner);
}

static pl_fold_parameters describe_fold(const pl_queue *queue, pl_reduce_kind kind,
                                        pl_along along) {
    static const int folds[] = {[PL_REDUCE_PRODUCT] = PL_FOLD_PRODUCT,
                                [PL_REDUCE_MIN] = PL_FOLD_MIN,
                                [PL_REDUCE_MAX] = PL_FOLD_MAX};
    int take = kind == PL_REDUCE_SUM_OF_MAGNITUDES ? PL_TAKE_MAGNITUDE
               : kind == PL_REDUCE_SUM_OF_SQUARES  ? PL_TAKE_SQUARE
                                                   : PL_TAKE_AS_IS;
    return (pl_fold_parameters){lines_along(queue, along), folds[kind], take};
}

void pl_device_fold(pl_queue *queue, pl_reduce_kind kind, pl_along along, const pl_tensor *to,
                    const pl_tensor *x) {
    pl_fold_parameters p = describe_fold(queue, kind, along);
    pl_cut_lines(queue->device, &p.lines);
    pl_tensor pieces = *x;
    if (p.lines.pieces > 1) {
        along.length = p.lines.pieces;
        pieces = pl_queue_scratch(queue, x->dtype, 3,
                                  (int64_t[]){along.outer, along.length, along.inner});
        launch(queue, FOLD, &p, &pieces, x, NULL);
        p = describe_fold(queue, pl_reduce_sequel(kind), along);
    }
    launch(queue, FOLD, &p, to, &pieces, NULL);
}

void pl_device_locate(pl_queue *queue, pl_along along, bool last, const pl_tensor *positions,
                      const pl_tensor *x, const pl_tensor *extremes) {
    launch(queue, LOCATE, &(pl_fold_parameters){lines_along(queue, along), .is_backwards = last},
           positions, x, extremes);
}

void pl_device_scan(pl_queue *queue, pl_scan_kind kind, pl_along along, const pl_tensor *to,
                    const pl_tensor *x) {
    pl_fold_parameters p = {lines_along(queue, along),
                            kind.multiplies ? PL_FOLD_PRODUCT : PL_FOLD_SUM, PL_TAKE_AS_IS,
                            kind.is_backwards, kind.is_exclusive};
    launch(queue, SCAN, &p, to, x, NULL);
}
