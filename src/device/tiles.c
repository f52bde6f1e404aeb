#include "device/tiles.h"

#include "device/layout.h"
#include "device/sources.h"

/* A module has every size of tile, so that new sizes need no compilation. */
typedef struct key {
    int left, right, tensor_cores;
    pl_function_kind activation;
} key;

static void write_source(pl_text *text, const void *user) {
    static const char operands[] = {
#include "product_operands_text.inc"
    };
    static const char kernels[] = {
#include "product_text.inc"
    };
    const key *k = user;
    pl_text_printf(text, "#define LEFT %d\n#define RIGHT %d\n#define TENSOR_CORES %d\n", k->left,
                   k->right, k->tensor_cores);
    pl_write_epilogue(text, k->activation);
    pl_text_printf(text, "%s%s", operands, kernels);
}

enum { SMALL_TILES, LARGE_TILES, FEW_ROWS, ADD_SPANS };
static const pl_kernel_source source = {
    "product", {"small_tiles", "large_tiles", "few_rows", "add_spans"}, write_source};

/* Layouts */

bool pl_has_quads(const pl_tensor *tensor) {
    size_t quad = 4 * pl_dtype_size(tensor->dtype);
    bool has = tensor->data && pl_stride_back(tensor, 0) == 1 && pl_size_back(tensor, 0) % 4 == 0 &&
               (uintptr_t)tensor->data % quad == 0;
    for (int back = 1; back < tensor->rank; back++)
        has = has && pl_stride_back(tensor, back) % 4 == 0;
    return has;
}

static int64_t distance(const pl_tensor *matrix, int back) {
    int64_t stride = pl_stride_back(matrix, back);
    return stride == 0 ? INT64_MAX : pl_max(stride, -stride);
}

pl_matrix_layout pl_layout_of_matrix(const pl_tensor *matrix) {
    bool is_minor_depth = distance(matrix, 0) <= distance(matrix, 1);
    pl_tensor view = is_minor_depth ? *matrix : pl_transposed(matrix);
    return (pl_matrix_layout){{pl_stride_back(&view, 3), pl_stride_back(&view, 2)},
                              pl_stride_back(&view, 1),
                              pl_stride_back(&view, 0),
                              is_minor_depth,
                              pl_has_quads(&view)};
}

/* Launching */

static int64_t batches_of(const pl_tiled_product *t) {
    return t->outer_batches * t->inner_batches;
}

static pl_kernel_module *module_for(pl_queue *queue, const pl_tiled_product *t) {
    key k = {t->left_kind, t->scales.data ? PL_AS_CODES : pl_format_of(t->right.dtype),
             queue->precision != PLAIT_PRECISION_FLOAT32 && queue->device->facts.has_tensor_cores,
             t->epilogue->activation};
    return pl_queue_module(queue, &source, &k, sizeof k);
}

void pl_expect_product(pl_queue *queue, const pl_tiled_product *t) {
    module_for(queue, t);
}

static void launch(pl_queue *queue, pl_tiled_product *t, int entry, int64_t groups,
                   const pl_tensor *partial_sums) {
    pl_product_parameters *p = &t->p;
    p->rows = pl_divisor_of(t->rows);
    p->columns = pl_divisor_of(t->columns);
    p->inner_batches = pl_divisor_of(t->inner_batches);
    p->batches = (int)batches_of(t);
    p->depth = (int)t->depth;
    p->epilogue = t->epilogue->parameters;
    pl_queue_launch(queue, &(pl_kernel_call){
                               module_for(queue, t),
                               entry,
                               {groups, entry == ADD_SPANS ? 1 : p->spans},
                               PL_ARGUMENTS(*p, PL_TERMS(t->epilogue), &t->result, partial_sums,
                                            &t->left, &t->right, &t->scales, &t->zeros),
                           });
}

static void add_spans(pl_queue *queue, pl_tiled_product *t, const pl_tensor *sums) {
    launch(queue, t, ADD_SPANS, pl_groups_for(batches_of(t) * t->rows * t->columns, 1), sums);
}

void pl_finish_product(pl_queue *queue, pl_tiled_product *t, const pl_tensor *sums) {
    t->p.spans = 1;
    add_spans(queue, t, sums);
}

static int64_t count_tiles(const pl_tiled_product *t, int64_t rows, int64_t columns) {
    return batches_of(t) * pl_ceil_div(t->rows, rows) * pl_ceil_div(t->columns, columns);
}

/* A large tile reads half as much for each sum. It pays if the tiles are nearly full, and if there
 * is work enough for the device, be it by cutting a long depth. */
static int choose_entry(const pl_device *device, const pl_tiled_product *t) {
    enum { LONG_SPAN = 1024 };
    if (t->left_kind == PL_LEFT_MATRIX && t->rows <= PL_THIN_ROWS) return FEW_ROWS;
    int64_t large = count_tiles(t, PL_LARGE_TILE, PL_LARGE_TILE);
    bool is_full = 4 * large * 7 <= count_tiles(t, PL_SMALL_TILE, PL_SMALL_TILE) * 8;
    bool is_enough = large * pl_max(t->depth / LONG_SPAN, 1) >= 2 * device->facts.compute_units;
    return is_full && is_enough ? LARGE_TILES : SMALL_TILES;
}

/* Few rows are read along the depth, in quads if the right operand is too. */
static void read_left_along_depth(pl_product_parameters *p) {
    pl_matrix_layout *left = &p->left;
    left->is_aligned = left->is_aligned && left->is_minor_depth && p->right.is_minor_depth;
    if (left->is_minor_depth) return;
    int step = left->major_step;
    left->major_step = left->minor_step;
    left->minor_step = step;
    left->is_minor_depth = true;
}

void pl_launch_product(pl_queue *queue, pl_tiled_product *t) {
    enum { SHORTEST_SPAN = 48, SHORTEST_THIN_SPAN = 512, THIN_COLUMNS = 16 };
    pl_product_parameters *p = &t->p;
    int entry = choose_entry(queue->device, t);
    int64_t side = entry == LARGE_TILES ? PL_LARGE_TILE : PL_SMALL_TILE, width = side;
    if (entry == FEW_ROWS) read_left_along_depth(p);
    if (entry == FEW_ROWS && p->right.is_minor_depth) width = THIN_COLUMNS;
    p->row_tiles = pl_divisor_of(pl_ceil_div(t->rows, side));
    p->column_tiles = pl_divisor_of(pl_ceil_div(t->columns, width));
    int64_t tiles = count_tiles(t, side, width);
    int64_t spans = pl_parts_to_fill(
        queue->device, tiles, t->depth / (entry == FEW_ROWS ? SHORTEST_THIN_SPAN : SHORTEST_SPAN));
    p->span = (int)pl_max(pl_round_up(pl_ceil_div(t->depth, spans), PL_DEPTH_STEP), 1);
    p->spans = (int)pl_max(pl_ceil_div(t->depth, p->span), 1);
    pl_tensor sums = {0};
    if (p->spans > 1)
        sums = pl_queue_scratch(queue, PLAIT_FLOAT32, 4,
                                (int64_t[]){p->spans, batches_of(t), t->rows, t->columns});
    launch(queue, t, entry, tiles, &sums);
    if (p->spans > 1) add_spans(queue, t, &sums);
}
