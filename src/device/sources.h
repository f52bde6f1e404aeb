/* The text that devices compile. The build embeds the files of kernels/, and those that the CPU's
 * code shares with them. */
#ifndef PL_DEVICE_SOURCES_H
#define PL_DEVICE_SOURCES_H

#include "base/text.h"
#include "kernels/functions.h"

/* What every module starts with: kernels/prelude.cl and kernels/parameters.h. */
void pl_write_prelude(pl_text *text);

/* The kernels' name for the elements of a type that a device computes with. */
const char *pl_device_type_name(plait_dtype dtype);

/* Defines the type `real`, and what formulas in it call. */
void pl_write_real_helpers(pl_text *text, plait_dtype real);

/* Defines `real name(x, y, z, alpha, beta)` by a function's formula, after those. */
void pl_write_formula(pl_text *text, const char *name, pl_function_kind kind);

/* Both for float32 and the name `activation`, and then kernels/epilogue.cl. */
void pl_write_epilogue(pl_text *text, pl_function_kind activation);

/* kernels/lines.cl, for folds of `dtype`. */
void pl_write_lines(pl_text *text, plait_dtype dtype);

#endif
