/* Matrix products and convolutions. The host defines TENSOR_CORES as 0 or 1.
 *
 * A group makes a square tile of the result, of which each thread has a square in its registers.
 * The operands pass through local memory in slices of 1,024 elements: a quad for each thread. */

enum { SLICE = 4 * PL_GROUP_THREADS, MOST_OWN = PL_LARGE_TILE / 16 };

/* It keeps the reads of a warp in different banks. */
enum { PAD = TENSOR_CORES ? 8 : 4 };

/* Two slices of each operand, and afterwards some rows of the tile. */
enum { ROOM = 4 * (SLICE + PL_DEPTH_STEP * 8) };

typedef struct tile {
    int batch, row, column;
    int begin, end; /* Of its span of the depth. */
    int left_start, right_start;
} tile;

FUNCTION tile tile_of_group(const pl_product_parameters *p, int rows, int columns) {
    tile t;
    t.batch = GROUP(0);
    t.column = peel(&t.batch, p->column_tiles) * columns;
    t.row = peel(&t.batch, p->row_tiles) * rows;
    t.begin = GROUP(1) * p->span;
    t.end = t.begin + min(p->span, p->depth - t.begin);
    t.left_start = batch_offset(p, t.batch, p->left.batch_steps);
    t.right_start = batch_offset(p, t.batch, p->right.batch_steps);
    return t;
}

/* Where sums[i][j] of a thread lies in its tile. On tensor cores each of 2 by 4 warps has blocks of
 * 16 by 8, in the layout of mma.m16n8k8. */

FUNCTION int warp_column(int side) {
    return THREAD / 32 % 4 * (side / 4);
}

FUNCTION int row_of(int side, int i) {
    if (TENSOR_CORES) return THREAD / 128 * (side / 2) + i * 8 + THREAD % 32 / 4;
    return i / 4 * 64 + THREAD / 16 * 4 + i % 4;
}

FUNCTION int column_of(int side, int j) {
    if (TENSOR_CORES) return warp_column(side) + j / 2 * 8 + THREAD % 4 * 2 + j % 2;
    return j / 4 * 64 + THREAD % 16 * 4 + j % 4;
}

/* Slices are [depth][side + PAD]. */

#if TENSOR_CORES && HAS_PTX

#ifndef HAS_MMA
FUNCTION void mma(float sums[4], const uint a[4], const uint b[2]) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}
#endif

FUNCTION void multiply_slices(float sums[MOST_OWN][MOST_OWN], LOCAL const float *left,
                              LOCAL const float *right, int side) {
    int pitch = side + PAD;
    UNROLLED (eighth, SLICE / side / 8) {
        int k = eighth * 8 + THREAD % 4;
        uint a[MOST_OWN / 2][4], b[MOST_OWN / 2][2];
        UNROLLED (i, side / 32) {
            UNROLLED (e, 4)
                a[i][e] = bits_of(left[(k + e / 2 * 4) * pitch + row_of(side, 2 * i + e % 2)]);
            UNROLLED (e, 2)
                b[i][e] = bits_of(
                    right[(k + e * 4) * pitch + warp_column(side) + i * 8 + THREAD % 32 / 4]);
        }
        UNROLLED (i, side / 32) {
            UNROLLED (j, side / 32) {
                float block[4];
                UNROLLED (e, 4)
                    block[e] = sums[2 * i + e / 2][2 * j + e % 2];
                mma(block, a[i], b[j]);
                UNROLLED (e, 4)
                    sums[2 * i + e / 2][2 * j + e % 2] = block[e];
            }
        }
    }
}

#else

FUNCTION void multiply_slices(float sums[MOST_OWN][MOST_OWN], LOCAL const float *left,
                              LOCAL const float *right, int side) {
    UNROLLED (k, SLICE / side) {
        float a[MOST_OWN], b[MOST_OWN];
        UNROLLED (i, side / 16) {
            a[i] = left[k * (side + PAD) + row_of(side, i)];
            b[i] = right[k * (side + PAD) + column_of(side, i)];
        }
        UNROLLED (i, side / 16)
            UNROLLED (j, side / 16)
                sums[i][j] = fma(a[i], b[j], sums[i][j]);
    }
}

#endif

/* Tensor cores would cut off the last 13 bits, which biases a long sum. */
FUNCTION float rounded(float x) {
    return TENSOR_CORES && fabs(x) < 0x1p127f ? float_of((bits_of(x) + 0x1000) & 0xFFFFE000u) : x;
}

/* The line and the depth in a slice at which this thread's quad starts. */

FUNCTION int line_of_quad(const pl_matrix_layout *layout, int side) {
    return layout->is_minor_depth ? THREAD / (SLICE / side / 4) : THREAD % (side / 4) * 4;
}

FUNCTION int depth_of_quad(const pl_matrix_layout *layout, int side) {
    return layout->is_minor_depth ? THREAD % (SLICE / side / 4) * 4 : THREAD / (side / 4);
}

FUNCTION void store_quad(LOCAL float *slice, const pl_matrix_layout *layout, int side, float4 x) {
    int pitch = side + PAD;
    LOCAL float *to = slice + depth_of_quad(layout, side) * pitch + line_of_quad(layout, side);
    if (layout->is_minor_depth) {
        to[0] = rounded(x.x);
        to[pitch] = rounded(x.y);
        to[2 * pitch] = rounded(x.z);
        to[3 * pitch] = rounded(x.w);
    } else {
        *(LOCAL float4 *)to = QUAD(rounded(x.x), rounded(x.y), rounded(x.z), rounded(x.w));
    }
}

/* The sums go out through local memory. So whole rows are written at once, and the epilogue, which
 * may be long, is compiled once rather than for each register. */
FUNCTION void store_tile(const pl_product_parameters *p, const operands *o, const tile *t,
                         LOCAL float *room, float sums[MOST_OWN][MOST_OWN], int side) {
    int height = 4 * SLICE / side, pitch = side + 4, step = PL_GROUP_THREADS / side;
    ROLLED (int first = 0; first < side; first += height) {
        UNROLLED (i, side / 16) {
            int row = row_of(side, i) - first;
            if (row >= 0 && row < height)
                UNROLLED (j, side / 16)
                    room[row * pitch + column_of(side, j)] = sums[i][j];
        }
        BARRIER();
        ROLLED (int row = THREAD / side; row < height; row += SUMS_AT_ONCE * step) {
            float some[SUMS_AT_ONCE];
            UNROLLED (i, SUMS_AT_ONCE)
                some[i] = room[(row + i * step) * pitch + THREAD % side];
            store_sums(p, o, t->batch, t->row + first + row, step, t->column + THREAD % side, some);
        }
        BARRIER();
    }
}

/* Each turn asks for the next slices, and multiplies the last ones while those are on their way. */
FUNCTION void multiply_tile(const pl_product_parameters *p, const operands *o, LOCAL float *room,
                            int side) {
    int depth = SLICE / side, size = depth * (side + PAD), turn = 0;
    tile t = tile_of_group(p, side, side);
    int row = t.row + line_of_quad(&p->left, side);
    int column = t.column + line_of_quad(&p->right, side);
    float sums[MOST_OWN][MOST_OWN];
    UNROLLED (i, side / 16)
        UNROLLED (j, side / 16)
            sums[i][j] = 0;
    ROLLED (int k = t.begin; k < t.end + depth; k += depth) {
        float4 left = load_left(
            p, o, t.left_start,
            place_quad(&p->left, row, p->rows.size, k + depth_of_quad(&p->left, side), t.end));
        float4 right = load_right(p, o, t.right_start,
                                  place_quad(&p->right, column, p->columns.size,
                                             k + depth_of_quad(&p->right, side), t.end));
        if (k > t.begin)
            multiply_slices(sums, room + (2 - turn) * size, room + (3 - turn) * size, side);
        store_quad(room + turn * size, &p->left, side, left);
        store_quad(room + (turn + 1) * size, &p->right, side, right);
        turn = 2 - turn;
        BARRIER();
    }
    store_tile(p, o, &t, room, sums, side);
}

KERNEL(small_tiles, pl_product_parameters, 12) {
    LOCAL_ARRAY float room[ROOM];
    operands o = PRODUCT_OPERANDS;
    multiply_tile(&p, &o, room, PL_SMALL_TILE);
}

/* Adds up the spans in a fixed order, so that results repeat. */
KERNEL(add_spans, pl_product_parameters, 12) {
    operands o = PRODUCT_OPERANDS;
    int count = p.batches * p.rows.size * p.columns.size, item = item_of_thread();
    if (item >= count) return;
    float sum = 0;
    for (int span = 0; span < p.spans; span++)
        sum += o.partial_sums[span * count + item];
    int column = peel(&item, p.columns), row = peel(&item, p.rows);
    store_result(&p, &o, item, row, column, sum);
}

/* A few rows, whose time is that of reading the right operand once. Sixteen lanes share the depth
 * of each of 16 columns, or of 16 quads of columns. The left operand's minor axis is the depth. */
KERNEL(few_rows, pl_product_parameters, 12) {
    enum { LANES = 16 };
    LOCAL_ARRAY float room[LANES][PL_THIN_ROWS][PL_SMALL_TILE];
    operands o = PRODUCT_OPERANDS;
    bool is_dot = p.right.is_minor_depth;
    int width = is_dot ? LANES : 4 * LANES, reach = is_dot ? 4 : 1;
    int lane = is_dot ? THREAD % LANES : THREAD / LANES;
    int own = is_dot ? THREAD / LANES : THREAD % LANES * 4;
    tile t = tile_of_group(&p, PL_THIN_ROWS, width);
    float sums[PL_THIN_ROWS][4] = {{0}};
    OVERLAPPED (int k = t.begin + lane * reach; k < t.end; k += LANES * reach) {
        float4 b = load_right(&p, &o, t.right_start,
                              place_quad(&p.right, t.column + own, p.columns.size, k, t.end));
        UNROLLED (i, PL_THIN_ROWS) {
            if (i >= p.rows.size) continue;
            float4 a = load_matrix(o.left, &p.left, t.left_start,
                                   place_quad(&p.left, i, p.rows.size, k, is_dot ? t.end : k + 1),
                                   PL_AS_FLOAT32);
            sums[i][0] = fma(a.x, b.x, sums[i][0]);
            sums[i][1] = fma(is_dot ? a.y : a.x, b.y, sums[i][1]);
            sums[i][2] = fma(is_dot ? a.z : a.x, b.z, sums[i][2]);
            sums[i][3] = fma(is_dot ? a.w : a.x, b.w, sums[i][3]);
        }
    }
    UNROLLED (i, PL_THIN_ROWS) {
        if (is_dot) room[lane][i][own] = sums[i][0] + sums[i][1] + (sums[i][2] + sums[i][3]);
        UNROLLED (j, 4)
            if (!is_dot) room[lane][i][own + j] = sums[i][j];
    }
    BARRIER();
    int row = THREAD / PL_SMALL_TILE, column = THREAD % PL_SMALL_TILE;
    if (column >= width) return;
    float sum = 0;
    for (int from = 0; from < LANES; from++)
        sum += room[from][row][column];
    store_sum(&p, &o, t.batch, row, t.column + column, sum);
}

/* One group multiplies while the other waits for its loads. Decoding weights would not leave
 * registers enough for that. */
#undef SHARING_GROUPS
#define SHARING_GROUPS (RIGHT == PL_AS_FLOAT32 || TENSOR_CORES ? 2 : 1)

KERNEL(large_tiles, pl_product_parameters, 12) {
    LOCAL_ARRAY float room[ROOM];
    operands o = PRODUCT_OPERANDS;
    multiply_tile(&p, &o, room, PL_LARGE_TILE);
}
