/* Optionals. At run time one is simply its content, or PLAIT_NONE. */
#include "ops/control/gradient/rules.h"
#include "ops/core/axes.h"
#include "ops/core/infer.h"
#include "ops/core/run.h"
#include "ops/core/typing.h"
#include "ops/older/forms.h"

static void infer_optional(pl_infer *c) {
    const pl_attr *declared = pl_attr_find(c->node, "type");
    pl_type *element = pl_arena_alloc(c->env, c->arena, 1, sizeof *element);
    if (!element) return;
    if (c->in[0])
        *element = pl_type_without_elements(c->in[0]);
    else if (declared && declared->count == 1)
        pl_type_from_declared(c->algebra, c->arena, declared->types, element);
    else
        pl_infer_fail(c, "it needs an input or the attribute 'type'");
    c->out[0] = (pl_type){PL_TYPE_OPTIONAL, .rank = PL_UNKNOWN_RANK, .element = element};
}

static plait_status run_optional(pl_run *c) {
    return pl_input(c->node, 0) ? pl_run_take(c, 0, c->out_values[0]) : PLAIT_OK;
}

static void infer_has_element(pl_infer *c) {
    c->out[0] = pl_type_tensor(PLAIT_BOOL, 0, NULL);
}

static plait_status run_has_element(pl_run *c) {
    c->out[0]->dtype = PLAIT_BOOL;
    PL_TRY(pl_run_allocate(c, 0, 0, NULL));
    *(bool *)c->out[0]->data = pl_input(c->node, 0) && c->in_values[0]->kind != PLAIT_NONE;
    return PLAIT_OK;
}

static void infer_get_element(pl_infer *c) {
    const pl_type *content = c->in[0]->kind == PL_TYPE_OPTIONAL ? c->in[0]->element : c->in[0];
    c->out[0] = content ? pl_type_without_elements(content) : pl_type_unknown();
}

static plait_status run_get_element(pl_run *c) {
    if (c->in_values[0]->kind == PLAIT_NONE) return pl_run_fail(c, "the optional is empty");
    return pl_run_take(c, 0, c->out_values[0]);
}

#define ON_OPTIONALS .flags = PL_OP_MAKES_OUTPUTS | PL_OP_UNRANKED, .any_layout = PL_ALL_INPUTS

const pl_op pl_control_optional_ops[] = {
    {"Optional", ON_OPTIONALS, .infer = infer_optional, .run = run_optional, .vjp = pl_vjp_optional,
     .axes = &pl_axes_lost},
    {"OptionalHasElement", ON_OPTIONALS, .older = pl_older_optional, .infer = infer_has_element,
     .run = run_has_element, .axes = &pl_axes_lost},
    {"OptionalGetElement", ON_OPTIONALS, .older = pl_older_optional, .infer = infer_get_element,
     .run = run_get_element, .vjp = pl_vjp_optional_get_element, .axes = &pl_axes_kept},
    {0},
};
