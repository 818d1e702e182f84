/* Loads and stores for the points that a body handles at once. */
#pragma once

#include "kernel/writer.h"

/* `lanes` points along the body's vector axis, at each of `copies` places along its last unrolled axis. They
 * may be fewer than the body has, as in a tail. Values come as one vector for each copy. */
typedef struct kn_points {
    const kn_stage_form *stage;
    const kn_body_shape *shape;
    const kn_ref *bases;       /* for each access, the tile's first address */
    kn_ref first[KN_MAX_RANK]; /* along each axis, within the tile; no node outside the axis's loops */
    int lanes, copies;
    bool pins_rows; /* as in the stage's block */
    /* NULL, or for each access: no node, or a bool that says whether its whole vectors bypass the cache */
    const kn_ref *bypasses;
} kn_points;

/* The address of the first lane of the first copy, without what any indices add. */
kn_ref kn_first_address(kn_writer *w, const kn_points *points, int access);
/* A value that is the same in every lane may come as a scalar. */
void kn_load(kn_writer *w, const kn_points *points, int access, kn_ref *values);
/* Loads all copies at once, where `rows` has the address of each lane's first. Returns false, and loads
 * nothing, unless the copies are contiguous and enough to be transposed. */
bool kn_load_picked_rows(kn_writer *w, const kn_points *points, int access, const kn_ref *rows,
                         kn_ref *values);
/* The access's offsets, as values of its dtype. */
void kn_positions(kn_writer *w, const kn_points *points, int access, kn_ref *values);
void kn_store(kn_writer *w, const kn_points *points, int access, const kn_ref *values);
/* Whether the body stores the access in contiguous vectors that are wide enough to bypass the cache. */
bool kn_stores_whole_vectors(const kn_points *points, int access);
