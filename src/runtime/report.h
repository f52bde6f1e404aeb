/* The compiled steps, as a report for people and programs. */
#ifndef PL_RUNTIME_REPORT_H
#define PL_RUNTIME_REPORT_H

#include "ir/ir.h"

/* Appends a typed graph as the JSON object that plait_session_plan() describes. */
void pl_report_steps(pl_text *json, const pl_graph *graph);

#endif
