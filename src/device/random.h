/* Random numbers on a device. They are those that the host would draw from the same stream. */
#ifndef PL_DEVICE_RANDOM_H
#define PL_DEVICE_RANDOM_H

#include "base/random.h"
#include "device/queue.h"

/* Fills a dense float32 tensor with low + width * x, where x is uniform on the multiples of 2^-24
 * in [0, 1). */
void pl_device_draw_uniform(pl_queue *queue, const pl_tensor *to, pl_random stream, float low,
                            float width);

#endif
