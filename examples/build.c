/* Builds a small network node by node, then checks, runs and differentiates it.
 *
 * It uses the reshape operators of the domain ai.plait, as a converter from Keras or SINGA would.
 * Given a path, it also saves the network in standard ONNX. */
#include <plait/plait.h>

#include <stdio.h>
#include <stdlib.h>

static plait_error error;

static void must(plait_status status) {
    if (status == PLAIT_OK) return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

/* Takes six numbers as two rows of three, weighs each row, and sums the squares. */
static plait_model *build(void) {
    plait_builder *b = plait_builder_create(NULL, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "batch, 6");
    plait_builder_constant(b, "target", PLAIT_INT64, 1, (int64_t[]){2}, (int64_t[]){2, -1});
    plait_builder_constant(b, "w", PLAIT_FLOAT32, 2, (int64_t[]){3, 1}, (float[]){1, 0, -2});

    plait_builder_node(b, "ai.plait:Reshape", PLAIT_NAMES("x", "target"), PLAIT_NAMES("rows"));
    plait_builder_set_string(b, "dialect", "keras");
    plait_builder_node(b, "MatMul", PLAIT_NAMES("rows", "w"), PLAIT_NAMES("weighed"));
    plait_builder_node(b, "ai.plait:Flatten", PLAIT_NAMES("weighed"), PLAIT_NAMES("flat"));
    plait_builder_node(b, "ReduceSumSquare", PLAIT_NAMES("flat"), PLAIT_NAMES("loss"));
    plait_builder_set_int(b, "keepdims", 0);
    plait_builder_output(b, "loss");

    plait_model *model;
    must(plait_builder_finish(b, &model, &error));
    return model;
}

static void check(const plait_model *model) {
    plait_report *report;
    char *json;
    must(plait_model_check(model, NULL, &report, &error));
    must(plait_report_json(report, &json, &error));
    puts(json);
    plait_free(json);
    plait_report_release(report);
}

static void run(const plait_model *model) {
    plait_session *session;
    plait_value *inputs, *x, *outputs;
    float numbers[] = {1, 2, 3, 4, 5, 6};
    must(plait_session_create(model, NULL, &session, &error));
    must(plait_value_create(NULL, PLAIT_DICT, &inputs, &error));
    must(plait_tensor_wrap(NULL, PLAIT_FLOAT32, 2, (int64_t[]){1, 6}, NULL, numbers, &x, &error));
    must(plait_dict_set(NULL, inputs, plait_text_key("x"), x, &error));
    must(plait_session_run_named(session, inputs, NULL, &outputs, &error));

    for (size_t i = 0; i < plait_value_count(outputs); i++) {
        const plait_value *output = plait_value_item(outputs, i);
        printf("%s =", plait_dict_key(outputs, i).text.data);
        for (int64_t k = 0; k < plait_tensor_count(output); k++)
            printf(" %g", plait_tensor_number(output, k));
        putchar('\n');
    }
    plait_value_release(outputs);
    plait_value_release(inputs);
    plait_session_release(session);
}

int main(int argc, char **argv) {
    plait_model *model = build(), *gradient, *standard = NULL;
    check(model);
    run(model);

    plait_grad_options options;
    plait_grad_options_init(&options, sizeof options);
    options.wrt_weights = true;
    must(plait_model_grad(model, &options, &gradient, &error));
    run(gradient);

    if (argc > 1) {
        must(plait_model_simplify(model, NULL, &standard, &error));
        must(plait_model_save(standard, argv[1], &error));
    }
    plait_model_release(standard);
    plait_model_release(gradient);
    plait_model_release(model);
    return 0;
}
