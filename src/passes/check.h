/* What `plait check` finds out about a model. */
#ifndef PL_PASSES_CHECK_H
#define PL_PASSES_CHECK_H

#include "base/map.h"
#include "passes/analyse.h"
#include "shape/peak.h"
#include "shape/span.h"

/* A value of the main graph, and its sizes as formulas: "batch, seq//2, ?". */
typedef struct pl_expected_shape {
    const char *value, *sizes;
} pl_expected_shape;

/* A named size of the inputs, and the values of it that must all run. */
typedef struct pl_size_range {
    const char *name;
    pl_size_span span;
} pl_size_range;

/* What the caller demands of a model, besides that it can run. */
typedef struct pl_contract {
    int shape_count, independent_count;
    const pl_expected_shape *shapes;
    const char *const *independent; /* Names of sizes whose positions must stay apart. */
    bool is_strict;                 /* A warning fails the check too. */
    int range_count;
    const pl_size_range *ranges;
} pl_contract;

/* Sizes of some symbols at which something fails. */
typedef struct pl_example {
    int count;
    pl_fixed_size *sizes;
} pl_example;

typedef struct pl_finding {
    const char *node; /* "" if it concerns the whole model. */
    const char *message;
    /* For a forced size that fixing may free, the axis as INPUT:AXIS=NAME; or else NULL. */
    const char *dynamic;
    const char *within;  /* The node of the main graph whose subgraph holds `node`; or else NULL. */
    pl_example fails_at; /* For a range, sizes in it that do not run. */
} pl_finding;

typedef struct pl_findings {
    int count;
    pl_finding *items;
} pl_findings;

/* A condition on the input sizes. */
typedef struct pl_requirement {
    const char *condition, *node;
    const char *when;  /* What chooses the subgraph that needs it; NULL if the whole model does. */
    const char *brief; /* The condition through the report's legend. */
    pl_example fails_at; /* Sizes of the symbols in it, if any were found. */
} pl_requirement;

typedef struct pl_requirements {
    int count;
    pl_requirement *items;
} pl_requirements;

/* A subgraph of the typed model that some run may reach. Its types are in their simplest form under
 * all that holds there. */
typedef struct pl_reached_graph {
    const pl_graph *graph;
    const char *attribute, *when; /* The second is "" if it always runs. */
} pl_reached_graph;

/* A size that depends on data. */
typedef struct pl_unknown_size {
    pl_dim size;
    const char *node; /* The first that makes a value of that size. */
    bool is_bounded;
    pl_dim most; /* If so, a formula in the input sizes that it never exceeds. */
} pl_unknown_size;

typedef struct pl_report {
    pl_arena arena;
    pl_model *source;
    pl_model *typed; /* NULL if the model could not be analysed, which is then the only error. */
    pl_map values;   /* Those of the typed model's main graph, by name. */
    bool is_strict, lacks_operators;
    bool cannot_run; /* Some node refuses every input. */
    pl_findings errors, warnings;
    pl_requirements requirements;
    pl_requirements requirements_if; /* Those that only a subgraph chosen by data has. */
    pl_map listed_if;                /* The same as a set, to keep repeats out. */
    int subgraph_count, known_count;
    pl_reached_graph *subgraphs; /* Outer ones first. */
    const pl_edge **known;       /* The typed model's inputs whose values the caller gave. */
    int unknown_count;
    pl_unknown_size *unknowns;
    pl_legend legend;       /* The parts that the requirements have named. */
    pl_size_span *spans;    /* For each symbol; NULL if the contract has no ranges. */
    bool *is_unproved;      /* For each symbol: whether a finding is about its range. */
    const pl_tally *memory; /* The bytes that values hold at once; NULL if `typed` is. */
    int uncounted_count;    /* The values that this leaves out, for want of a bound. */
} pl_report;

/* Checks a loaded model. What is wrong with the model goes into the report, and is no failure. The
 * report is to be freed either way. */
plait_status pl_check(pl_env *env, const pl_model *model, const pl_analysis_options *options,
                      pl_report *out_report);

/* The same under a contract. A name or a formula that the caller got wrong in that is a failure. */
plait_status pl_check_contract(pl_env *env, const pl_model *model,
                               const pl_analysis_options *options, const pl_contract *contract,
                               pl_report *out_report);

void pl_report_free(pl_report *report);

/* Whether there is no error, nor a warning if the contract is strict. */
bool pl_report_passes(const pl_report *report);

/* Whether a symbol has a range, and every size in that is proved to run. */
bool pl_range_is_proved(const pl_report *report, int symbol);

/* The type of the value of the main graph called `name`, in its simplest form under all the
 * conditions; or NULL. */
const pl_type *pl_report_type(const pl_report *report, const char *name);

/* A copy of the source that declares the inferred types, and the fixed sizes that they hold at.
 * Known inputs are constants in it. */
plait_status pl_report_annotate(pl_env *env, const pl_report *report, pl_model **out_model);

/* Appends the source's main graph in Graphviz's language. */
void pl_report_draw(pl_text *text, const pl_report *report);

#endif
