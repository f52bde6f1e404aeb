/* ModelProto, and what every message is made with. */
#include "io/onnx/writer.h"

#include <string.h>

enum {
    FIRST_IR_WITH_CONSTANTS = 4, /* Before it, every initializer had to be an input too. */
    DEFAULT_IR = 10,
    IDENTITY_OPSET = 16, /* The first whose Identity takes sequences and optionals too. */
};

void *pl_begin_message(pl_writer *w, const ProtobufCMessageDescriptor *type, plait_string extras) {
    return pl_failed(w->env) ? NULL : pl_wire_message(w->env, &w->scratch, type, extras);
}

void *pl_pointer_list(pl_writer *w, size_t count) {
    return pl_arena_alloc(w->env, &w->scratch, count, sizeof(void *));
}

void pl_put_string(char **field, const char *string) {
    if (*string) *field = (char *)string;
}

/* The import of a domain, as the extras of `model` have it if they do. */
static Pl__OperatorSetIdProto *write_opset(pl_writer *w, const Pl__ModelProto *model,
                                           pl_opset opset) {
    Pl__OperatorSetIdProto *proto = NULL;
    for (size_t i = 0; !proto && i < model->n_opset_import; i++) {
        const char *domain = model->opset_import[i]->domain;
        if (strcmp(domain ? domain : "", opset.domain) == 0) proto = model->opset_import[i];
    }
    if (!proto) {
        proto = pl_begin_message(w, &pl__operator_set_id_proto__descriptor, (plait_string){0});
        if (!proto) return NULL;
        proto->domain = (char *)opset.domain;
    }
    proto->has_version = true;
    proto->version = opset.version;
    return proto;
}

static plait_status write_opsets(pl_writer *w, Pl__ModelProto *proto) {
    const pl_model *model = w->model;
    size_t count = (size_t)model->opset_count;
    Pl__OperatorSetIdProto **imports = pl_pointer_list(w, count + 1);
    if (!imports) return pl_status(w->env);
    for (size_t i = 0; i < count; i++)
        imports[i] = write_opset(w, proto, model->opsets[i]);
    if ((w->added_identity || count == 0) && !pl_model_opset(model, ""))
        imports[count++] = write_opset(w, proto, (pl_opset){"", IDENTITY_OPSET});
    proto->opset_import = imports;
    proto->n_opset_import = count;
    return pl_status(w->env);
}

static void write_info(const pl_writer *w, Pl__ModelProto *proto) {
    const pl_model_info *info = &w->model->info;
    proto->has_ir_version = true;
    proto->ir_version = info->ir_version ? info->ir_version : DEFAULT_IR;
    if (w->has_constants) proto->ir_version = pl_max(proto->ir_version, FIRST_IR_WITH_CONSTANTS);
    proto->has_model_version |= info->model_version != 0;
    proto->model_version = info->model_version;
    pl_put_string(&proto->producer_name, info->producer_name);
    pl_put_string(&proto->producer_version, info->producer_version);
    pl_put_string(&proto->domain, info->domain);
}

Pl__ModelProto *pl_write_model(pl_writer *w) {
    const pl_model *model = w->model;
    w->names = pl_pointer_list(w, (size_t)model->edge_count);
    Pl__ModelProto *proto = pl_begin_message(w, &pl__model_proto__descriptor, model->extras);
    if (!proto) return NULL;
    proto->graph = pl_write_graph(w, NULL, model->graph);
    proto->functions = pl_pointer_list(w, proto->n_functions = (size_t)model->function_count);
    for (size_t i = 0; proto->functions && i < proto->n_functions; i++)
        proto->functions[i] = pl_write_function(w, &model->functions[i]);
    write_info(w, proto);
    return write_opsets(w, proto) == PLAIT_OK ? proto : NULL;
}
