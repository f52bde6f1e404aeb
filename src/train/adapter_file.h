/* Adapters as a safetensors file. Version 1 has "plait.adapters": "1" in its metadata, and holds:
 *
 *   LAYER.lora_A.weight, LAYER.lora_B.weight   [rank, inputs] and [outputs, rank], as peft has them
 *   LAYER.alpha                                a float64 scalar: the scale times the rank
 *   LAYER.new_weight, LAYER.new_bias           a new head as the model has it, if it has one */
#ifndef PL_TRAIN_ADAPTER_FILE_H
#define PL_TRAIN_ADAPTER_FILE_H

#include "ir/ir.h"

/* Replaces the file at `path`, whole or not at all. */
plait_status pl_save_adapters(pl_env *env, const pl_model *model, const char *path);

/* Gives a copy of a loaded model the file's adapters, in place of any that it has. */
plait_status pl_load_adapters(pl_env *env, pl_model *model, const char *path);

#endif
