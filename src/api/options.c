/* The initialisers of the structs of options. */
#include "plait/plait.h"

#include "train/update.h"

#include <string.h>

/* Copies `defaults` into a caller's struct, which may be shorter or longer than this version's. */
static void initialise(void *options, size_t size, const void *defaults, size_t defaults_size) {
    if (size < sizeof size) return;
    memset(options, 0, size);
    if (defaults) memcpy(options, defaults, size < defaults_size ? size : defaults_size);
    memcpy(options, &size, sizeof size);
}

void plait_read_options_init(plait_read_options *options, size_t size) {
    initialise(options, size, NULL, 0);
}

void plait_load_options_init(plait_load_options *options, size_t size) {
    initialise(options, size, NULL, 0);
}

void plait_lora_options_init(plait_lora_options *options, size_t size) {
    initialise(options, size, NULL, 0);
}

void plait_write_options_init(plait_write_options *options, size_t size) {
    initialise(options, size, NULL, 0);
}

void plait_inspect_options_init(plait_inspect_options *options, size_t size) {
    initialise(options, size, NULL, 0);
}

void plait_shape_options_init(plait_shape_options *options, size_t size) {
    initialise(options, size, NULL, 0);
}

void plait_contract_init(plait_contract *contract, size_t size) {
    initialise(contract, size, NULL, 0);
}

void plait_compare_options_init(plait_compare_options *options, size_t size) {
    static const plait_compare_options defaults = {.rtol = -1, .atol = 1e-6};
    initialise(options, size, &defaults, sizeof defaults);
}

void plait_session_options_init(plait_session_options *options, size_t size) {
    initialise(options, size, NULL, 0);
}

void plait_run_options_init(plait_run_options *options, size_t size) {
    initialise(options, size, NULL, 0);
}

void plait_generator_options_init(plait_generator_options *options, size_t size) {
    initialise(options, size, NULL, 0);
}

void plait_generate_options_init(plait_generate_options *options, size_t size) {
    initialise(options, size, NULL, 0);
}

void plait_grad_options_init(plait_grad_options *options, size_t size) {
    initialise(options, size, NULL, 0);
}

void plait_trainer_options_init(plait_trainer_options *options, size_t size,
                                plait_optimizer optimizer) {
    plait_trainer_options defaults = pl_optimizer_defaults(optimizer);
    initialise(options, size, &defaults, sizeof defaults);
}

void plait_loss_term_init(plait_loss_term *term, size_t size, plait_loss loss) {
    const plait_loss_term defaults = {.loss = loss, .weight = 1};
    initialise(term, size, &defaults, sizeof defaults);
}

void plait_picture_options_init(plait_picture_options *options, size_t size) {
    initialise(options, size, NULL, 0);
}

void plait_dataset_options_init(plait_dataset_options *options, size_t size) {
    initialise(options, size, NULL, 0);
}

void plait_batch_source_init(plait_batch_source *source, size_t size) {
    initialise(source, size, NULL, 0);
}

void plait_fit_options_init(plait_fit_options *options, size_t size) {
    static const plait_fit_options defaults = {.epochs = 1, .accumulate = 1};
    initialise(options, size, &defaults, sizeof defaults);
}
