/* The parameters of the kernels, which the host and the devices both compile. Every field has 32
 * bits, so all agree on the layout and there is no padding. Strides count elements. */
#ifndef PL_DEVICE_KERNELS_PARAMETERS_H
#define PL_DEVICE_KERNELS_PARAMETERS_H

enum { PL_GROUP_THREADS = 256 };

/* A size, with what turns a division by it into a multiplication. */
typedef struct pl_divisor {
    int size;
    unsigned multiplier;
    int shift;
} pl_divisor;

/* Walks: a thread for each few positions of a shape. Axes are listed from the last to the first. */

enum { PL_WALK_AXES = 6, PL_WALK_BATCH = 4, PL_MAP_INPUTS = 16, PL_SQUARE_SIDE = 32 };

typedef struct pl_walk {
    int count, rank;
    pl_divisor sizes[PL_WALK_AXES];
} pl_walk;

typedef struct pl_steps {
    int along[PL_WALK_AXES];
} pl_steps;

typedef struct pl_map_parameters {
    pl_walk walk;
    pl_steps to, from[PL_MAP_INPUTS];
} pl_map_parameters;

typedef struct pl_copy_parameters {
    pl_walk walk;
    pl_steps to, from;
    int width;
    int rows, columns; /* Of a transposition. */
} pl_copy_parameters;

/* Lines: a team of `lanes` threads for each line of dense [outer, length, inner] along its middle
 * axis, or for each of its `pieces`, which are `piece` long. */

typedef struct pl_line_layout {
    int count, length;
    pl_divisor inner;
    int lanes, pieces, piece;
} pl_line_layout;

enum { PL_FOLD_SUM, PL_FOLD_PRODUCT, PL_FOLD_MIN, PL_FOLD_MAX };

enum { PL_TAKE_AS_IS, PL_TAKE_MAGNITUDE, PL_TAKE_SQUARE };

typedef struct pl_fold_parameters {
    pl_line_layout lines;
    int how, take;
    int is_backwards; /* A scan goes from the end, and a search finds the last. */
    int is_exclusive;
} pl_fold_parameters;

typedef struct pl_row_parameters {
    pl_line_layout lines;
    int variant; /* A softmax's logarithm, a norm that centres, or the greatest of a ranking. */
    float epsilon;
    int scale_step, bias_step; /* From one line's to the next's. */
    int wanted;                /* Of a ranking. */
} pl_row_parameters;

/* Epilogues */

/* How much a term has: one element, one for each column, or one for each result. */
enum { PL_TERM_SCALAR, PL_TERM_ROW, PL_TERM_WHOLE };

typedef struct pl_epilogue_parameters {
    float alpha, beta, low, high;
    int bias, residual, factor, skip, clamp_mask;
} pl_epilogue_parameters;

/* Products: result = left right, for each of a batch that has two axes. */

/* What the left operand is. Patches are the windows of an image, with a row for each pixel of a
 * convolution's result; or, for its weights' gradient, with a column for each. */
enum { PL_LEFT_MATRIX, PL_LEFT_PATCHES, PL_LEFT_TRANSPOSED_PATCHES };

/* How the elements of an operand are stored. */
enum { PL_AS_FLOAT32, PL_AS_FLOAT16, PL_AS_BFLOAT16, PL_AS_CODES };

enum { PL_SMALL_TILE = 64, PL_LARGE_TILE = 128, PL_DEPTH_STEP = 16, PL_THIN_ROWS = 4 };

/* An operand is read in quads along its minor axis, which is the depth or else the other one. */
typedef struct pl_matrix_layout {
    int batch_steps[2];
    int major_step, minor_step;
    int is_minor_depth;
    int is_aligned; /* Each quad is one vector. */
} pl_matrix_layout;

/* Tap t of the window at position p is on pixel p * stride + t * dilation + origin. */
typedef struct pl_patch_axis {
    pl_divisor positions, taps;
    int size, stride, dilation, origin;
    int step;
} pl_patch_axis;

typedef struct pl_patch_layout {
    pl_patch_axis axes[3];
    pl_divisor channels;
    int sample_step;
} pl_patch_layout;

/* Codes from the low bits up, with a scale and perhaps a zero for each block of the minor axis. */
typedef struct pl_code_layout {
    int bits, blocks;
    pl_divisor block;
    float common_zero;
} pl_code_layout;

/* Where a result goes. Its row is taken apart by `sizes`, from the last to the first. */
typedef struct pl_result_layout {
    pl_divisor sizes[3];
    int row_steps[4], column_step, batch_steps[2], origin;
    int batch_columns; /* How far the epilogue's rows move on with each of the batch's last axis. */
} pl_result_layout;

typedef struct pl_product_parameters {
    pl_divisor rows, columns, inner_batches, row_tiles, column_tiles;
    int batches, depth;
    int span, spans; /* The second axis of groups cuts the depth. */
    pl_matrix_layout left, right;
    pl_patch_layout patches;
    pl_code_layout codes;
    pl_result_layout result;
    pl_epilogue_parameters epilogue;
} pl_product_parameters;

/* Windows that are summed directly */

enum {
    PL_SLIDE_WEIGHTED,
    PL_SLIDE_MAX,
    PL_SLIDE_MEAN,
    PL_SLIDE_PADDED_MEAN,
    PL_SLIDE_WINNER, /* The number of the first tap that has the greatest element. */
    PL_SLIDE_CREDIT, /* Transposed: the sum of the elements whose winner is this tap. */
};

typedef struct pl_slide_axis {
    pl_divisor results, stride, taps;
    int sources, dilation, pad_begin, pad_end;
    int source_step, weight_step;
} pl_slide_axis;

typedef struct pl_slide_parameters {
    int count, how, is_transposed;
    pl_slide_axis axes[3];
    pl_divisor channels, group_results, group_sources; /* Of the result; and those of one group. */
    int sample_step, channel_step;
    int weight_group_step, weight_source_step, weight_result_step;
    pl_epilogue_parameters epilogue;
    pl_line_layout lines; /* For the weights' gradient: one along the pixels for each weight. */
} pl_slide_parameters;

/* Norms of images, which are [sets, pixels, channels] */

enum { PL_GATE_NONE, PL_GATE_MASK, PL_GATE_SLOPE };

typedef struct pl_image_norm_parameters {
    pl_line_layout lines;  /* Along the pixels. */
    pl_line_layout groups; /* Along all the pieces of all the channels of a group. */
    pl_divisor pixels, channels, group_channels;
    int count, gate;
    float epsilon;
    pl_epilogue_parameters epilogue;
} pl_image_norm_parameters;

/* Recurrent cells, of which there is a line for each unit of each sample */

typedef struct pl_cell_parameters {
    pl_line_layout lines;
    pl_divisor size;
    int kind; /* The number of gates. */
} pl_cell_parameters;

/* Attention */

/* Its operands: those of kernels/attention.h, its gradients, and one for what lies between kernels.
 */
enum {
    PL_AT_QUERIES,
    PL_AT_KEYS,
    PL_AT_VALUES,
    PL_AT_BIAS,
    PL_AT_CONDITION,
    PL_AT_MASK,
    PL_AT_LIMIT,
    PL_AT_MASKED_ROWS,
    PL_AT_START,
    PL_AT_SINK,
    PL_AT_RESULT,
    PL_AT_STATISTICS,
    PL_AT_OF_RESULT,
    PL_AT_OF_QUERIES,
    PL_AT_OF_KEYS,
    PL_AT_OF_VALUES,
    PL_AT_OF_SCORES,
    PL_AT_SCRATCH,
    PL_AT_OPERANDS,
};

/* A tile has 16 rows of threads, and this many keys; a head has up to four such blocks of columns.
 */
enum { PL_TILE_THREAD_ROWS = 16, PL_TILE_COLUMNS = 64, PL_MOST_HEAD_BLOCKS = 4 };

typedef struct pl_head_layout {
    int batch_steps[2], head_step, row_step, column_step;
} pl_head_layout;

typedef struct pl_attention_parameters {
    pl_divisor inner_batches, heads, group, tiles;
    int all_heads, queries, keys, key_size, value_size;
    int span, spans; /* The second axis of groups cuts the keys. */
    float scale, softcap, fill;
    int fill_when, zero_nan, zero_blind;
    pl_head_layout of[PL_AT_SCRATCH];
} pl_attention_parameters;

/* Indices */

enum { PL_MOST_INDEXED_AXES = 8, PL_SCATTER_REPLACES = -1 };

/* Each position of the walk has a value, a tuple of indices, and an origin in the data. */
typedef struct pl_index_parameters {
    pl_walk walk;
    pl_steps values, indices, origins;
    int width, index_width;
    int depth, tuple_step;
    int sizes[PL_MOST_INDEXED_AXES], steps[PL_MOST_INDEXED_AXES];
    unsigned site[2];
    /* A scatter has one more axis, which a thread goes along in order. */
    int length, span, value_step, index_step;
    int how, owners;
} pl_index_parameters;

/* [outer, from, inner] to [outer, to, inner] */
typedef struct pl_blend_parameters {
    int count, from, taps;
    pl_divisor to, inner;
} pl_blend_parameters;

typedef struct pl_count_parameters {
    int count;
    unsigned start[2], step[2];
} pl_count_parameters;

/* The first thread to meet an index that is out of range fills this in. */
typedef struct pl_index_fault {
    int is_set, size;
    unsigned index[2], site[2];
} pl_index_fault;

#endif
