/* Skipped outputs, bound outputs and donated inputs, through the public API. */
#include "base/memory.h"
#include "base/overlap.h"
#include "plait/plait.h"
#include "support/suite.h"

#define CONTEXT (test_env->context)
#define ERROR (&test_env->error)

static plait_value *wrap(float *data, int64_t count) {
    plait_value *value;
    ck_assert_ok(plait_tensor_wrap(CONTEXT, PLAIT_FLOAT32, 1, &count, NULL, data, &value, ERROR));
    return value;
}

/* x -> (-x, |x|), in two steps. */
static plait_session *two_steps(void) {
    plait_builder *b = plait_builder_create(CONTEXT, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "n");
    plait_builder_node(b, "Neg", PLAIT_NAMES("x"), PLAIT_NAMES("negative"));
    plait_builder_node(b, "Abs", PLAIT_NAMES("x"), PLAIT_NAMES("size"));
    plait_builder_output(b, "negative");
    plait_builder_output(b, "size");
    plait_model *model;
    plait_session *session;
    plait_session_options options = {sizeof options, .plain = true};
    ck_assert_ok(plait_builder_finish(b, &model, ERROR));
    ck_assert_ok(plait_session_create(model, &options, &session, ERROR));
    plait_model_release(model);
    return session;
}

/* What an observer finds in a destination after each step. */
typedef struct sighting {
    const float *destination;
    int steps;
    float seen;
} sighting;

static void look(void *user, const plait_step *step) {
    sighting *self = user;
    self->steps++;
    self->seen = *self->destination;
}

START_TEST(a_bound_output_is_written_by_its_step_and_a_skipped_one_by_none) {
    plait_session *session = two_steps();
    float x[] = {1, -2}, y[2];
    plait_value *input = wrap(x, 2);
    plait_output outputs[] = {{PLAIT_OUTPUT_BIND, wrap(y, 2)}, {PLAIT_OUTPUT_SKIP}};
    size_t used = 0;
    for (int i = 0; i < 3; i++) {
        y[0] = y[1] = 0;
        sighting found = {y};
        plait_run_options options = {sizeof options, .observe = look, .observe_user = &found};
        used = pl_context_used(CONTEXT);
        ck_assert_ok(plait_session_run_into(session, (const plait_value *[]){input}, &options,
                                            outputs, ERROR));
        ck_assert_int_eq(found.steps, 1);
        ck_assert_float_eq(found.seen, -1);
        ck_assert_float_eq(y[1], 2);
    }
    ck_assert_uint_eq(pl_context_used(CONTEXT), used);
    plait_value_release(input);
    plait_value_release(outputs[0].value);
    plait_session_release(session);
}

START_TEST(an_output_outlives_the_donated_input_whose_memory_it_took) {
    plait_session *session = two_steps();
    plait_value *input, *outputs[2];
    ck_assert_ok(plait_tensor_create(CONTEXT, PLAIT_FLOAT32, 1, (int64_t[]){2}, (float[]){1, -2},
                                     &input, ERROR));
    plait_run_options options = {sizeof options, .donated = (bool[]){true}};
    ck_assert_ok(
        plait_session_run(session, (const plait_value *[]){input}, &options, outputs, ERROR));
    ck_assert_ptr_eq(plait_tensor_data(outputs[1]), plait_tensor_data(input));
    plait_value_release(input);
    plait_session_release(session);
    ck_assert_mem_eq(plait_tensor_data(outputs[0]), ((float[]){-1, 2}), 2 * sizeof(float));
    ck_assert_mem_eq(plait_tensor_data(outputs[1]), ((float[]){1, 2}), 2 * sizeof(float));
    plait_value_release(outputs[0]);
    plait_value_release(outputs[1]);
}

START_TEST(a_donated_input_that_is_added_to_keeps_its_elements) {
    plait_session *session = two_steps();
    float x[] = {1, -2};
    plait_value *input = wrap(x, 2);
    plait_output outputs[] = {{PLAIT_OUTPUT_SKIP}, {PLAIT_OUTPUT_ADD, input}};
    plait_run_options options = {sizeof options, .donated = (bool[]){true}};
    ck_assert_ok(
        plait_session_run_into(session, (const plait_value *[]){input}, &options, outputs, ERROR));
    ck_assert_mem_eq(x, ((float[]){2, 0}), sizeof x);
    plait_value_release(input);
    plait_session_release(session);
}

/* A small matrix of any strides around the middle of `memory`, chosen by the digits of `code`. */
static pl_value some_matrix(int16_t *memory, uint64_t code) {
    pl_tensor tensor = {PLAIT_INT16, 2, memory + 64 + code % 12};
    code /= 12;
    for (int axis = 0; axis < 2; axis++, code /= 52) {
        tensor.dims[axis] = (int64_t)(code % 4);
        tensor.strides[axis] = (int64_t)(code / 4 % 13) - 6;
    }
    return pl_value_of(tensor);
}

static bool share_an_element(const pl_tensor *a, const pl_tensor *b) {
    for (int64_t i = 0; i < pl_tensor_count(a); i++)
        for (int64_t k = 0; k < pl_tensor_count(b); k++)
            if (pl_tensor_at(a, i) == pl_tensor_at(b, k)) return true;
    return false;
}

START_TEST(no_overlap_is_missed) {
    int16_t memory[128];
    for (uint64_t i = 0; i < 200000; i++) {
        uint64_t code = i * UINT64_C(0x9E3779B97F4A7C15);
        pl_value a = some_matrix(memory, code >> 16), b = some_matrix(memory, code >> 40);
        bool are_dense = pl_tensor_is_dense(&a.tensor) && pl_tensor_is_dense(&b.tensor);
        bool overlap = share_an_element(&a.tensor, &b.tensor);
        if ((overlap || are_dense) && pl_may_overlap(&a, &b) != overlap)
            ck_abort_msg("pair %d is misjudged", (int)i);
    }
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, a_bound_output_is_written_by_its_step_and_a_skipped_one_by_none);
    tcase_add_test(tests, an_output_outlives_the_donated_input_whose_memory_it_took);
    tcase_add_test(tests, a_donated_input_that_is_added_to_keeps_its_elements);
    tcase_add_test(tests, no_overlap_is_missed);
}
