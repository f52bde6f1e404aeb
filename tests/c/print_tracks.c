/* Prints what the axis rules say of some models' first nodes, for tests/python/test_axis_rules.py.
 *
 * Each model gets a line of JSON: for each named input and output of the node, whether it
 * broadcasts, and the track of each of its axes. The node is asked as it was loaded, as by `fix`.
 */
#include "io/onnx.h"
#include "ir/edit.h"
#include "ops/core/axes.h"
#include "passes/analyse.h"

#include <stdio.h>

static void take_type(const pl_model *typed, pl_edge *edge) {
    const pl_edge *found = edge ? pl_find_edge(typed, edge->name) : NULL;
    if (found) edge->type = found->type;
}

static void print_edge(const pl_node *node, bool is_output, int index) {
    const pl_edge *edge = is_output ? pl_output(node, index) : pl_input(node, index);
    bool broadcasts = !is_output && pl_input_broadcasts(node, index);
    printf("%s{\"broadcasts\": %d, \"tracks\": [", index ? ", " : "", broadcasts);
    for (int axis = 0; edge && pl_type_is_ranked(&edge->type) && axis < edge->type.rank; axis++)
        printf("%s%d", axis ? ", " : "",
               is_output ? pl_output_track(node, index, axis) : pl_input_track(node, index, axis));
    printf("]}");
}

static void print_node(const pl_model *typed, const pl_node *node) {
    for (int i = 0; i < node->input_count; i++)
        take_type(typed, pl_input(node, i));
    for (int i = 0; i < node->output_count; i++)
        take_type(typed, pl_output(node, i));
    printf("[");
    for (int i = 0; i < node->input_count; i++)
        print_edge(node, false, i);
    printf("%s", node->input_count ? ", " : "");
    for (int i = 0; i < node->output_count; i++)
        print_edge(node, true, i);
    printf("]\n");
}

int main(int count, char **paths) {
    pl_env env;
    pl_env_init(&env, NULL);
    for (int i = 1; i < count && !pl_failed(&env); i++) {
        pl_model *model = NULL, *typed = NULL;
        if (pl_onnx_load(&env, paths[i], &model) == PLAIT_OK &&
            pl_analyse(&env, model, NULL, &typed) == PLAIT_OK)
            print_node(typed, model->graph->first);
        else
            fprintf(stderr, "%s: %s\n", paths[i], env.error.message);
        pl_model_release(typed);
        pl_model_release(model);
    }
    return pl_failed(&env);
}
