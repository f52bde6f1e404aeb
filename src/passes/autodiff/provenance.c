#include "passes/autodiff/provenance.h"

#include "base/os.h"
#include "ir/metadata.h"
#include "passes/match.h"
#include "passes/modules.h"

#include <ctype.h>
#include <string.h>

static const char folded_from[] = "pkg.onnxscript.optimizer.folded_from";
static const char digits[] = "0123456789";

/* Names */

bool pl_is_anonymous(const pl_edge *weight) {
    const char *name = weight->name;
    return !name[strspn(name, digits)] || strncmp(name, "onnx::", 6) == 0 ||
           (strncmp(name, "val_", 4) == 0 && isdigit((unsigned char)name[4])) ||
           pl_edge_metadata(weight, folded_from).data;
}

pl_label pl_first_call(pl_label module) {
    char *mark = strrchr(module.text, '_');
    if (mark && mark[1] && !mark[1 + strspn(mark + 1, digits)]) *mark = '\0';
    return module;
}

/* TorchScript */

static pl_node *next_after(const pl_node *node) {
    return node && pl_output(node, 0) ? pl_sole_user(node->outputs[0]) : NULL;
}

static bool comes_from_base_layer(const pl_edge *edge) {
    if (edge && pl_node_is(edge->producer, "Cast")) edge = pl_input(edge->producer, 0);
    return edge && edge->producer && strstr(pl_as_loaded(edge->producer)->name, "/base_layer");
}

/* peft keeps its matrices in dictionaries, whose names TorchScript drops: "q.lora_A.default" and
 * "q.lora_B.default" become "q.default" and "q.default_1". They are known by their sum with
 * "q.base_layer", which follows a scaling and perhaps a Cast. */
static bool are_peft_layers(const pl_node *a, const pl_node *b) {
    if (!a || !b) return false;
    pl_label first = pl_module_of(a), second = pl_module_of(b);
    if (strcmp(first.text, second.text) == 0 ||
        strcmp(pl_first_call(first).text, pl_first_call(second).text) != 0)
        return false;
    for (int steps = 0; steps < 3 && (b = next_after(b)); steps++)
        if (pl_node_is(b, "Add") && comes_from_base_layer(pl_input(b, 0))) return true;
    return false;
}

static pl_label restore_peft_module(const pl_node *node, pl_label module) {
    const pl_edge *x = pl_input(node, 0);
    const char *matrix = are_peft_layers(node, next_after(node))   ? "lora_A"
                         : x && are_peft_layers(x->producer, node) ? "lora_B"
                                                                   : NULL;
    if (!matrix) return module;
    module = pl_first_call(module);
    const char *dot = strrchr(module.text, '.'), *adapter = dot ? dot + 1 : module.text;
    pl_label restored = pl_label_of(module.text, (size_t)(adapter - module.text));
    pl_label_printf(&restored, "%s.%s", matrix, adapter);
    return restored;
}

/* Dynamo */

/* Parameter number `index` among a node's arguments, which are written as
 * "args = (%x, %p_fc_weight, %p_fc_bias)"; or the last, if it has fewer. */
static pl_label find_placeholder(plait_string call, int index) {
    pl_label found = {""};
    for (size_t at = 1; at < call.size && index >= 0; at++) {
        if (!pl_string_has_at(call, at, "%p_")) continue;
        size_t end = ++at;
        while (end < call.size && (isalnum((unsigned char)call.data[end]) || call.data[end] == '_'))
            end++;
        found = pl_label_of(call.data + at, end - at);
        index--;
    }
    return found;
}

/* Whether a call, which starts with its own name, takes one tensor and otherwise only buffers. */
static bool takes_only_data(plait_string call) {
    int tensors = 0;
    for (size_t at = 1; at < call.size; at++)
        tensors += call.data[at] == '%' && !pl_string_has_at(call, at, "%b_");
    return call.data && tensors <= 1;
}

/* A linear layer may be written as a MatMul and an Add, which both list its weight and its bias. */
static int position_among_parameters(const pl_use *use) {
    if (pl_node_is(use->node, "Add")) return INT16_MAX;
    int position = 0;
    for (const pl_use *earlier = use->node->inputs; earlier < use; earlier++)
        position += earlier->edge && earlier->edge->initializer;
    return position;
}

/* What follows the module in a placeholder, which spells both in lower case with underscores. */
static const char *within_module(const char *placeholder, const char *module) {
    const char *rest = placeholder + strlen("p_");
    if (!*module) return rest;
    for (; *module; module++, rest++)
        if (*rest != (isalnum((unsigned char)*module) ? tolower((unsigned char)*module) : '_'))
            return NULL;
    return *rest == '_' ? rest + 1 : NULL;
}

pl_label pl_placeholder_of(const pl_edge *weight) {
    plait_string name = pl_edge_metadata(weight, "pkg.torch.onnx.original_node_name");
    return pl_label_of(name.data, name.size);
}

/* Both */

/* The weight's name within its module. */
static pl_label leaf_of(const pl_edge *weight, const pl_use *use, const pl_provenance *p) {
    const char *leaf =
        *p->placeholder.text ? within_module(p->placeholder.text, p->module.text) : NULL;
    if (leaf) return pl_label_of(leaf, strlen(leaf));
    pl_label sources = pl_listed_from_end(pl_edge_metadata(weight, folded_from), 0);
    for (int i = 1; *sources.text && !strchr(sources.text, '.'); i++)
        sources = pl_listed_from_end(pl_edge_metadata(weight, folded_from), i);
    if ((leaf = strrchr(sources.text, '.'))) return pl_label_of(leaf + 1, strlen(leaf + 1));
    bool is_bias = pl_node_is(use->node, "Add") || use - use->node->inputs == 2;
    return is_bias ? (pl_label){"bias"} : (pl_label){"weight"};
}

pl_provenance pl_provenance_of(const pl_edge *weight, const pl_use *use) {
    const pl_node *node = pl_as_loaded(use->node);
    plait_string call = pl_node_metadata(node, "pkg.torch.onnx.fx_node");
    pl_provenance p = {.module = restore_peft_module(use->node, pl_module_of(node)),
                       .placeholder = find_placeholder(call, position_among_parameters(use))};
    p.is_made_up = !*p.placeholder.text && takes_only_data(call);
    if (*p.module.text || *p.placeholder.text)
        pl_label_printf(&p.parameter, "%s%s%s", p.module.text, *p.module.text ? "." : "",
                        leaf_of(weight, use, &p).text);
    return p;
}

/* Matching */

typedef bool use_test(const pl_edge *weight, const pl_use *use, const char *glob);

/* As many nodes as may rearrange a weight on the way to its layer. */
enum { MOST_STEPS = 3 };

static bool any_use(use_test *test, const pl_edge *weight, const pl_edge *edge, const char *glob,
                    int steps) {
    for (const pl_use *use = edge->uses; use; use = use->next) {
        if (use->node == use->node->graph->results) continue;
        if (test(weight, use, glob)) return true;
        const pl_edge *moved = pl_output(use->node, 0);
        bool is_whole = moved && pl_passes_elements_on(use) && use->node->input_count == 1;
        if (is_whole && steps < MOST_STEPS && any_use(test, weight, moved, glob, steps + 1))
            return true;
    }
    return false;
}

static bool parameter_fits(const pl_edge *weight, const pl_use *use, const char *glob) {
    pl_label name = pl_provenance_of(weight, use).parameter;
    return *name.text && pl_os_glob_matches(glob, name.text);
}

static bool node_fits(const pl_edge *weight, const pl_use *use, const char *glob) {
    const char *name = pl_as_loaded(use->node)->name;
    return *name && pl_os_glob_matches(glob, name);
}

bool pl_lost_name_matches(const pl_edge *weight, const char *glob) {
    return pl_is_anonymous(weight) && any_use(parameter_fits, weight, weight, glob, 0);
}

bool pl_user_matches(const pl_edge *weight, const char *glob) {
    return any_use(node_fits, weight, weight, glob, 0);
}
