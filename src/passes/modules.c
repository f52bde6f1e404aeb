#include "passes/modules.h"

#include "ir/metadata.h"

#include <ctype.h>
#include <string.h>

static const pl_node *as_loaded(const pl_node *node) {
    return node->origin ? node->origin : node;
}

static pl_label label_of(const char *text, size_t size) {
    pl_label label = {""};
    if (size > 0) pl_label_printf(&label, "%.*s", (int)pl_min((int64_t)size, INT16_MAX), text);
    return label;
}

/* Item `index`, counted back from the last, of a Python list of strings. */
static pl_label item_from_end(plait_string list, int index) {
    size_t end = 0;
    for (size_t at = list.size, quotes = 0; at-- > 0;) {
        if (list.data[at] != '\'') continue;
        if (++quotes == 2 * (size_t)index + 2) return label_of(list.data + at + 1, end - at - 1);
        end = at;
    }
    return (pl_label){""};
}

/* "/layers.0/q_proj/MatMul" lies in "layers.0.q_proj". A Sequential is named again in its items,
 * as in "/mlp/mlp.0/Gemm", which lies in "mlp.0". */
static pl_label script_module(const pl_node *node) {
    pl_label module = {""};
    const char *part = as_loaded(node)->name, *end;
    if (*part++ != '/') return module;
    for (; (end = strchr(part, '/')); part = end + 1) {
        size_t size = (size_t)(end - part);
        bool is_repeated = strncmp(end + 1, part, size) == 0 && end[1 + size] == '.' &&
                           isdigit((unsigned char)end[2 + size]);
        if (!is_repeated)
            pl_label_printf(&module, "%s%s", *module.text ? "." : "", label_of(part, size).text);
    }
    return module;
}

pl_label pl_module_of(const pl_node *node) {
    plait_string scopes = pl_node_metadata(as_loaded(node), "pkg.torch.onnx.name_scopes");
    return scopes.data ? item_from_end(scopes, 1) : script_module(node);
}
