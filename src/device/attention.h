/* Attention and its gradient on a device, in memory that grows linearly with the sequence.
 *
 * The descriptions are those of kernels/attention.h, but any tensor may have any strides, and
 * inputs may be on either side. Floats are float32, except that keys and values may have 16 bits.
 */
#ifndef PL_DEVICE_ATTENTION_H
#define PL_DEVICE_ATTENTION_H

#include "device/queue.h"
#include "kernels/attention.h"

/* The size of a head's queries, and of its values, is from 1 to this. */
enum { PL_LARGEST_DEVICE_HEAD = 256 };

void pl_device_attend(pl_queue *queue, const pl_attention *attention);
void pl_device_pull_back_attention(pl_queue *queue, const pl_attention_gradient *gradient);

#endif
