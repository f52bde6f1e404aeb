/* plait devices */
#include "cli/devices.h"

#include "cli/terminal.h"

/* What runs ask of a device */

cli_counts cli_count_on(const plait_device *device) {
    cli_counts counts = {device};
    for (int each = 0; each < CLI_COUNTERS; each++)
        counts.by_counter[each] = plait_device_count(device, (plait_counter)each);
    return counts;
}

void cli_print_counts_since(const cli_counts *start, int64_t runs) {
    if (!start->device) return;
    cli_counts end = cli_count_on(start->device);
    cli_table table = {"lrl", .indent = 2};
    double means[CLI_COUNTERS];
    for (int i = 0; i < CLI_COUNTERS; i++)
        means[i] = (double)(end.by_counter[i] - start->by_counter[i]) / (double)runs;
    for (int each = 0; each < CLI_COUNTERS; each++) {
        bool has_bytes = each == PLAIT_COUNT_UPLOADS || each == PLAIT_COUNT_DOWNLOADS;
        cli_table_add(&table, plait_counter_name((plait_counter)each));
        cli_table_add(&table, cli_format("%.6g", means[each]));
        cli_table_add(&table, has_bytes ? cli_bytes_text(means[++each]) : "");
    }
    printf("\nEach run on %s:\n", plait_device_name(start->device));
    cli_table_print(&table, stdout);
}

/* The command */

static json_t *missing(const char *name) {
    return json_pack("{ss sb ss}", "name", name, "available", false, "reason",
                     cli_escape(cli_error.message));
}

static json_t *describe(const char *name) {
    plait_device *device;
    if (plait_device_open(name, &device, &cli_error)) return missing(name);
    plait_device_facts facts;
    plait_device_describe(device, &facts, sizeof facts);
    return json_pack("{ss sb ss sb si sI sb sb}", "name", name, "available", true, "model",
                     cli_escape(facts.model), "is_gpu", facts.is_gpu, "compute_units",
                     facts.compute_units, "memory", (json_int_t)facts.memory, "has_float64",
                     facts.has_float64, "has_tensor_cores", facts.has_tensor_cores);
}

static json_t *list_devices(void) {
    json_t *devices = cli_parse_report("[{\"name\": \"cpu\", \"available\": true}]");
    const char *driver;
    for (int index = 0, count; (driver = plait_driver_name(index)); index++) {
        if (plait_driver_count_devices(index, &count, &cli_error))
            json_array_append_new(devices, missing(driver));
        for (int ordinal = 0; ordinal < count; ordinal++)
            json_array_append_new(devices, describe(cli_format("%s:%d", driver, ordinal)));
    }
    return devices;
}

static const char *summarise(const json_t *device) {
    const char *reason = json_string_value(json_object_get(device, "reason"));
    const char *model = json_string_value(json_object_get(device, "model"));
    if (!model) return reason ? cli_format("not available: %s", reason) : "the default";
    return cli_format(
        "%s: %s, %s, %s%s%s", model,
        json_is_true(json_object_get(device, "is_gpu")) ? "a GPU" : "no GPU",
        cli_plural(json_integer_value(json_object_get(device, "compute_units")), "compute unit"),
        cli_bytes_text(json_number_value(json_object_get(device, "memory"))),
        json_is_true(json_object_get(device, "has_float64")) ? ", float64" : "",
        json_is_true(json_object_get(device, "has_tensor_cores")) ? ", tensor cores" : "");
}

static int run(const cli_args *args) {
    const json_t *devices = list_devices();
    if (cli_flag(args, "json")) {
        json_dumpf(devices, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
        putchar('\n');
        return CLI_DONE;
    }
    cli_table table = {"ll"};
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        cli_table_add(&table, json_string_value(json_object_get(device, "name")));
        cli_table_add(&table, summarise(device));
    }
    cli_table_print(&table, stdout);
    return CLI_DONE;
}

static const cli_option options[] = {
    {"json", NULL, "Print the list as JSON"},
    {0},
};

const cli_command cli_devices_command = {
    .name = "devices",
    .summary = "List the devices to compute on",
    .operands = "",
    .description = "Lists what --device can name, and says why a driver has no device.",
    .examples = "plait devices\n"
                "plait devices --json",
    .options = {options},
    .run = run,
};
