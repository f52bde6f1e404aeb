/* The generator's C API, and its use of memory. */
#include "plait/plait.h"
#include "support/flaky.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

#define ERROR (&test_env->error)
#define TOY(name) PLAIT_SOURCE_DIR "/models/toys/" name ".onnx"

static const int64_t prompt[] = {3, 1, 4, 1, 5};
enum { PROMPT = PL_COUNT(prompt), VOCABULARY = 20 };

static plait_status open_counted(flaky *t, const char *path, plait_generator **out_generator) {
    plait_context *context;
    *out_generator = NULL;
    PL_TRY(flaky_context(t, &context, ERROR));
    plait_session_options session = {sizeof session, .threads = 1};
    plait_generator_options options = {sizeof options, &session, .chunk = 3};
    plait_status status = plait_generator_load(context, path, &options, out_generator, ERROR);
    plait_context_release(context);
    return status;
}

static int64_t next_token(plait_generator *generator) {
    int64_t token;
    ck_assert_ok(plait_generator_next(generator, &token, ERROR));
    return token;
}

static const char *const decoders[] = {TOY("llama.dynamo"), TOY("llama.script"), TOY("gpt2.dynamo"),
                                       TOY("gpt2.script")};

START_TEST(a_step_allocates_nothing_and_copies_no_cache) {
    flaky t = {0};
    plait_generator *generator;
    ck_assert_ok(open_counted(&t, decoders[_i], &generator));
    plait_generate_options options = {sizeof options, .max_tokens = 19, .temperature = 0.8,
                                      .top_k = 9,     .top_p = 0.9,     .repetition_penalty = 1.1};
    ck_assert_ok(plait_generator_start(generator, prompt, PROMPT, &options, ERROR));
    /* The workspace settles in the prompt and in the first step. */
    next_token(generator);
    next_token(generator);
    long calls = t.made;
    int steps = 0;
    while (next_token(generator) != PLAIT_NO_TOKEN)
        steps++;
    ck_assert_int_eq(steps, 17);
    ck_assert_int_eq(t.made, calls);
    char *json;
    ck_assert_ok(plait_generator_describe(generator, &json, ERROR));
    ck_assert_msg(strstr(json, "\"copied\":[]") || strstr(json, "\"copied\": []"), "%s", json);
    plait_free(json);
    plait_generator_release(generator);
    ck_assert_int_eq(t.live, 0);
}
END_TEST

/* This export repeats its keys and makes a mask for the whole sequence, at each step. */
START_TEST(a_step_allocates_nothing_as_its_values_grow) {
    enum { TOKENS = 1500 };
    flaky t = {0};
    plait_generator *generator;
    ck_assert_ok(open_counted(&t, TOY("llama.script"), &generator));
    plait_generate_options options = {sizeof options, .max_tokens = TOKENS};
    ck_assert_ok(plait_generator_start(generator, prompt, PROMPT, &options, ERROR));
    next_token(generator);
    next_token(generator);
    long calls = t.made;
    for (int i = 2; i < TOKENS; i++)
        ck_assert_int_ne(next_token(generator), PLAIT_NO_TOKEN);
    ck_assert_int_eq(t.made, calls);
    plait_generator_release(generator);
}
END_TEST

/* Tries again after a failure, since the sequence is to be whole. */
static int64_t third_token(plait_generator *generator, const plait_value *source) {
    plait_generate_options options = {sizeof options, .max_tokens = 3, .source = source};
    if (plait_generator_start(generator, prompt, PROMPT, &options, ERROR)) {
        expect_error(PLAIT_OUT_OF_MEMORY, "");
        ck_assert_ok(plait_generator_start(generator, prompt, PROMPT, &options, ERROR));
    }
    int64_t token = PLAIT_NO_TOKEN;
    for (int i = 0; i < 3; i++) {
        if (plait_generator_next(generator, &token, ERROR) == PLAIT_OK) continue;
        expect_error(PLAIT_OUT_OF_MEMORY, "");
        token = next_token(generator);
    }
    return token;
}

START_TEST(a_failed_allocation_loses_nothing) {
    const char *path = _i ? TOY("bart.dynamo") : TOY("gpt2.dynamo");
    plait_value *source = NULL;
    int64_t ids[] = {7, 8, 9};
    if (_i)
        ck_assert_ok(
            plait_tensor_wrap(NULL, PLAIT_INT64, 1, (int64_t[]){3}, NULL, ids, &source, ERROR));
    flaky all = {0};
    plait_generator *generator;
    ck_assert_ok(open_counted(&all, path, &generator));
    long opening = all.made;
    int64_t expected = third_token(generator, source);
    plait_generator_release(generator);

    /* Most allocations are those of analysis and compiling, which other tests fail one by one. */
    for (long call = 1; call <= all.made;
         call += call < opening - 20 ? opening / 40 : 1 + (all.made - opening) / 30) {
        flaky t = {.countdown = call};
        if (open_counted(&t, path, &generator))
            expect_error(PLAIT_OUT_OF_MEMORY, "");
        else
            ck_assert_int_eq(third_token(generator, source), expected);
        plait_generator_release(generator);
        ck_assert_int_eq(t.live, 0);
    }
    plait_value_release(source);
}
END_TEST

static bool is_due(void *polls_left) {
    return --*(int *)polls_left == 0;
}

START_TEST(generating_goes_on_after_an_interruption) {
    plait_model *model;
    ck_assert_ok(plait_model_load(NULL, decoders[0], &model, ERROR));
    int polls_left = -1;
    plait_generator_options options;
    plait_generator_options_init(&options, sizeof options);
    options.interrupt = (plait_interrupt){.cancelled = is_due, .user = &polls_left};
    plait_generator *generator;
    ck_assert_ok(plait_generator_create(model, &options, &generator, ERROR));
    plait_model_release(model);
    ck_assert_int_eq(plait_generator_vocabulary(generator), VOCABULARY);
    ck_assert_int_eq(plait_generator_limit(generator), 0);

    float expected[PROMPT][VOCABULARY], found[PROMPT][VOCABULARY];
    ck_assert_ok(plait_generator_logits(generator, prompt, PROMPT, expected[0], ERROR));
    plait_generator_reset(generator);
    ck_assert_ok(plait_generator_logits(generator, prompt, 2, found[0], ERROR));
    polls_left = 30;
    plait_generator_logits(generator, prompt + 2, PROMPT - 2, found[2], ERROR);
    expect_error(PLAIT_INTERRUPTED, "");
    ck_assert_ok(plait_generator_logits(generator, prompt + 2, PROMPT - 2, found[2], ERROR));
    for (int i = 0; i < PROMPT; i++)
        for (int j = 0; j < VOCABULARY; j++)
            ck_assert_float_eq_tol(found[i][j], expected[i][j], 1e-4f);
    plait_generator_release(generator);
}
END_TEST

START_TEST(the_sequence_can_be_extended_by_itself) {
    plait_generator *generator;
    ck_assert_ok(plait_generator_load(NULL, decoders[0], NULL, &generator, ERROR));
    plait_generate_options options;
    plait_generate_options_init(&options, sizeof options);
    options.max_tokens = 1;
    size_t count = PROMPT;
    const int64_t *tokens = prompt;
    for (int i = 0; i < 6; i++) {
        ck_assert_ok(plait_generator_start(generator, tokens, count, &options, ERROR));
        tokens = plait_generator_tokens(generator, &count);
    }
    ck_assert_uint_eq(count, PROMPT << 5);
    for (size_t i = 0; i < count; i++)
        ck_assert_int_eq(tokens[i], prompt[i % PROMPT]);
    plait_generator_release(generator);
}
END_TEST

START_TEST(options_that_cannot_be_honoured_are_refused) {
    plait_generator *generator;
    plait_session_options session = {sizeof session, .fixed_sizes = &(plait_named_size){"seq", 1},
                                     .fixed_size_count = 1};
    plait_generator_options options = {sizeof options, &session};
    plait_generator_load(NULL, decoders[0], &options, &generator, ERROR);
    expect_error(PLAIT_INVALID_ARGUMENT, "chooses its sizes");
    session = (plait_session_options){sizeof session, .interrupt.timeout_seconds = 1};
    plait_generator_load(NULL, decoders[0], &options, &generator, ERROR);
    expect_error(PLAIT_INVALID_ARGUMENT, "its own options");
    options = (plait_generator_options){sizeof options, .chunk = -1};
    plait_generator_load(NULL, decoders[0], &options, &generator, ERROR);
    expect_error(PLAIT_INVALID_ARGUMENT, "chunk");
    ck_assert_ptr_null(generator);

    ck_assert_ok(plait_generator_load(NULL, decoders[0], NULL, &generator, ERROR));
    ck_assert_int_eq(next_token(generator), PLAIT_NO_TOKEN);
    plait_generator_start(generator, NULL, 2, NULL, ERROR);
    expect_error(PLAIT_INVALID_ARGUMENT, "NULL");
    plait_generator_release(generator);
}
END_TEST

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_step_allocates_nothing_and_copies_no_cache, 0, PL_COUNT(decoders));
    tcase_add_test(tests, a_step_allocates_nothing_as_its_values_grow);
    tcase_add_loop_test(tests, a_failed_allocation_loses_nothing, 0, 2);
    tcase_add_test(tests, generating_goes_on_after_an_interruption);
    tcase_add_test(tests, the_sequence_can_be_extended_by_itself);
    tcase_add_test(tests, options_that_cannot_be_honoured_are_refused);
}
