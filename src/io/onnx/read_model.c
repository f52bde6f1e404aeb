/* ModelProto. */
#include "io/onnx.h"
#include "io/onnx/reader.h"
#include "io/sniff.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

enum { FIRST_IR_WITH_OPSETS = 3 };

static const char *copy_text(pl_reader *r, ProtobufCBinaryData text) {
    return pl_arena_text(r->env, &r->model->arena, (const char *)text.data, text.len);
}

static const char *copy_string(pl_reader *r, const char *string) {
    return pl_arena_string(r->env, &r->model->arena, string);
}

/* The documentation and the properties may hold any bytes, so they stay among the extras too. */
static plait_status read_info(pl_reader *r, Pl__ModelProto *proto) {
    size_t count = proto->n_metadata_props;
    pl_property *properties = pl_arena_alloc(r->env, &r->model->arena, count, sizeof *properties);
    for (size_t i = 0; i < count && !pl_failed(r->env); i++)
        properties[i] = (pl_property){copy_text(r, proto->metadata_props[i]->key),
                                      copy_text(r, proto->metadata_props[i]->value)};
    r->model->info = (pl_model_info){
        .ir_version = proto->ir_version,
        .model_version = proto->model_version,
        .producer_name = copy_string(r, pl_take_string(&proto->producer_name)),
        .producer_version = copy_string(r, pl_take_string(&proto->producer_version)),
        .domain = copy_string(r, pl_take_string(&proto->domain)),
        .doc = copy_text(r, proto->doc_string),
        .graph_doc = copy_text(r, proto->graph->doc_string),
        .property_count = (int)count,
        .properties = properties,
        .path = copy_string(r, r->path ? r->path : ""),
    };
    return pl_status(r->env);
}

/* The imports are not consumed: saving updates them where they stand. */
static pl_opset *read_opsets(pl_reader *r, Pl__OperatorSetIdProto **protos, size_t count) {
    if (count > PL_MAX_NAMED_ENTRIES) {
        pl_fail(r->env, PLAIT_LIMIT_EXCEEDED, "too many opsets are imported: over %d",
                PL_MAX_NAMED_ENTRIES);
        return NULL;
    }
    pl_opset *opsets = pl_arena_alloc(r->env, &r->model->arena, count, sizeof *opsets);
    for (size_t i = 0; i < count && !pl_failed(r->env); i++) {
        char *field = protos[i]->domain;
        const char *domain = pl_take_domain(&field);
        int64_t version = protos[i]->version;
        if (version < 0 || version > INT_MAX)
            pl_fail(r->env, PLAIT_INVALID_MODEL, "there is no opset %" PRId64 " of the domain '%s'",
                    version, *domain ? domain : "ai.onnx");
        opsets[i] = (pl_opset){copy_string(r, domain), (int)version};
    }
    return pl_failed(r->env) ? NULL : opsets;
}

static plait_status import_opsets(pl_reader *r, const Pl__ModelProto *proto) {
    if (proto->n_opset_import == 0 && proto->ir_version >= FIRST_IR_WITH_OPSETS)
        return pl_fail(r->env, PLAIT_INVALID_MODEL,
                       "the model imports no opset; the file may be truncated");
    if (proto->n_opset_import == 0) return pl_model_set_opset(r->env, r->model, "", 1);
    const pl_opset *opsets = read_opsets(r, proto->opset_import, proto->n_opset_import);
    /* Where a domain is imported twice, ONNX has the higher version count. */
    for (size_t i = 0; i < proto->n_opset_import && !pl_failed(r->env); i++)
        if (opsets[i].version > pl_model_opset(r->model, opsets[i].domain))
            pl_model_set_opset(r->env, r->model, opsets[i].domain, opsets[i].version);
    return pl_status(r->env);
}

static plait_status read_functions(pl_reader *r, Pl__ModelProto *proto) {
    pl_model *model = r->model;
    model->functions =
        pl_arena_alloc(r->env, &model->arena, proto->n_functions, sizeof(pl_function));
    for (size_t i = 0; i < proto->n_functions && !pl_failed(r->env); i++) {
        Pl__FunctionProto *from = proto->functions[i];
        pl_function *function = &model->functions[i];
        function->opsets = read_opsets(r, from->opset_import, from->n_opset_import);
        function->opset_count = (int)from->n_opset_import;
        if (function->opsets && pl_read_function(r, from, function) == PLAIT_OK)
            model->function_count++;
    }
    proto->n_functions = 0;
    return pl_status(r->env);
}

/* Unpacks a model that has a graph, or says what the bytes are instead. */
static Pl__ModelProto *unpack(pl_reader *r, const uint8_t *bytes, size_t size) {
    Pl__ModelProto *proto =
        pl_wire_unpack(r->env, &r->scratch, &pl__model_proto__descriptor, bytes, size);
    if (proto && proto->graph) return proto;
    pl_fail(r->env, PLAIT_INVALID_MODEL,
            "the file holds no graph: it is truncated, or is not an ONNX model");
    const char *verdict = pl_sniff(bytes, size);
    /* Writers put the IR version, which is field 1, first. */
    if (!verdict && bytes[0] != 1 << 3) verdict = "this is not an ONNX model";
    if (verdict && pl_error_recover(r->env) == PLAIT_OK)
        pl_fail(r->env, PLAIT_INVALID_MODEL, "%s", verdict);
    return NULL;
}

static plait_status read_model(pl_reader *r, const void *bytes, size_t size) {
    Pl__ModelProto *proto = unpack(r, bytes, size);
    if (!proto) return pl_status(r->env);
    PL_TRY(pl_model_create(r->env, &r->model));
    PL_TRY(read_info(r, proto));
    PL_TRY(import_opsets(r, proto));
    PL_TRY(pl_read_main_graph(r, proto->graph));
    PL_TRY(read_functions(r, proto));
    proto->graph = NULL;
    r->model->extras = pl_take_extras(r, proto);
    PL_TRY(pl_reader_keep_mappings(r));
    return pl_status(r->env);
}

static plait_status finish(pl_reader *r, pl_model **out_model) {
    *out_model = pl_reader_close(r) == PLAIT_OK ? r->model : NULL;
    if (r->model && !*out_model) pl_model_release(r->model);
    return pl_status(r->env);
}

plait_status pl_onnx_load_with(pl_env *env, const char *path, plait_load_options sources,
                               pl_model **out_model) {
    pl_reader r;
    if (pl_reader_open(env, path, &r) == PLAIT_OK) {
        r.sources = sources;
        read_model(&r, r.file->data, r.file->size);
    }
    return finish(&r, out_model);
}

plait_status pl_onnx_parse_with(pl_env *env, const void *bytes, size_t size,
                                plait_load_options sources, pl_model **out_model) {
    pl_reader r = {.env = env, .sources = sources};
    read_model(&r, bytes, size);
    return finish(&r, out_model);
}

plait_status pl_onnx_load(pl_env *env, const char *path, pl_model **out_model) {
    return pl_onnx_load_with(env, path, (plait_load_options){0}, out_model);
}

plait_status pl_onnx_parse(pl_env *env, const void *bytes, size_t size, pl_model **out_model) {
    return pl_onnx_parse_with(env, bytes, size, (plait_load_options){0}, out_model);
}
