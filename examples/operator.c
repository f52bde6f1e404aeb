/* Gives plait an operator that ONNX lacks, then runs and differentiates a model that uses it. */
#include <plait/plait.h>

#include <math.h>
#include <stdio.h>

/* Snake is y = x + sin(x)^2. Its output is like its input, so the rule only has to check. */
static void infer_snake(void *user, const plait_node *node, plait_shapes *shapes) {
    if (plait_shapes_dtype(shapes, 0) != PLAIT_FLOAT32)
        plait_shapes_fail(shapes, "it takes float32");
}

static const char *run_snake(void *user, const plait_node *node, const plait_value *const *inputs,
                             plait_value *const *outputs) {
    const float *x = plait_tensor_data(inputs[0]);
    float *y = plait_tensor_data(outputs[0]);
    for (int64_t i = 0, count = plait_tensor_count(inputs[0]); i < count; i++)
        y[i] = x[i] + sinf(x[i]) * sinf(x[i]);
    return NULL;
}

/* dx = dy + dy * sin(2x) */
static void differentiate_snake(void *user, const plait_node *node, plait_builder *b) {
    plait_builder_node(b, "Add", PLAIT_NAMES("x0", "x0"), PLAIT_NAMES("twice"));
    plait_builder_node(b, "Sin", PLAIT_NAMES("twice"), PLAIT_NAMES("wave"));
    plait_builder_node(b, "Mul", PLAIT_NAMES("dy0", "wave"), PLAIT_NAMES("ripple"));
    plait_builder_node(b, "Add", PLAIT_NAMES("dy0", "ripple"), PLAIT_NAMES("dx0"));
}

int main(void) {
    plait_builder *b = plait_builder_create(NULL, 0);
    plait_builder_input(b, "x", PLAIT_FLOAT32, "");
    plait_builder_node(b, "com.example:Snake", PLAIT_NAMES("x"), PLAIT_NAMES("y"));
    plait_builder_output(b, "y");

    plait_operator snake = {sizeof snake,      .domain = "com.example",
                            .name = "Snake",   .input_count = 1,
                            .output_count = 1, .infer = infer_snake,
                            .run = run_snake,  .gradient = differentiate_snake};
    plait_model *bare = NULL, *model = NULL, *gradient = NULL;
    plait_session *session = NULL;
    plait_value *x = NULL, *outputs[2] = {NULL};
    plait_error error;
    bool failed = plait_builder_finish(b, &bare, &error) ||
                  plait_model_add_operator(bare, &snake, &model, &error) ||
                  plait_model_grad(model, NULL, &gradient, &error) ||
                  plait_session_create(gradient, NULL, &session, &error) ||
                  plait_tensor_create(NULL, PLAIT_FLOAT32, 0, NULL, &(float){1}, &x, &error) ||
                  plait_session_run(session, (const plait_value *[]){x}, NULL, outputs, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    else
        printf("y = %.4f, dy/dx = %.4f\n", plait_tensor_number(outputs[0], 0),
               plait_tensor_number(outputs[1], 0));

    plait_value_release(outputs[0]);
    plait_value_release(outputs[1]);
    plait_value_release(x);
    plait_session_release(session);
    plait_model_release(gradient);
    plait_model_release(model);
    plait_model_release(bare);
    return failed;
}
