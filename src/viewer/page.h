/* The viewer of a checked model: a web page that needs no other file. */
#ifndef PL_VIEWER_PAGE_H
#define PL_VIEWER_PAGE_H

#include "passes/check.h"

/* Appends the page. `report_json` is the report as plait_report_json() gives it. */
void pl_write_page(pl_text *html, const pl_report *report, const char *report_json);

#endif
