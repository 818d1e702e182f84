/* Moving a block's values about in memory. Nothing here computes, and nothing need be aligned. */
#pragma once

#include "ir/dtype.h"

/* A block is `height` lines of `width` points. */
typedef struct kn_block_size {
    int64_t height, width;
} kn_block_size;

/* A value for each point of a block. Strides are in bytes, and one of 0 means that the value is the same
 * along that side of the block, so it is stored and computed only once. */
typedef struct kn_grid {
    char *data;
    int64_t line_stride; /* from line to line */
    int64_t step;        /* from point to point within a line */
    kerna_dtype dtype;
} kn_grid;

/* Grids go to other functions by address. To copy one whole just after its members were set would stall the
 * CPU until the stores of the last routine have drained. */

static inline int64_t kn_block_points(kn_block_size size) {
    return size.height * size.width;
}

/* The part of a block that holds all of the grid's distinct values. */
static inline kn_block_size kn_distinct_size(const kn_grid *grid, kn_block_size size) {
    return (kn_block_size){grid->line_stride ? size.height : 1, grid->step ? size.width : 1};
}

/* A grid with no gaps, whose stride is 0 along a side of one point. */
static inline kn_grid kn_dense_grid(char *data, kerna_dtype dtype, kn_block_size size) {
    int64_t bytes = kn_size(dtype);
    return (kn_grid){data, size.height > 1 ? size.width * bytes : 0, size.width > 1 ? bytes : 0, dtype};
}

static inline bool kn_is_dense_grid(const kn_grid *grid, kn_block_size size) {
    int64_t bytes = kn_size(grid->dtype);
    return (size.width == 1 || grid->step == bytes) &&
           (size.height == 1 || grid->line_stride == size.width * bytes);
}

/* The grids have elements of one size, and do not overlap. */
void kn_copy_grid(const kn_grid *to, const kn_grid *from, kn_block_size size);

/* Copies a grid to a dense one in `room`. */
static inline kn_grid kn_pack_grid(char *room, const kn_grid *from, kn_block_size size) {
    kn_grid packed = kn_dense_grid(room, from->dtype, size);
    kn_copy_grid(&packed, from, size);
    return kn_dense_grid(room, from->dtype, size);
}

/* These two copy with each line of one grid moved by a number of bytes. */
void kn_gather_lines(const kn_grid *to, const kn_grid *from, const int64_t *offsets, kn_block_size size);
void kn_scatter_lines(const kn_grid *to, const int64_t *offsets, const kn_grid *from, kn_block_size size);
/* These two copy between a dense list and the elements at those numbers of bytes from an address. */
void kn_gather_points(char *to, const char *from, const int64_t *offsets, int64_t count, kerna_dtype dtype);
void kn_scatter_points(char *to, const int64_t *offsets, const char *from, int64_t count, kerna_dtype dtype);

/* Fills a dense grid of integers with `first`, plus `line_stride` for each line and `step` for each point. */
void kn_count_up(char *to, kerna_dtype dtype, kn_block_size size, int64_t first, int64_t line_stride,
                 int64_t step);
/* Sets each point's offset to its index times `stride`, or with `adds`, adds that. Indices narrower than 64
 * bits are not negative. */
void kn_scale_indices(int64_t *offsets, bool adds, const kn_grid *indices, int64_t stride,
                      kn_block_size size);
