#include "passes/axes.h"

#include "ops/core/op.h"
#include "shape/prove.h"

#include <string.h>

/* An axis of an input or an output. */
typedef struct site {
    const pl_node *node;
    bool is_output;
    int index, axis, rank;
} site;

static const pl_type *type_of(const pl_edge *edge) {
    static const pl_type absent = {.rank = PL_UNKNOWN_RANK};
    return edge && edge->type.kind == PL_TYPE_TENSOR ? &edge->type : &absent;
}

static int input_rank(const site *s, int input) {
    return type_of(pl_input(s->node, input))->rank;
}

/* Whether the site is on input 0 or on an output, rather than on a parameter. */
static bool is_main(const site *s) {
    return s->is_output || s->index == 0;
}

static int64_t wrap(int64_t axis, int rank) {
    return axis < 0 && rank > 0 ? axis + rank : axis;
}

/* No shape rule has vouched for the numbers of a node that cannot run. Far out of range is as good
 * as farther, and keeps the arithmetic on axes from overflowing. */
static int64_t tamed(int64_t number) {
    return pl_clamp(number, -4 * PLAIT_MAX_RANK, 4 * PLAIT_MAX_RANK);
}

static int64_t small_attribute(const site *s, const char *name, int64_t fallback) {
    return tamed(pl_attr_int(s->node, name, fallback));
}

static int64_t axis_attribute(const site *s, int64_t fallback) {
    return wrap(small_attribute(s, "axis", fallback), input_rank(s, 0));
}

static int from_the_right(const site *s) {
    return s->rank - 1 - s->axis;
}

int pl_read_int_list(const pl_node *node, const char *name, int input,
                     int64_t out_list[PLAIT_MAX_RANK]) {
    pl_ints listed = pl_attr_ints(node, name);
    const pl_tensor *given = pl_constant(pl_input(node, input));
    int64_t count = given ? pl_tensor_count(given) : listed.count;
    if ((pl_input(node, input) && !given) || count > PLAIT_MAX_RANK ||
        (given && !pl_dtype_is_integer(given->dtype)))
        return -1;
    for (int i = 0; i < count; i++)
        out_list[i] = given ? pl_tensor_int(given, i) : listed.items[i];
    return (int)count;
}

/* The rules */

static int all_broadcast(const site *s) {
    return from_the_right(s);
}

static int first_broadcasts(const site *s) {
    return is_main(s) ? from_the_right(s) : PL_AXIS_LOST;
}

static int mixes_from(const site *s, int64_t first, int64_t last) {
    if (!is_main(s)) return PL_AXIS_LOST;
    return s->axis >= first && s->axis <= last ? PL_AXIS_MIXED : s->axis;
}

static int along_axis(const site *s) {
    return mixes_from(s, axis_attribute(s, -1), axis_attribute(s, -1));
}

static int from_axis_on(const site *s) {
    return mixes_from(s, axis_attribute(s, -1), PLAIT_MAX_RANK);
}

static int softmax(const site *s) {
    return s->node->opset < 13 ? mixes_from(s, axis_attribute(s, 1), PLAIT_MAX_RANK)
                               : along_axis(s);
}

static int cumulative(const site *s) {
    const pl_tensor *axis = pl_constant(pl_input(s->node, 1));
    if (!axis || pl_tensor_count(axis) != 1 || !pl_dtype_is_integer(axis->dtype))
        return PL_AXIS_LOST;
    int64_t along = wrap(pl_tensor_int(axis, 0), input_rank(s, 0));
    return mixes_from(s, along, along);
}

static int per_sample(const site *s) {
    return mixes_from(s, 1, PLAIT_MAX_RANK);
}

static int per_channel(const site *s) {
    return is_main(s) && s->axis == 1 ? PL_AXIS_LOST : mixes_from(s, 2, PLAIT_MAX_RANK);
}

static int batch_norm(const site *s) {
    if (s->index > 0 || s->axis == 1) return PL_AXIS_LOST;
    return small_attribute(s, "training_mode", 0) ? PL_AXIS_MIXED : s->axis;
}

static int each_input_leads(const site *s) {
    return s->axis == 0 ? 0 : PL_AXIS_LOST;
}

static int attention(const site *s) {
    enum { MASK = 3, FULL_RANK = 4 };
    if (s->axis > 0) return s->axis == s->rank - 2 ? PL_AXIS_MIXED : PL_AXIS_LOST;
    return !s->is_output && s->index == MASK && s->rank < FULL_RANK ? PL_AXIS_LOST : 0;
}

/* Whether the list "axes", an attribute or else input `input`, names `axis`. `if_empty` answers
 * for no list. */
static bool names_axis(const site *s, int input, int axis, bool if_empty) {
    int64_t axes[PLAIT_MAX_RANK];
    int count = pl_read_int_list(s->node, "axes", input, axes);
    for (int i = 0; i < count; i++)
        if (wrap(axes[i], input_rank(s, 0)) == axis) return true;
    return count < 0 || (count == 0 && if_empty);
}

static bool is_reduced(const site *s, int axis) {
    if (strncmp(s->node->op_type, "Arg", 3) == 0) return axis == axis_attribute(s, 0);
    return names_axis(s, 1, axis, !small_attribute(s, "noop_with_empty_axes", 0));
}

static int reduction(const site *s) {
    if (!is_main(s)) return PL_AXIS_LOST;
    if (s->rank == input_rank(s, 0)) return is_reduced(s, s->axis) ? PL_AXIS_MIXED : s->axis;
    for (int axis = 0, kept = 0; axis < input_rank(s, 0); axis++)
        if (!is_reduced(s, axis) && kept++ == s->axis) return axis;
    return PL_AXIS_LOST;
}

/* For operators that keep the rank, and leave an axis alone if they keep its size. */
static int same_size(const site *s) {
    const pl_type *x = type_of(pl_input(s->node, 0)), *y = type_of(pl_output(s->node, 0));
    bool kept = is_main(s) && x->rank == s->rank && y->rank == s->rank &&
                pl_dim_same(x->dims[s->axis], y->dims[s->axis]);
    return kept ? s->axis : PL_AXIS_LOST;
}

static int slice(const site *s) {
    const pl_tensor *steps = pl_constant(pl_input(s->node, 4));
    bool forward = steps || !pl_input(s->node, 4);
    for (int64_t i = 0; steps && i < pl_tensor_count(steps); i++)
        forward &= pl_tensor_int(steps, i) == 1;
    return forward || !names_axis(s, 3, s->axis, true) ? same_size(s) : PL_AXIS_LOST;
}

static int all_but_axis(const site *s) {
    return s->axis == axis_attribute(s, 0) ? PL_AXIS_LOST : s->axis;
}

static int split(const site *s) {
    return is_main(s) ? all_but_axis(s) : PL_AXIS_LOST;
}

static int matrices(const site *s) {
    return is_main(s) && from_the_right(s) >= 2 ? s->axis : PL_AXIS_LOST;
}

static int transpose(const site *s) {
    pl_ints order = pl_attr_ints(s->node, "perm");
    if (!s->is_output) return s->axis;
    return order.count == s->rank ? (int)wrap(order.items[s->axis], s->rank) : from_the_right(s);
}

static int right_operand(const pl_node *node) {
    return pl_node_is(node, "QLinearMatMul") ? 3 : 1;
}

/* Tracks count from the right of a product of matrices: 0 is the columns and 1 the rows. */
static int matmul(const site *s) {
    int back = from_the_right(s), right = right_operand(s->node);
    if (s->is_output) {
        if (input_rank(s, right) == 1) return back + 1;
        return back > 0 && input_rank(s, 0) == 1 ? back + 1 : back;
    }
    if (s->index != 0 && s->index != right) return PL_AXIS_LOST;
    return s->rank == 1 || back == (s->index == right) ? PL_AXIS_MIXED : back;
}

static int gemm(const site *s) {
    if (s->is_output || s->index == 2) return from_the_right(s);
    bool swapped = small_attribute(s, s->index == 0 ? "transA" : "transB", 0) != 0;
    return (s->axis ^ swapped) == s->index ? 1 - s->index : PL_AXIS_MIXED;
}

/* A letter's track is its code, and the axes of the ellipsis count from their right. */
static int einsum(const site *s) {
    const char *term = pl_attr_string(s->node, "equation", ""), *result = strstr(term, "->");
    if (!result) return PL_AXIS_LOST;
    for (int i = 0; !s->is_output && i < s->index && *term; term++)
        i += *term == ',';
    if (s->is_output) term = result + 2;
    char letters[PLAIT_MAX_RANK];
    int count = 0, before_dots = PLAIT_MAX_RANK;
    for (; *term && *term != ',' && *term != '-' && count < PLAIT_MAX_RANK; term++) {
        if (*term == '.') before_dots = count;
        if (*term >= 'A') letters[count++] = *term;
    }
    int dots = s->rank - count, at = s->axis < before_dots ? s->axis : s->axis - dots;
    if (s->axis >= before_dots && at < before_dots)
        return strchr(result, '.') ? before_dots - 1 - at : PL_AXIS_MIXED;
    return at < count && strchr(result, letters[at]) ? letters[at] : PL_AXIS_MIXED;
}

/* Tracks are the output's axes. */
static int gather(const site *s) {
    int axis = (int)axis_attribute(s, 0);
    if (s->is_output) return s->axis;
    if (s->index == 1) return axis + s->axis;
    if (s->axis == axis) return PL_AXIS_LOST;
    return s->axis < axis ? s->axis : s->axis + input_rank(s, 1) - 1;
}

/* For GatherND and ScatterND, tracks are the axes of the slices that are read or written. */
static int tuples(const site *s) {
    const pl_type *indices = type_of(pl_input(s->node, 1));
    if (indices->rank < 1 || indices->dims[indices->rank - 1].expr) return PL_AXIS_LOST;
    int64_t shared = small_attribute(s, "batch_dims", 0);
    int64_t indexed = shared + tamed(indices->dims[indices->rank - 1].n);
    bool scatters = s->node->input_count > 2;
    if (s->is_output ? scatters : s->index == 0) {
        if (s->axis < shared) return s->axis;
        return s->axis < indexed ? PL_AXIS_LOST : (int)(s->axis - indexed) + indices->rank - 1;
    }
    return !s->is_output && s->index == 1 && s->axis == s->rank - 1 ? PL_AXIS_LOST : s->axis;
}

static int one_hot(const site *s) {
    int64_t added = wrap(small_attribute(s, "axis", -1), input_rank(s, 0) + 1);
    if (!s->is_output) return s->index == 0 ? s->axis : PL_AXIS_LOST;
    return s->axis == added ? PL_AXIS_LOST : s->axis - (s->axis > added);
}

static int recurrent(const site *s) {
    enum { LENGTHS = 4, INITIAL_H, INITIAL_C };
    if (!s->is_output && s->index == LENGTHS) return 0;
    if (!is_main(s) && s->index != INITIAL_H && s->index != INITIAL_C) return PL_AXIS_LOST;
    return s->axis == (small_attribute(s, "layout", 0) ? 0 : s->rank - 2) ? 0 : PL_AXIS_MIXED;
}

/* Any other operator is taken to have its batch first, in whatever is not a weight. */
static int batch_first(const site *s) {
    const pl_edge *first = pl_input(s->node, 0);
    const pl_edge *edge = s->is_output ? s->node->outputs[s->index] : pl_input(s->node, s->index);
    bool leads = s->axis == 0 && type_of(first)->rank > 0 && !edge->initializer &&
                 pl_dim_same(edge->type.dims[0], first->type.dims[0]);
    return leads && (is_main(s) || s->rank > 1) ? 0 : PL_AXIS_LOST;
}

typedef int (*rule)(const site *s);

static rule rule_of(const pl_node *node) {
    static const struct {
        const char *operators;
        rule track;
    } rules[] = {
        {" Identity Expand Dropout CastLike QuantizeLinear DequantizeLinear Gelu Mish Celu ",
         first_broadcasts},
        {" Softmax LogSoftmax Hardmax ", softmax},
        {" TopK LpNormalization ", along_axis},
        {" LayerNormalization RMSNormalization ", from_axis_on},
        {" CumSum CumProd ", cumulative},
        {" Conv ConvTranspose ConvInteger QLinearConv GroupNormalization LRN ", per_sample},
        {" MaxPool AveragePool LpPool GlobalMaxPool GlobalAveragePool InstanceNormalization ",
         per_channel},
        {" BatchNormalization ", batch_norm},
        {" GridSample MaxUnpool ", each_input_leads},
        {" Attention ", attention},
        {" ArgMin ArgMax ", reduction},
        {" Pad Tile Resize Upsample ", same_size},
        {" Slice ", slice},
        {" Concat GatherElements ScatterElements Scatter ", all_but_axis},
        {" Split ", split},
        {" Trilu ", matrices},
        {" Transpose ", transpose},
        {" MatMul MatMulInteger QLinearMatMul ", matmul},
        {" Gemm ", gemm},
        {" Einsum ", einsum},
        {" Gather ", gather},
        {" GatherND ScatterND ", tuples},
        {" OneHot ", one_hot},
        {" RNN GRU LSTM ", recurrent},
    };
    const pl_op *op = node->op ? node->op : pl_op_find(node->domain, node->op_type);
    if (op && op->flags & PL_OP_ELEMENTWISE) return all_broadcast;
    if (*node->domain) return batch_first;
    if (strncmp(node->op_type, "Reduce", strlen("Reduce")) == 0) return reduction;
    pl_label name = {""};
    pl_label_printf(&name, " %s ", node->op_type);
    for (int i = 0; i < PL_COUNT(rules); i++)
        if (strstr(rules[i].operators, name.text)) return rules[i].track;
    return batch_first;
}

int pl_input_track(const pl_node *node, int input, int axis) {
    return rule_of(node)(&(site){node, false, input, axis, pl_input(node, input)->type.rank});
}

int pl_output_track(const pl_node *node, int output, int axis) {
    return rule_of(node)(&(site){node, true, output, axis, node->outputs[output]->type.rank});
}

static int axis_on(site s, int track) {
    rule track_of = rule_of(s.node);
    for (s.axis = 0; track >= 0 && s.axis < s.rank; s.axis++)
        if (track_of(&s) == track) return s.axis;
    return -1;
}

int pl_input_axis_on(const pl_node *node, int input, int track) {
    return axis_on((site){node, false, input, 0, type_of(pl_input(node, input))->rank}, track);
}

int pl_output_axis_on(const pl_node *node, int output, int track) {
    return axis_on((site){node, true, output, 0, type_of(pl_output(node, output))->rank}, track);
}

bool pl_input_broadcasts(const pl_node *node, int input) {
    rule track = rule_of(node);
    return track == all_broadcast || track == matmul || (track == gemm && input == 2) ||
           (track == attention && input == 3);
}

/* Reshapes */

bool pl_only_reshapes(const pl_node *node) {
    return (!*node->domain || strcmp(node->domain, PL_DIALECT_DOMAIN) == 0) &&
           (strcmp(node->op_type, "Reshape") == 0 || strcmp(node->op_type, "Flatten") == 0 ||
            pl_node_is(node, "Squeeze") || pl_node_is(node, "Unsqueeze"));
}

pl_dim pl_place_stride(pl_algebra *algebra, const pl_type *type, pl_batch_place place) {
    return pl_dim_mul(algebra, place.inner,
                      pl_dim_product(algebra, type->dims, place.axis + 1, type->rank));
}

static bool divides(pl_algebra *algebra, pl_dim divisor, pl_dim a) {
    return !pl_dim_is(divisor, 0) &&
           pl_prove_eq(algebra, pl_dim_mod(algebra, a, divisor), pl_dim_of(0));
}

/* An axis of the batch's own is likeliest, then the front of a longer one, then its back. Features
 * come last in a tensor, so the batch is seldom folded into the last axis. */
static int unlikelihood(const pl_type *type, pl_dim batch, pl_batch_place place) {
    pl_dim size = type->dims[place.axis];
    if (pl_dim_same(size, batch)) return 0;
    if (place.axis == type->rank - 1) return 3;
    return pl_dim_same(size, place.inner) ? 1 : 2;
}

int pl_find_places(pl_algebra *algebra, const pl_type *type, pl_dim batch, pl_dim stride,
                   pl_batch_place out_places[PLAIT_MAX_RANK]) {
    int count = 0;
    for (int axis = 0; axis < type->rank; axis++) {
        pl_dim after = pl_dim_product(algebra, type->dims, axis + 1, type->rank);
        if (!divides(algebra, after, stride)) continue;
        pl_batch_place place = {axis, pl_dim_floor_div(algebra, stride, after)};
        if (!divides(algebra, pl_dim_mul(algebra, place.inner, batch), type->dims[axis])) continue;
        int at = count++;
        for (; at > 0 &&
               unlikelihood(type, batch, out_places[at - 1]) > unlikelihood(type, batch, place);
             at--)
            out_places[at] = out_places[at - 1];
        out_places[at] = place;
    }
    return count;
}
