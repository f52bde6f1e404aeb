/* A report as the JSON object that docs/shapes.md describes. */
#ifndef PL_API_REPORT_JSON_H
#define PL_API_REPORT_JSON_H

#include "passes/check.h"

/* A brief one writes long formulas through named parts, which it lists under "parts". */
void pl_write_report(pl_text *json, const pl_report *report, bool is_brief);

#endif
