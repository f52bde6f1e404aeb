#include "passes/modules.h"

#include "ir/metadata.h"

#include <ctype.h>
#include <string.h>

/* "/layers.0/q_proj/MatMul" lies in "layers.0.q_proj". A Sequential is named again in its items,
 * as in "/mlp/mlp.0/Gemm", which lies in "mlp.0". */
static pl_label script_module(const pl_node *node) {
    pl_label module = {""};
    const char *part = pl_as_loaded(node)->name, *end;
    if (*part++ != '/') return module;
    for (; (end = strchr(part, '/')); part = end + 1) {
        size_t size = (size_t)(end - part);
        bool is_repeated = strncmp(end + 1, part, size) == 0 && end[1 + size] == '.' &&
                           isdigit((unsigned char)end[2 + size]);
        if (!is_repeated)
            pl_label_printf(&module, "%s%s", *module.text ? "." : "", pl_label_of(part, size).text);
    }
    return module;
}

pl_label pl_module_of(const pl_node *node) {
    plait_string scopes = pl_node_metadata(pl_as_loaded(node), "pkg.torch.onnx.name_scopes");
    return scopes.data ? pl_listed_from_end(scopes, 1) : script_module(node);
}
