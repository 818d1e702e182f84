#pragma once

#include "api/recent.h"
#include "syntax/graph.h"

struct kerna_program {
    atomic_size_t references; /* the caller's handle, and each call that the caller holds */
    kerna_context *context;
    kn_graph *graph;
    size_t input_count, output_count;
    bool is_section;      /* see sections.h */
    bool stores_outputs;  /* it is a section, and not the last */
    bool is_promised;     /* it is a section of a call whose signature a bundle lists */
    size_t stored_inputs; /* in a section: its last inputs, which other sections make and results outlive */
    kn_recent recent;
};

/* Takes the graph, even on failure. */
kerna_status kn_program_new(kerna_context *context, kn_graph *graph, kerna_program **program);
