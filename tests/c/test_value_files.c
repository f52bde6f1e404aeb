/* Reading and writing files of values with options. */
#include "support/scratch.h"
#include "support/suite.h"

#include "plait/plait.h"

#include <string.h>

static const char table[] = "Survey\nid,b,label,c\n7,1.5,0,2\n\n8,2.5,1,3\n";

static void write_file(const char *path, const void *bytes, size_t size) {
    ck_assert_ok(plait_file_write(test_env->context, path, bytes, size, &test_env->error));
}

static plait_value *read_with(const char *path, const plait_read_options *options,
                              plait_content content) {
    plait_value *value;
    plait_content found;
    ck_assert_ok(
        plait_value_read_with(test_env->context, path, options, &value, &found, &test_env->error));
    ck_assert_int_eq(found, content);
    return value;
}

/* Releases `value`. */
static void expect_json(plait_value *value, const char *json) {
    plait_value *expected;
    ck_assert_ok(plait_value_parse(test_env->context, json, NULL, &expected, &test_env->error));
    plait_error why;
    ck_assert_msg(plait_value_equal(value, expected, NULL, &why), "%s", why.message);
    plait_value_release(expected);
    plait_value_release(value);
}

static void remember(void *user, const char *message, plait_header otherwise) {
    if (otherwise == PLAIT_HEADER_GUESS) return;
    ck_assert_ptr_nonnull(strstr(message, "line 1"));
    *(plait_header *)user = otherwise;
}

START_TEST(a_note_names_the_setting_for_the_other_reading) {
    enter_scratch_folder();
    write_file("t.csv", "0,1\n0.5,2\n", 10);
    plait_header otherwise = PLAIT_HEADER_GUESS;
    plait_read_options options = {sizeof options, .note = remember, .user = &otherwise};
    expect_json(read_with("t.csv", &options, PLAIT_CONTENT_TABLE), "[[0.5, 2]]");
    options = (plait_read_options){sizeof options, .header = otherwise};
    expect_json(read_with("t.csv", &options, PLAIT_CONTENT_TABLE), "[[0, 1], [0.5, 2]]");
    leave_scratch_folder();
}

/* With ever more memory, until there is enough. */
START_TEST(fields_pick_columns_within_any_budget) {
    enter_scratch_folder();
    write_file("t.csv", table, strlen(table));
    plait_field fields[] = {{"label"}, {"absent"}, {"id"}};
    plait_read_options options = {sizeof options, .fields = fields, .field_count = 3, .rest = "x"};
    plait_value *value = NULL;
    for (size_t budget = 256; !value; budget += 16) {
        plait_context *context;
        ck_assert_ok(plait_context_create(NULL, budget, &context, &test_env->error));
        plait_status status = plait_value_read_with(context, "t.csv", &options, &value, NULL, NULL);
        ck_assert(status == PLAIT_OK ||
                  (status == PLAIT_OUT_OF_MEMORY && plait_context_used(context) == 0));
        plait_context_release(context);
    }
    expect_json(value, "{\"id\": [[7], [8]], \"label\": [[0], [1]], \"x\": [[1.5, 2], [2.5, 3]]}");
    leave_scratch_folder();
}

START_TEST(a_picture_has_8_bits_unless_its_depth_is_asked_for) {
    enter_scratch_folder();
    write_file("p.pgm", "P2 1 1 65535 514", 16);
    for (int deep = 0; deep < 2; deep++) {
        plait_read_options options = {sizeof options, .keep_depth = deep};
        plait_value *picture = read_with("p.pgm", deep ? &options : NULL, PLAIT_CONTENT_PICTURE);
        ck_assert_int_eq(plait_tensor_dtype(picture), deep ? PLAIT_UINT16 : PLAIT_UINT8);
        ck_assert_double_eq(plait_tensor_number(picture, 0), deep ? 514 : 2);
        plait_value_release(picture);
    }
    leave_scratch_folder();
}

static bool always(void *user) {
    return true;
}

START_TEST(a_cancelled_write_leaves_the_old_file) {
    enter_scratch_folder();
    write_file("t.csv", "1\n", 2);
    plait_value *value;
    ck_assert_ok(plait_value_parse(test_env->context, "[2]", NULL, &value, &test_env->error));
    plait_write_options options = {sizeof options, {.cancelled = always}};
    plait_value_write_with(test_env->context, value, "t.csv", &options, &test_env->error);
    expect_error(PLAIT_INTERRUPTED, "cancelled");
    plait_value_release(value);
    expect_json(read_with("t.csv", NULL, PLAIT_CONTENT_TABLE), "[[1]]");
    ck_assert_int_eq(leave_scratch_folder(), 1);
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, a_note_names_the_setting_for_the_other_reading);
    tcase_add_test(tests, fields_pick_columns_within_any_budget);
    tcase_add_test(tests, a_picture_has_8_bits_unless_its_depth_is_asked_for);
    tcase_add_test(tests, a_cancelled_write_leaves_the_old_file);
}
