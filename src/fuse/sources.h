/* Which of the program's statements each stage does work for. Only a plan that is described keeps track. */
#pragma once

#include "fuse/fusion.h"

/* A list in no order, in which a statement may come twice. Several stages may share a tail. */
struct kn_source {
    uint32_t statement; /* in the program's kn_provenance */
    const kn_source *next;
};

static inline void kn_add_source(kn_fusion *fusion, kn_stage *stage, uint32_t statement) {
    if (stage->sources && stage->sources->statement == statement) return;
    kn_source source = {statement, stage->sources};
    stage->sources = KN_COPY(fusion->arena, &source, 1);
}

/* Notes that the stage computes the tensor. */
static inline void kn_note_source(kn_fusion *fusion, kn_stage *stage, const kn_tensor *tensor) {
    const kn_provenance *provenance = fusion->request->lowered->provenance;
    if (provenance) kn_add_source(fusion, stage, provenance->statement_of[tensor->id]);
}

static inline void kn_merge_sources(kn_fusion *fusion, kn_stage *into, const kn_stage *from) {
    for (const kn_source *source = from->sources; source; source = source->next)
        kn_add_source(fusion, into, source->statement);
}
