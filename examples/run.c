/* Runs a model on made-up inputs, and prints the start of each output.
 *
 *     cc run.c $(pkg-config --cflags --libs plait) -o run && ./run model.onnx
 */
#include <plait/plait.h>

#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s MODEL\n", argv[0]);
        return 2;
    }
    plait_model *model = NULL;
    plait_session *session = NULL;
    plait_value *inputs = NULL, *outputs = NULL;
    plait_error error;
    bool failed = plait_model_load(NULL, argv[1], &model, &error) ||
                  plait_session_create(model, NULL, &session, &error) ||
                  plait_value_create(NULL, PLAIT_DICT, &inputs, &error) ||
                  plait_model_invent_inputs(model, NULL, inputs, &error) ||
                  plait_session_run_named(session, inputs, NULL, &outputs, &error);
    if (failed) fprintf(stderr, "%s\n", error.message);

    for (size_t i = 0; !failed && i < plait_value_count(outputs); i++) {
        const plait_value *output = plait_value_item(outputs, i);
        printf("%s:", plait_dict_key(outputs, i).text.data);
        for (int64_t k = 0; k < plait_tensor_count(output) && k < 10; k++)
            printf(" %g", plait_tensor_number(output, k));
        printf("\n");
    }
    plait_value_release(outputs);
    plait_value_release(inputs);
    plait_session_release(session);
    plait_model_release(model);
    return failed;
}
