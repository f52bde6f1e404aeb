/* Caches that grow in place, through the public API and an allocator that counts. */
#include "plait/plait.h"
#include "support/flaky.h"
#include "support/suite.h"

#include <stdlib.h>

enum { CAPACITY = 1024, SIZE = 16, WARM_STEPS = 3 };

typedef enum form { GROUP_QUERY, SLIDING, ATTENTION, MULTI_HEAD, FORMS } form;

static void add_attention(plait_builder *b, form kind) {
    const char *const *outputs = PLAIT_NAMES("mixed", "keys", "values");
    if (kind == ATTENTION) {
        plait_builder_node(b, "Attention", PLAIT_NAMES("x", "x", "x", "", "past_k", "past_v"),
                           outputs);
        plait_builder_set_int(b, "is_causal", 1);
    } else if (kind == MULTI_HEAD) {
        plait_builder_node(b, "com.microsoft:MultiHeadAttention",
                           PLAIT_NAMES("x", "x", "x", "", "", "", "past_k", "past_v"), outputs);
    } else {
        plait_builder_node(b, "com.microsoft:GroupQueryAttention",
                           PLAIT_NAMES("x", "x", "x", "past_k", "past_v", "last", "total"),
                           outputs);
    }
    plait_builder_set_int(b, kind == ATTENTION ? "q_num_heads" : "num_heads", 2);
    if (kind != MULTI_HEAD) plait_builder_set_int(b, "kv_num_heads", 2);
    if (kind != SLIDING) return;
    plait_builder_set_int(b, "local_window_size", 6);
    plait_builder_set_int(b, "sliding_window_cache", 1);
}

/* (x, past_k, past_v, last, total) -> (y, keys, values), with two heads. */
static plait_status compile(plait_context *context, form kind, plait_precision precision,
                            plait_session **out_session, plait_error *error) {
    plait_builder *b = plait_builder_create(context, 23);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "1, s, 32");
    plait_builder_input(b, "past_k", PLAIT_FLOAT32, "1, 2, p, 16");
    plait_builder_input(b, "past_v", PLAIT_FLOAT32, "1, 2, p, 16");
    plait_builder_input(b, "last", PLAIT_INT32, "1");
    plait_builder_input(b, "total", PLAIT_INT32, "1");
    add_attention(b, kind);
    plait_builder_node(b, "Neg", PLAIT_NAMES("mixed"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");
    plait_builder_output(b, "keys");
    plait_builder_output(b, "values");
    plait_model *model;
    plait_status status = plait_builder_finish(b, &model, error);
    if (status != PLAIT_OK) return status;
    plait_session_options options = {sizeof options, .threads = 2, .precision = precision};
    status = plait_session_create(model, &options, out_session, error);
    plait_model_release(model);
    return status;
}

typedef struct decoder {
    plait_session *session;
    form kind;
    float x[2 * SIZE], y[2 * SIZE];
    int copies;
    float caches[2][2 * CAPACITY * SIZE];
} decoder;

/* The tests' own values come from another context, which does not count. */
static plait_value *wrap(plait_dtype dtype, int rank, const int64_t *dims, const int64_t *strides,
                         void *data) {
    plait_value *value;
    ck_assert(
        !plait_tensor_wrap(test_env->context, dtype, rank, dims, strides, data, &value, NULL));
    return value;
}

static plait_value *cache_view(decoder *d, int which, int64_t length) {
    return wrap(plait_session_cache(d->session, 1 + which)->dtype, 4,
                (int64_t[]){1, 2, d->kind == SLIDING ? 8 : length, SIZE},
                (int64_t[]){0, (int64_t)CAPACITY * SIZE, SIZE, 1}, d->caches[which]);
}

static void count_copy(void *user, int output, const char *reason) {
    ((decoder *)user)->copies++;
}

/* Adds position number `last`. With `swaps`, each present goes to the other's memory. */
static plait_status step(decoder *d, int32_t last, bool swaps, plait_error *error) {
    int32_t total = last + 1;
    const int64_t token[] = {1, 1, 2 * (int64_t)SIZE};
    for (int i = 0; i < 2 * SIZE; i++)
        d->x[i] = (float)i / 4;
    plait_value *inputs[] = {wrap(PLAIT_FLOAT32, 3, token, NULL, d->x), cache_view(d, 0, last),
                             cache_view(d, 1, last), wrap(PLAIT_INT32, 1, token, NULL, &last),
                             wrap(PLAIT_INT32, 1, token, NULL, &total)};
    plait_output outputs[] = {{PLAIT_OUTPUT_BIND, wrap(PLAIT_FLOAT32, 3, token, NULL, d->y)},
                              {PLAIT_OUTPUT_GROW, cache_view(d, swaps, total)},
                              {PLAIT_OUTPUT_GROW, cache_view(d, !swaps, total)}};
    plait_run_options options = {sizeof options, .copied = count_copy, .copied_user = d};
    plait_status status = plait_session_run_into(d->session, (const plait_value *const *)inputs,
                                                 &options, outputs, error);
    for (int i = 0; i < 5; i++)
        plait_value_release(inputs[i]);
    for (int i = 0; i < 3; i++)
        plait_value_release(outputs[i].value);
    return status;
}

START_TEST(a_step_allocates_nothing_and_copies_no_cache) {
    static decoder d;
    flaky heap = {0};
    plait_context *context;
    plait_error *error = &test_env->error;
    bool is_narrow = _i >= FORMS;
    d = (decoder){.kind = _i % FORMS};
    ck_assert_ok(flaky_context(&heap, &context, error));
    ck_assert_ok(
        compile(context, d.kind, is_narrow ? PLAIT_PRECISION_FLOAT16 : 0, &d.session, error));
    ck_assert_ptr_null(plait_session_cache(d.session, 0));
    ck_assert_ptr_null(plait_session_cache(d.session, 3));
    const plait_cache *values = plait_session_cache(d.session, 2);
    ck_assert(values->input == 2 && values->axis == 2 && values->in_place);
    ck_assert_int_eq(values->dtype, is_narrow ? PLAIT_FLOAT16 : PLAIT_FLOAT32);

    long made = 0;
    for (int32_t last = 0; last < CAPACITY - 1; last++) {
        if (last == WARM_STEPS) made = heap.made;
        ck_assert_ok(step(&d, last, false, error));
    }
    ck_assert_int_eq(heap.made, made);
    ck_assert_int_eq(d.copies, 0);
    /* Every value is x, and so is any mean of them. */
    for (int i = 0; i < 2 * SIZE; i++)
        ck_assert_float_eq_tol(d.y[i], -d.x[i], 1e-3f);

    ck_assert_ok(step(&d, CAPACITY - 1, true, error));
    ck_assert_int_eq(d.copies, 2);
    plait_session_release(d.session);
    plait_context_release(context);
}

START_TEST(any_allocation_may_fail) {
    static decoder d;
    flaky heap = {0};
    for (long failing = 1; heap.countdown <= 0; failing++) {
        heap = (flaky){.countdown = failing};
        plait_context *context = NULL;
        d.session = NULL;
        d.kind = SLIDING;
        plait_status status = flaky_context(&heap, &context, NULL);
        if (!status) status = compile(context, d.kind, PLAIT_PRECISION_BFLOAT16, &d.session, NULL);
        if (!status) status = step(&d, 8, false, NULL);
        plait_session_release(d.session);
        plait_context_release(context);
        ck_assert_msg(heap.live == 0, "failing allocation %ld leaks", failing);
        ck_assert(status == PLAIT_OK || (status == PLAIT_OUT_OF_MEMORY && heap.made >= failing));
    }
}

START_TEST(an_unknown_precision_is_refused) {
    plait_session *session;
    compile(test_env->context, GROUP_QUERY, (plait_precision)9, &session, &test_env->error);
    expect_error(PLAIT_INVALID_ARGUMENT, "9 is not a precision");
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_step_allocates_nothing_and_copies_no_cache, 0, 2 * FORMS);
    tcase_add_test(tests, any_allocation_may_fail);
    tcase_add_test(tests, an_unknown_precision_is_refused);
}
