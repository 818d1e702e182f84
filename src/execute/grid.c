#include "execute/grid.h"

#include <string.h>

/* Each loop is written once for any element size, and compiled for each of the four. */
#define FOR_EACH_SIZE __attribute__((always_inline)) static inline
#define WITH_SIZE_OF(dtype, function, ...)                                                                   \
    do {                                                                                                     \
        switch (kn_size(dtype)) {                                                                            \
        case 1: function(1, __VA_ARGS__); break;                                                             \
        case 2: function(2, __VA_ARGS__); break;                                                             \
        case 4: function(4, __VA_ARGS__); break;                                                             \
        default: function(8, __VA_ARGS__);                                                                   \
        }                                                                                                    \
    } while (0)

/* Every target moves this many bytes at once. Up to SHORT_BYTES, a loop of those beats a call of memcpy. */
enum { PIECE_BYTES = 16, SHORT_BYTES = 128 };

/* For at least one piece. The last piece moves back, to end with the line. */
static inline void copy_pieces(char *to, const char *from, int64_t bytes) {
    for (int64_t at = 0; at < bytes - PIECE_BYTES; at += PIECE_BYTES) memcpy(to + at, from + at, PIECE_BYTES);
    memcpy(to + bytes - PIECE_BYTES, from + bytes - PIECE_BYTES, PIECE_BYTES);
}

FOR_EACH_SIZE void fill_pieces(int size, char *to, const char *element, int64_t bytes) {
    uint64_t bits = 0;
    memcpy(&bits, element, (size_t)size);
    for (int filled = size; filled < 8; filled *= 2) bits |= bits << (8 * filled);
    uint64_t piece __attribute__((vector_size(PIECE_BYTES))) = {bits, bits};
    for (int64_t at = 0; at < bytes - PIECE_BYTES; at += PIECE_BYTES) memcpy(to + at, &piece, PIECE_BYTES);
    memcpy(to + bytes - PIECE_BYTES, &piece, PIECE_BYTES);
}

FOR_EACH_SIZE void copy_line(int size, char *to, int64_t to_step, const char *from, int64_t from_step,
                             int64_t width) {
    int64_t bytes = width * size;
    bool has_pieces = to_step == size && bytes >= PIECE_BYTES;
    if (has_pieces && from_step == 0) {
        fill_pieces(size, to, from, bytes);
    } else if (has_pieces && from_step == size && bytes <= SHORT_BYTES) {
        copy_pieces(to, from, bytes);
    } else if (has_pieces && from_step == size) {
        memcpy(to, from, (size_t)bytes);
    } else {
#pragma GCC unroll 4
        for (int64_t i = 0; i < width; i++) memcpy(to + i * to_step, from + i * from_step, (size_t)size);
    }
}

/* Either list of offsets may be NULL. */
FOR_EACH_SIZE void copy_lines(int size, kn_grid to, const int64_t *to_offsets, kn_grid from,
                              const int64_t *from_offsets, kn_block_size block) {
    for (int64_t line = 0; line < block.height; line++) {
        int64_t to_offset = line * to.line_stride + (to_offsets ? to_offsets[line] : 0);
        int64_t from_offset = line * from.line_stride + (from_offsets ? from_offsets[line] : 0);
        copy_line(size, to.data + to_offset, to.step, from.data + from_offset, from.step, block.width);
    }
}

void kn_copy_grid(const kn_grid *to, const kn_grid *from, kn_block_size size) {
    kn_grid target = *to, source = *from;
    /* One long line is quicker than many short ones. */
    if (size.width == 1) {
        target.step = target.line_stride;
        source.step = source.line_stride;
        size = (kn_block_size){1, size.height};
    } else if (to->line_stride == size.width * to->step && from->line_stride == size.width * from->step) {
        size = (kn_block_size){1, kn_block_points(size)};
    }
    WITH_SIZE_OF(from->dtype, copy_lines, target, NULL, source, NULL, size);
}

void kn_gather_lines(const kn_grid *to, const kn_grid *from, const int64_t *offsets, kn_block_size size) {
    WITH_SIZE_OF(from->dtype, copy_lines, *to, NULL, *from, offsets, size);
}

void kn_scatter_lines(const kn_grid *to, const int64_t *offsets, const kn_grid *from, kn_block_size size) {
    WITH_SIZE_OF(from->dtype, copy_lines, *to, offsets, *from, NULL, size);
}

FOR_EACH_SIZE void gather(int size, char *to, const char *from, const int64_t *offsets, int64_t count) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) memcpy(to + i * size, from + offsets[i], (size_t)size);
}

void kn_gather_points(char *to, const char *from, const int64_t *offsets, int64_t count, kerna_dtype dtype) {
    WITH_SIZE_OF(dtype, gather, to, from, offsets, count);
}

FOR_EACH_SIZE void scatter(int size, char *to, const int64_t *offsets, const char *from, int64_t count) {
    for (int64_t i = 0; i < count; i++) memcpy(to + offsets[i], from + i * size, (size_t)size);
}

void kn_scatter_points(char *to, const int64_t *offsets, const char *from, int64_t count, kerna_dtype dtype) {
    WITH_SIZE_OF(dtype, scatter, to, offsets, from, count);
}

/* Numbers wrap, and since every target is little-endian, a narrow one is the first bytes of a wide one. */
FOR_EACH_SIZE void count_up(int size, char *to, kn_block_size block, uint64_t first, uint64_t line_stride,
                            uint64_t step) {
    for (int64_t line = 0; line < block.height; line++, first += line_stride, to += block.width * size) {
        uint64_t number = first;
#pragma GCC unroll 4
        for (int64_t i = 0; i < block.width; i++, number += step)
            memcpy(to + i * size, &number, (size_t)size);
    }
}

void kn_count_up(char *to, kerna_dtype dtype, kn_block_size size, int64_t first, int64_t line_stride,
                 int64_t step) {
    WITH_SIZE_OF(dtype, count_up, to, size, (uint64_t)first, (uint64_t)line_stride, (uint64_t)step);
}

FOR_EACH_SIZE void scale_indices(int size, int64_t *offsets, bool adds, kn_grid indices, uint64_t stride,
                                 kn_block_size block) {
    for (int64_t line = 0; line < block.height; line++, offsets += block.width) {
        const char *first = indices.data + line * indices.line_stride;
#pragma GCC unroll 4
        for (int64_t i = 0; i < block.width; i++) {
            uint64_t index = 0;
            memcpy(&index, first + i * indices.step, (size_t)size);
            offsets[i] = (int64_t)((adds ? (uint64_t)offsets[i] : 0) + index * stride);
        }
    }
}

void kn_scale_indices(int64_t *offsets, bool adds, const kn_grid *indices, int64_t stride,
                      kn_block_size size) {
    kn_grid lines = *indices;
    if (size.width == 1) {
        lines.step = lines.line_stride;
        size = (kn_block_size){1, size.height};
    }
    if (adds) {
        WITH_SIZE_OF(lines.dtype, scale_indices, offsets, true, lines, (uint64_t)stride, size);
    } else {
        WITH_SIZE_OF(lines.dtype, scale_indices, offsets, false, lines, (uint64_t)stride, size);
    }
}
