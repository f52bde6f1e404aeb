#include "ops/core/op.h"

#include "base/os.h"

#include <stdlib.h>
#include <string.h>

#define PL_FAMILY(name) extern const pl_op pl_##name##_ops[];
#include "ops/core/families.inc"
#undef PL_FAMILY

static const pl_op *const families[] = {
#define PL_FAMILY(name) pl_##name##_ops,
#include "ops/core/families.inc"
#undef PL_FAMILY
};

/* The index is static, so that a lookup cannot fail. The registry test fails if it is too small. */
static const pl_op *sorted[512];
static int sorted_count;

const char *pl_op_domain(const pl_op *op) {
    return op->domain ? op->domain : "";
}

static int compare_ops(const void *left, const void *right) {
    const pl_op *a = *(const pl_op *const *)left, *b = *(const pl_op *const *)right;
    int order = strcmp(pl_op_domain(a), pl_op_domain(b));
    return order ? order : strcmp(a->name, b->name);
}

static void sort_ops(void) {
    for (int i = 0; i < PL_COUNT(families); i++)
        for (const pl_op *op = families[i]; op->name && sorted_count < PL_COUNT(sorted); op++)
            sorted[sorted_count++] = op;
    qsort(sorted, (size_t)sorted_count, sizeof(const pl_op *), compare_ops);
}

int pl_op_count(void) {
    static atomic_bool is_sorted;
    pl_os_once(&is_sorted, sort_ops);
    return sorted_count;
}

const pl_op *pl_op_at(int index) {
    return index < pl_op_count() ? sorted[index] : NULL;
}

const pl_op *pl_op_find(const char *domain, const char *name) {
    const pl_op wanted = {.name = name, .domain = domain}, *key = &wanted;
    const pl_op **found =
        bsearch(&key, sorted, (size_t)pl_op_count(), sizeof(const pl_op *), compare_ops);
    return found ? *found : NULL;
}

const pl_op *pl_user_op_of(const pl_node *node) {
    for (const pl_op *const *op = node->graph->model->user_ops; op && *op; op++)
        if (strcmp((*op)->name, node->op_type) == 0 && strcmp(pl_op_domain(*op), node->domain) == 0)
            return *op;
    return NULL;
}

const pl_op *pl_op_of(const pl_node *node) {
    static const pl_op unknown = {""};
    if (node->op) return node->op;
    const pl_op *op = node->graph ? pl_user_op_of(node) : NULL;
    if (!op) op = pl_op_find(node->domain, node->op_type);
    return op ? op : &unknown;
}

plait_dtype pl_working_type(const pl_op *op, plait_dtype dtype) {
    pl_dtypes offered = op->computes_in;
    if (!offered || pl_dtype_in(dtype, offered)) return dtype;
    if (pl_dtype_is_integer(dtype)) return offered & PL_I64 ? PLAIT_INT64 : dtype;
    if (!pl_dtype_is_float(dtype) || !(offered & (PL_F32 | PL_F64))) return dtype;
    return offered & PL_F32 ? PLAIT_FLOAT32 : PLAIT_FLOAT64;
}

bool pl_reads_on_host(const pl_node *node, int input) {
    const pl_op *op = node->op;
    if (op->flags & PL_OP_READS_SHAPE) return false;
    if (op->flags & PL_OP_VIEW) return input > 0;
    return node->place != PL_PLACE_DEVICE || pl_inputs_have(op->device->on_host, input);
}
