#include "ops/core/contents.h"

#include "base/memory.h"
#include "ops/core/evaluate.h"

#include <math.h>
#include <string.h>

enum { LARGEST_DENOMINATOR = 1 << 16, MOST_SEARCHED_ELEMENTS = 4096, MOST_MOVED_INPUTS = 256 };

/* Reading and writing */

int pl_contents_count(const pl_type *type) {
    pl_dtypes followed = PL_I32 | PL_I64 | PL_F32 | PL_F64 | 1 << PLAIT_BOOL;
    if (type->kind != PL_TYPE_TENSOR || !pl_dtype_in(type->dtype, followed)) return -1;
    int64_t count = pl_type_count(type);
    return count <= PL_MAX_CONTENTS ? (int)count : -1;
}

/* Walks the convergents of the value's continued fraction. */
bool pl_element_of_float(double value, plait_dtype dtype, pl_element *out_element) {
    if (!(fabs(value) < 0x1p40)) return false;
    int64_t top = 1, bottom = 0, old_top = 0, old_bottom = 1;
    for (double rest = value; fabs(rest) < 0x1p40; rest = 1 / (rest - floor(rest))) {
        int64_t whole = (int64_t)floor(rest), new_bottom = whole * bottom + old_bottom;
        if (new_bottom > LARGEST_DENOMINATOR) break;
        int64_t new_top = whole * top + old_top;
        old_top = top, old_bottom = bottom, top = new_top, bottom = new_bottom;
        double ratio = (double)top / (double)bottom;
        *out_element = (pl_element){pl_dim_of(top), bottom};
        if ((dtype == PLAIT_FLOAT32 ? (double)(float)ratio : ratio) == value) return true;
    }
    return false;
}

bool pl_contents_read(pl_infer *c, const pl_type *type, pl_element *out_elements) {
    int count = pl_contents_count(type);
    for (int i = 0; i < count; i++) {
        pl_element *element = &out_elements[i];
        element->denominator = 1;
        if (type->contents && !type->data)
            *element = type->contents[i];
        else if (pl_dtype_is_float(type->dtype)) {
            if (!type->data ||
                !pl_element_of_float(pl_tensor_float(type->data, i), type->dtype, element))
                return false;
        } else if (type->data)
            element->value = pl_dim_of(pl_tensor_int(type->data, i));
        else if (type->dtype == PLAIT_BOOL)
            element->value = pl_dim_min(c->algebra, pl_dim_unknown(c->algebra), pl_dim_of(1));
        else
            element->value = pl_dim_unknown_signed(c->algebra);
    }
    return count >= 0;
}

void pl_contents_write(pl_infer *c, int output, const pl_element *elements) {
    int count = pl_contents_count(&c->out[output]);
    if (count >= 0 && c->arena)
        c->out[output].contents =
            pl_arena_copy(c->env, c->arena, elements, (size_t)count, sizeof *elements);
}

void pl_contents_set(pl_infer *c, int output, const pl_dim *elements) {
    pl_element whole[PL_MAX_CONTENTS];
    for (int i = 0, count = pl_contents_count(&c->out[output]); i < count; i++)
        whole[i] = (pl_element){pl_dim_simplify(c->algebra, elements[i]), 1};
    pl_contents_write(c, output, whole);
}

bool pl_extremes_read(pl_infer *c, const pl_type *type, pl_dim out_extremes[2]) {
    if (!pl_dtype_in(type->dtype, PL_I32 | PL_I64)) return false;
    if (type->extremes) {
        memcpy(out_extremes, type->extremes, 2 * sizeof(pl_dim));
        return true;
    }
    int64_t count = type->data || type->contents ? pl_type_count(type) : 0;
    for (int64_t i = 0; i < count && count <= MOST_SEARCHED_ELEMENTS; i++) {
        pl_dim value =
            type->data ? pl_dim_of(pl_tensor_int(type->data, i)) : type->contents[i].value;
        out_extremes[0] = i ? pl_dim_min(c->algebra, out_extremes[0], value) : value;
        out_extremes[1] = i ? pl_dim_max(c->algebra, out_extremes[1], value) : value;
    }
    return count > 0 && count <= MOST_SEARCHED_ELEMENTS;
}

void pl_extremes_set(pl_infer *c, int output, pl_dim least, pl_dim greatest) {
    if (pl_dtype_in(c->out[output].dtype, PL_I32 | PL_I64) && c->arena)
        c->out[output].extremes =
            pl_arena_copy(c->env, c->arena, (pl_dim[]){least, greatest}, 2, sizeof(pl_dim));
}

/* Operators that move elements. The operator itself is run, on handles into a table of the inputs'
 * elements. Handle 0 is the number 0, which is what an operator fills with. */

static bool is_moved(const pl_infer *c, int input) {
    return c->in[input] && pl_inputs_have(c->node->op->moves, input);
}

/* The size of the table, or 0 if there is nothing to learn or no way to learn it. */
static int count_handles(const pl_infer *c) {
    int total = 1;
    bool informative = false;
    for (int i = 0; i < c->out_count; i++)
        if (pl_output(c->node, i) && pl_contents_count(&c->out[i]) < 0) return 0;
    for (int i = 0; i < c->in_count; i++) {
        const pl_type *type = c->in[i];
        if (!type) continue;
        if (is_moved(c, i) ? pl_contents_count(type) < 0 : !type->data) return 0;
        if (!is_moved(c, i)) continue;
        total += pl_contents_count(type);
        informative |= type->contents || (type->data && !pl_dtype_is_float(type->dtype));
    }
    bool combines = strcmp(pl_attr_string(c->node, "reduction", "none"), "none") != 0;
    return informative && !combines && c->in_count <= MOST_MOVED_INPUTS ? total : 0;
}

/* One run of an operator on handles. */
typedef struct move {
    pl_element *table; /* The symbolic element that each handle stands for. */
    int64_t *handles;
    pl_tensor *stand_ins; /* For each moved input, a tensor of its handles. */
    const pl_tensor **inputs;
    pl_value *outputs;
} move;

static bool make_stand_ins(pl_infer *c, move *m) {
    m->table[0] = (pl_element){pl_dim_of(0), 1};
    for (int i = 0, next = 1; i < c->in_count; i++) {
        const pl_type *type = c->in[i];
        m->inputs[i] = is_moved(c, i) ? &m->stand_ins[i] : type ? type->data : NULL;
        if (!is_moved(c, i)) continue;
        int64_t dims[PLAIT_MAX_RANK];
        for (int axis = 0; axis < type->rank; axis++)
            dims[axis] = type->dims[axis].n;
        if (!pl_contents_read(c, type, m->table + next) ||
            pl_tensor_describe(c->env, PLAIT_INT64, type->rank, dims, &m->stand_ins[i]))
            return false;
        m->stand_ins[i].data = m->handles + next;
        for (int end = next + pl_contents_count(type); next < end; next++)
            m->handles[next] = next;
    }
    return true;
}

static void look_up_outputs(pl_infer *c, const move *m, int total) {
    for (int i = 0; i < c->out_count; i++) {
        pl_element elements[PL_MAX_CONTENTS];
        const pl_tensor *handles = &m->outputs[i].tensor;
        int count = pl_contents_count(&c->out[i]);
        bool found = m->outputs[i].kind == PLAIT_TENSOR && pl_tensor_count(handles) == count;
        for (int j = 0; found && j < count; j++) {
            int64_t handle = pl_tensor_int(handles, j);
            found = handle >= 0 && handle < total;
            if (found) elements[j] = m->table[handle];
        }
        if (found) pl_contents_write(c, i, elements);
        pl_value_release(&m->outputs[i]);
    }
}

static void move_contents(pl_infer *c) {
    int total = count_handles(c);
    if (total == 0) return;
    move m = {
        .table = pl_alloc(c->env, (size_t)total, sizeof(pl_element)),
        .handles = pl_alloc(c->env, (size_t)total, sizeof(int64_t)),
        .stand_ins = pl_alloc(c->env, (size_t)c->in_count, sizeof(pl_tensor)),
        .inputs = pl_alloc(c->env, (size_t)c->in_count, sizeof(const pl_tensor *)),
        .outputs = pl_alloc(c->env, (size_t)c->out_count, sizeof(pl_value)),
    };
    if (!pl_failed(c->env) && make_stand_ins(c, &m) &&
        pl_evaluate_once(c->env, c->node, m.inputs, m.outputs) == PLAIT_OK)
        look_up_outputs(c, &m, total);
    pl_free(m.table);
    pl_free(m.handles);
    pl_free(m.stand_ins);
    pl_free(m.inputs);
    pl_free(m.outputs);
}

/* Whether output 0 holds every element of input 0, and no other. */
static bool keeps_every_element(pl_infer *c) {
    const pl_type *x = c->in[0], *y = &c->out[0];
    if (pl_node_is(c->node, "Expand") || pl_node_is(c->node, "Tile")) return true;
    return c->node->op->flags & PL_OP_VIEW && pl_type_is_ranked(x) && pl_type_is_ranked(y) &&
           pl_prove_eq(c->algebra, pl_dim_product(c->algebra, x->dims, 0, x->rank),
                       pl_dim_product(c->algebra, y->dims, 0, y->rank));
}

static void move_extremes(pl_infer *c) {
    pl_dim extremes[2];
    if (c->in[0] && !c->out[0].contents && pl_extremes_read(c, c->in[0], extremes) &&
        keeps_every_element(c))
        pl_extremes_set(c, 0, extremes[0], extremes[1]);
}

void pl_propagate_contents(pl_infer *c) {
    const pl_op *op = c->node->op;
    if (op->contents) {
        /* Where too little is known for the shape rule, none of its checks have been made. */
        if (pl_type_is_ranked(&c->out[0])) op->contents(c);
    } else if (op->moves) {
        move_contents(c);
        move_extremes(c);
    }
    if (!pl_failed(c->env)) return;
    /* Elements that overflow, or that the kernel refuses, are for run time to report. */
    pl_error_recover(c->env);
    for (int i = 0; i < c->out_count; i++) {
        c->out[i].contents = NULL;
        c->out[i].extremes = NULL;
    }
}
