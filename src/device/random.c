#include "device/random.h"

#include "device/layout.h"

static void write_source(pl_text *text, const void *key) {
    static const char split_mix[] = {
#include "split_mix_text.inc"
    };
    static const char kernels[] = {
#include "random_text.inc"
    };
    pl_text_printf(text, "%s%s", split_mix, kernels);
}

static const pl_kernel_source source = {"random", {"draw_uniform"}, write_source};

/* The state goes through the table, so a run with new numbers is still a replay. */
void pl_device_draw_uniform(pl_queue *queue, const pl_tensor *to, pl_random stream, float low,
                            float width) {
    struct {
        int count;
        float low, width;
    } range = {(int)pl_tensor_count(to), low, width};
    pl_tensor state =
        pl_queue_operand(queue, &(pl_tensor){.dtype = PLAIT_UINT64, .data = &stream.state});
    pl_queue_launch(queue, &(pl_kernel_call){pl_queue_module(queue, &source, "", 0),
                                             .groups = {pl_groups_for(range.count, 1)},
                                             PL_ARGUMENTS(range, to, &state)});
}
