/* ONNX Runtime's RotaryEmbedding, and MRotaryEmbedding, which has three positions for a token. */
#include "ops/contrib/attend.h"
#include "ops/contrib/contrib.h"
#include "ops/core/axes.h"
#include "shape/prove.h"

enum { DATA, POSITIONS, COS, SIN };

/* A table with rotary_embedding_dim / 2 columns. A wider one is not cut to those: ONNX Runtime
 * takes its rows to be that short, and to follow each other. */
static pl_edge *table_of(pl_builder *b, const pl_node *node, int input) {
    pl_edge *table = pl_input(node, input);
    int64_t width = pl_attr_int(node, "rotary_embedding_dim", 0);
    if (width < 0 || width % 2 != 0)
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "rotary_embedding_dim must be even and not negative");
    if (width == 0 || pl_dim_is(table->type.dims[1], width / 2)) return table;
    pl_edge *rows = pl_size_of(b, table, 0), *columns = pl_emit_ints(b, PL_INTS(width / 2));
    pl_edge *front = pl_slice_between(b, pl_reshape_to(b, table, PL_INTS(-1)), 0,
                                      pl_emit_ints(b, PL_INTS(0)), pl_mul(b, rows, columns));
    return pl_reshape(b, front, pl_concat(b, PL_EDGES(rows, columns), 0));
}

/* Without a count of heads, each is as wide as the tables turn. */
static pl_edge *split_packed(pl_builder *b, const pl_node *node) {
    pl_edge *x = pl_input(node, DATA);
    if (pl_attr_int(node, "num_heads", 0) != 0 || pl_attr_int(node, "rotary_embedding_dim", 0) != 0)
        return pl_split_heads(b, x, pl_head_count(b, node, "num_heads"));
    pl_edge *size = pl_scale(b, pl_size_of(b, pl_input(node, COS), 1), 2);
    pl_edge *heads = pl_div(b, pl_size_of(b, x, 2), size);
    pl_edge *shape = pl_concat(b, PL_EDGES(pl_sizes_of(b, x, 0, 2), heads, size), 0);
    return pl_transpose(b, pl_reshape(b, x, shape), PL_INTS(0, 2, 1, 3));
}

/* A matrix has every token's position, and a single number is the first token's. */
static pl_edge *token_positions(pl_builder *b, pl_edge *given, pl_edge *x) {
    if (given->type.rank < 2)
        return pl_add(b, pl_positions_of(b, x), pl_reshape_to(b, given, PL_INTS(1, 1)));
    if (pl_same_length(given, 1, x, 2)) return given;
    return pl_reshape(b, given,
                      pl_concat(b, PL_EDGES(pl_size_of(b, given, 0), pl_size_of(b, x, 2)), 0));
}

static void expand_rotary(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_refuse_feature(b, pl_attr_int(node, "is_packed_batching", 0), "is_packed_batching");
    pl_refuse_feature(b, pl_attr_float(node, "scale", 1) != 1, "a scale other than 1");
    if (!pl_settle_ranks(b, node, PL_RANKS({3, 4}, {0, 2}, {2, 2}, {2, 2}), out)) return;
    bool is_packed = pl_input(node, DATA)->type.rank == 3;
    pl_edge *x = is_packed ? split_packed(b, node) : pl_input(node, DATA);
    pl_edge *cos = table_of(b, node, COS), *sin = table_of(b, node, SIN);
    x = pl_rotate(b, x, cos, sin, token_positions(b, pl_input(node, POSITIONS), x),
                  pl_attr_int(node, "interleaved", 0));
    out[0] = is_packed ? pl_merge_heads(b, x) : x;
}

/* MRotaryEmbedding */

enum { TIME, HEIGHT, WIDTH, STREAMS };
enum { IN_SECTIONS, INTERLEAVED };

static bool read_sections(pl_builder *b, const pl_node *node, int64_t *out_sections) {
    pl_ints given = pl_attr_ints(node, "mrope_section");
    int64_t layout = pl_attr_int(node, "mrope_layout", IN_SECTIONS);
    bool is_valid = given.count == STREAMS && (layout == IN_SECTIONS || layout == INTERLEAVED);
    for (int i = 0; is_valid && i < STREAMS; i++) {
        out_sections[i] = given.items[i];
        is_valid = given.items[i] >= 0 && given.items[i] <= INT32_MAX;
    }
    if (!is_valid)
        pl_emit_fail(b, PLAIT_INVALID_MODEL,
                     "mrope_section must be three sizes, and mrope_layout 0 or 1");
    return is_valid;
}

/* For each pair of a head, the stream whose position turns it. */
static pl_edge *streams_of_pairs(pl_builder *b, const pl_node *node, const int64_t *sections) {
    int64_t starts[] = {0, sections[TIME], sections[TIME] + sections[HEIGHT]};
    pl_edge *pairs = pl_iota(b, pl_emit_int(b, starts[WIDTH] + sections[WIDTH]));
    if (pl_attr_int(node, "mrope_layout", IN_SECTIONS) == IN_SECTIONS) {
        pl_edge *passed = pl_emit2(b, "GreaterOrEqual", pl_unsqueeze(b, pairs, PL_INTS(1)),
                                   pl_emit_ints(b, PL_INTS(starts[HEIGHT], starts[WIDTH])));
        return pl_reduce(b, "ReduceSum", pl_cast(b, passed, PLAIT_INT64), PL_INTS(1), false);
    }
    pl_edge *turn = pl_with_number(b, "Mod", pairs, STREAMS);
    pl_edge *quota = pl_emit2(b, "Gather", pl_emit_ints(b, (pl_ints){sections, STREAMS}), turn);
    return pl_masked(b, pl_emit2(b, "Less", pl_with_number(b, "Div", pairs, STREAMS), quota), turn);
}

/* The cosines or sines as [batch, length, pairs], from each pair's own positions. */
static pl_edge *look_up_pairs(pl_builder *b, const pl_node *node, int input, pl_edge *positions) {
    pl_edge *table = pl_input(node, input);
    if (!pl_failed(b->env) &&
        !pl_require_eq(&b->algebra, table->type.dims[1], positions->type.dims[2]))
        return pl_emit_fail(b, PLAIT_INVALID_MODEL,
                            "mrope_section must add up to the tables' width");
    pl_edge *pairs = pl_length_of(b, table, 1);
    pl_edge *places = pl_add(b, pl_mul(b, positions, pairs), pl_iota(b, pairs));
    pl_edge *found = pl_emit2(b, "Gather", pl_reshape_to(b, table, PL_INTS(-1)), places);
    return pl_scale(b, found, pl_attr_float(node, "scale", 1));
}

static void expand_multimodal(pl_builder *b, const pl_node *node, pl_edge **out) {
    int64_t sections[STREAMS];
    pl_refuse_feature(b, pl_attr_int(node, "is_packed_batching", 0), "is_packed_batching");
    if (!read_sections(b, node, sections) ||
        !pl_settle_ranks(b, node, PL_RANKS({3, 4}, {3, 3}, {2, 2}, {2, 2}), out))
        return;
    pl_edge *x = pl_input(node, DATA), *given = pl_input(node, POSITIONS);
    pl_edges shape = PL_EDGES(pl_emit_ints(b, PL_INTS(STREAMS)), pl_size_of(b, x, 0),
                              pl_size_of(b, x, x->type.rank - 2));
    given = pl_transpose(b, pl_reshape(b, given, pl_concat(b, shape, 0)), PL_INTS(1, 2, 0));
    pl_edge *positions = pl_emit(b, "Gather", PL_EDGES(given, streams_of_pairs(b, node, sections)),
                                 PL_ATTRS(pl_int_attr("axis", 2)));
    pl_edge *cos = look_up_pairs(b, node, COS, positions);
    out[0] = pl_emit(b, "RotaryEmbedding", PL_EDGES(x, cos, look_up_pairs(b, node, SIN, positions)),
                     PL_ATTRS(pl_attr_of(node, "interleaved"), pl_attr_of(node, "num_heads"),
                              pl_attr_of(node, "rotary_embedding_dim")));
}

/* The positions have their streams ahead of the batch. */
static int track_multimodal(const pl_site *s) {
    return s->axis == (!s->is_output && s->index == POSITIONS) ? 0 : PL_AXIS_LOST;
}

const pl_op pl_contrib_rotary_ops[] = {
    {"RotaryEmbedding", PL_MICROSOFT_DOMAIN, .expand = expand_rotary,
     .axes = PL_BATCH_FIRST(PL_INPUT(0) | PL_INPUT(1), PL_INPUT(1))},
    {"MRotaryEmbedding", PL_MICROSOFT_DOMAIN, .expand = expand_multimodal,
     .axes = PL_AXES(track_multimodal, PL_INPUT(DATA) | PL_INPUT(POSITIONS))},
    {0},
};
