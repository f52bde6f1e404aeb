#include "ops/core/contents.h"

#include "base/memory.h"
#include "ops/core/evaluate.h"
#include "ops/core/extremes.h"

#include <math.h>
#include <string.h>

enum { LARGEST_DENOMINATOR = 1 << 16, MOST_MOVED_INPUTS = 256 };

/* Reading and writing */

int pl_contents_count(const pl_type *type) {
    if (type->kind != PL_TYPE_TENSOR || !pl_dtype_in(type->dtype, PL_FOLLOWED_TYPES)) return -1;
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
            element->value = pl_any_element(c->algebra, type);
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

static pl_real real_at(pl_algebra *algebra, const pl_type *type, int index) {
    if (type->data) return pl_real_of(pl_tensor_float(type->data, index));
    if (type->reals) return type->reals[index];
    if (!type->contents || !pl_is_binary_fraction(type->contents[index]))
        return pl_real_unfollowed();
    pl_element exact = type->contents[index];
    return pl_real_apply(algebra, PL_REAL_DIV, pl_real_of_dim(algebra, exact.value),
                         pl_real_of((double)exact.denominator));
}

bool pl_reals_read(pl_infer *c, const pl_type *type, pl_real *out_reals) {
    int count = c->arena ? pl_contents_count(type) : -1;
    for (int i = 0; i < count; i++)
        if (!pl_real_is_followed(out_reals[i] = real_at(c->algebra, type, i))) return false;
    return count >= 0;
}

void pl_reals_write(pl_infer *c, int output, const pl_real *reals) {
    int count = pl_contents_count(&c->out[output]);
    for (int i = 0; i < count; i++)
        if (!pl_real_is_followed(reals[i])) return;
    if (count >= 0 && c->arena)
        c->out[output].reals = pl_arena_copy(c->env, c->arena, reals, (size_t)count, sizeof *reals);
}

int pl_broadcast_source(const pl_type *part, const pl_type *whole, int index) {
    int source = 0, stride = 1;
    for (int back = 1; back <= pl_min(part->rank, whole->rank); back++) {
        int size = (int)part->dims[part->rank - back].n;
        int whole_size = (int)whole->dims[whole->rank - back].n;
        source += index % whole_size % size * stride;
        stride *= size;
        index /= whole_size;
    }
    return source;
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
        informative |=
            type->contents || type->reals || (type->data && !pl_dtype_is_float(type->dtype));
    }
    bool combines = strcmp(pl_attr_string(c->node, "reduction", "none"), "none") != 0;
    return informative && !combines && c->in_count <= MOST_MOVED_INPUTS ? total : 0;
}

/* One run of an operator on handles. */
typedef struct move {
    /* What each handle stands for, as a fraction and as a real; and whether all of those are known.
     */
    pl_element *table;
    pl_real *reals;
    bool has_table, has_reals;
    int64_t *handles;
    pl_tensor *stand_ins; /* For each moved input, a tensor of its handles. */
    const pl_tensor **inputs;
    pl_value *outputs;
} move;

static bool make_stand_ins(pl_infer *c, move *m) {
    m->table[0] = (pl_element){pl_dim_of(0), 1};
    m->reals[0] = pl_real_of(0);
    m->has_table = true;
    for (int i = 0; i < c->in_count; i++)
        m->has_reals |= is_moved(c, i) && c->in[i]->reals;
    for (int i = 0, next = 1; i < c->in_count; i++) {
        const pl_type *type = c->in[i];
        m->inputs[i] = is_moved(c, i) ? &m->stand_ins[i] : type ? type->data : NULL;
        if (!is_moved(c, i)) continue;
        int64_t dims[PLAIT_MAX_RANK];
        for (int axis = 0; axis < type->rank; axis++)
            dims[axis] = type->dims[axis].n;
        m->has_table = m->has_table && pl_contents_read(c, type, m->table + next);
        m->has_reals = m->has_reals && pl_reals_read(c, type, m->reals + next);
        if (!(m->has_table || m->has_reals) ||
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
        pl_real reals[PL_MAX_CONTENTS];
        const pl_tensor *handles = &m->outputs[i].tensor;
        int count = pl_contents_count(&c->out[i]);
        bool found = m->outputs[i].kind == PLAIT_TENSOR && pl_tensor_count(handles) == count;
        for (int j = 0; found && j < count; j++) {
            int64_t handle = pl_tensor_int(handles, j);
            found = handle >= 0 && handle < total;
            if (found && m->has_table) elements[j] = m->table[handle];
            if (found && m->has_reals) reals[j] = m->reals[handle];
        }
        if (found && m->has_table) pl_contents_write(c, i, elements);
        if (found && m->has_reals) pl_reals_write(c, i, reals);
        pl_value_release(&m->outputs[i]);
    }
}

static void move_contents(pl_infer *c) {
    int total = count_handles(c);
    if (total == 0) return;
    move m = {
        .table = pl_alloc(c->env, (size_t)total, sizeof(pl_element)),
        .reals = pl_alloc(c->env, (size_t)total, sizeof(pl_real)),
        .handles = pl_alloc(c->env, (size_t)total, sizeof(int64_t)),
        .stand_ins = pl_alloc(c->env, (size_t)c->in_count, sizeof(pl_tensor)),
        .inputs = pl_alloc(c->env, (size_t)c->in_count, sizeof(const pl_tensor *)),
        .outputs = pl_alloc(c->env, (size_t)c->out_count, sizeof(pl_value)),
    };
    if (!pl_failed(c->env) && make_stand_ins(c, &m) &&
        pl_evaluate_once(c->env, c->node, m.inputs, m.outputs) == PLAIT_OK)
        look_up_outputs(c, &m, total);
    pl_free(m.table);
    pl_free(m.reals);
    pl_free(m.handles);
    pl_free(m.stand_ins);
    pl_free(m.inputs);
    pl_free(m.outputs);
}

void pl_propagate_contents(pl_infer *c) {
    const pl_op *op = c->node->op;
    if (op->moves) move_contents(c);
    /* Where too little is known for the shape rule, none of its checks have been made. */
    if (pl_type_is_ranked(&c->out[0]) && (!op->moves || pl_wants_extremes(c))) {
        if (op->flags & PL_OP_RESHAPES)
            pl_extremes_reshape(c);
        else if (op->contents)
            op->contents(c);
        else if (op->moves)
            pl_extremes_move(c);
    }
    if (!pl_failed(c->env)) return;
    /* Elements that overflow, or that the kernel refuses, are for run time to report. */
    pl_error_recover(c->env);
    for (int i = 0; i < c->out_count; i++) {
        c->out[i].contents = NULL;
        c->out[i].reals = NULL;
        c->out[i].extremes = NULL;
    }
}
