/* A program is a graph, which knows no dtypes or shapes, and the calls that were lately planned for it. */
#pragma once

#include "api/history.h"
#include "api/recent.h"
#include "plan/known_forms.h"
#include "syntax/graph.h"

struct kerna_program {
    atomic_size_t references; /* the caller's handle, and each call that the caller holds */
    kerna_context *context;
    kn_graph *graph;
    size_t input_count, output_count;
    /* These are set only if it is a section of another program (sections.h). */
    bool is_section;
    bool stores_outputs;  /* it is not the last, so its outputs go to later sections */
    size_t stored_inputs; /* how many of its last inputs earlier sections make; its results outlive those */
    kn_recent recent;
    kn_known_forms forms;
    kn_history history;                 /* of the shapes that have run */
    _Atomic kn_flexibility flexibility; /* that of the tuning, unless a logged line says otherwise */
    atomic_bool was_flexible;           /* the last new shape that had the choice took its flexible plan */
};

/* Takes the graph, even on failure. */
kerna_status kn_program_new(kerna_context *context, kn_graph *graph, kerna_program **program);
