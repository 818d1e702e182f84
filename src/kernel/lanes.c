/* To *deinterleave* is to turn rows into columns. With 4 lanes and rows `a b c`, the vectors
 *
 *     a0 b0 c0 a1    b1 c1 a2 b2    c2 a3 b3 c3      become      a0 a1 a2 a3    b0 b1 b2 b3    c0 c1 c2 c3
 *
 * An even number of columns is split into the even and the odd elements, and each half is done in turn. That
 * leaves an odd number, which has a method of its own. Interleaving takes the same steps backwards. */
#include "kernel/lanes.h"

/* Lane i of the result is lane first + i * step of `a` followed by `b`. */
static kn_ref progression(kn_writer *w, kn_ref a, kn_ref b, int first, int step, int lanes) {
    uint8_t table[KN_MAX_LANES];
    for (int i = 0; i < lanes; i++) table[i] = (uint8_t)(first + i * step);
    return kn_shuffle_lanes(w, a, b, table, lanes);
}

kn_ref kn_splat(kn_writer *w, kn_ref value, int lanes) {
    const kn_node *node = &w->nodes.items[value];
    if (node->lanes == lanes) return value;
    if (node->kind == KN_NODE_CONSTANT) return kn_literal(w, node->dtype, lanes, (uint64_t)node->number);
    return progression(w, value, 0, 0, 0, lanes);
}

kn_ref kn_slice_lanes(kn_writer *w, kn_ref value, int first, int lanes) {
    return progression(w, value, 0, first, 1, lanes);
}

kn_ref kn_reverse(kn_writer *w, kn_ref value) {
    int lanes = kn_lanes_at(w, value);
    return progression(w, value, 0, lanes - 1, -1, lanes);
}

kn_ref kn_concatenate(kn_writer *w, kn_ref *values, int count) {
    for (; count > 1; count /= 2) {
        for (int i = 0; i < count; i += 2)
            values[i / 2] = progression(w, values[i], values[i + 1], 0, 1, 2 * kn_lanes_at(w, values[i]));
    }
    return values[0];
}

/* Permutes each value that is picked from, and blends it into the result. */
kn_ref kn_pick_lanes(kn_writer *w, const kn_ref *values, const int *picks, int lanes) {
    int width = kn_lanes_at(w, values[0]);
    uint64_t sources = 0;
    for (int i = 0; i < lanes; i++) sources |= UINT64_C(1) << (picks[i] / width);

    kn_ref result = 0;
    for (; sources; sources &= sources - 1) {
        int source = __builtin_ctzll(sources);
        uint8_t place[KN_MAX_LANES], blend[KN_MAX_LANES];
        for (int i = 0; i < lanes; i++) {
            place[i] = (uint8_t)(picks[i] % width);
            blend[i] = (uint8_t)(picks[i] / width == source ? lanes + i : i);
        }
        kn_ref placed = kn_shuffle_lanes(w, values[source], 0, place, lanes);
        result = result ? kn_shuffle_lanes(w, result, placed, blend, lanes) : placed;
    }
    return result;
}

/* An odd count has no factor in common with the lanes, so one column's elements all lie in different lanes.
 * Blends collect them in one vector, such as `a0 a3 a2 a1`, and a single permutation sorts that. */
static void deinterleave_odd(kn_writer *w, kn_ref *vectors, int count) {
    int lanes = kn_lanes_at(w, vectors[0]);
    kn_ref columns[KN_MAX_UNROLL];
    for (int column = 0; column < count; column++) {
        int picks[KN_MAX_LANES] = {0};
        uint8_t order[KN_MAX_LANES];
        for (int row = 0; row < lanes; row++) {
            int flat = row * count + column;
            picks[flat % lanes] = flat;
            order[row] = (uint8_t)(flat % lanes);
        }
        columns[column] = kn_shuffle_lanes(w, kn_pick_lanes(w, vectors, picks, lanes), 0, order, lanes);
    }
    memcpy(vectors, columns, (size_t)count * sizeof *vectors);
}

static void interleave_odd(kn_writer *w, kn_ref *vectors, int count) {
    int lanes = kn_lanes_at(w, vectors[0]);
    kn_ref placed[KN_MAX_UNROLL] = {0};
    for (int column = 0; column < count; column++) {
        uint8_t order[KN_MAX_LANES];
        for (int row = 0; row < lanes; row++) order[(row * count + column) % lanes] = (uint8_t)row;
        placed[column] = kn_shuffle_lanes(w, vectors[column], 0, order, lanes);
    }
    for (int k = 0; k < count; k++) {
        int picks[KN_MAX_LANES];
        for (int i = 0; i < lanes; i++) picks[i] = (k * lanes + i) % count * lanes + i;
        vectors[k] = kn_pick_lanes(w, placed, picks, lanes);
    }
}

void kn_deinterleave(kn_writer *w, kn_ref *vectors, int count) {
    if (count % 2) {
        deinterleave_odd(w, vectors, count);
        return;
    }
    kn_ref halves[2][KN_MAX_UNROLL / 2] = {0};
    for (int parity = 0; parity < 2; parity++) {
        for (int i = 0; i < count; i += 2)
            halves[parity][i / 2] =
                progression(w, vectors[i], vectors[i + 1], parity, 2, kn_lanes_at(w, vectors[i]));
        kn_deinterleave(w, halves[parity], count / 2);
    }
    for (int i = 0; i < count; i++) vectors[i] = halves[i % 2][i / 2];
}

/* Within each `group` of lanes, alternates the lower (0) or upper (1) halves of `a` and `b`. In a group of 4,
 * the lower halves give `a0 b0 a1 b1`. */
static kn_ref zip(kn_writer *w, kn_ref a, kn_ref b, int group, int half) {
    int lanes = kn_lanes_at(w, a);
    uint8_t table[KN_MAX_LANES];
    for (int i = 0; i < lanes; i++) {
        int within = half * group + i % group;
        table[i] = (uint8_t)(within % 2 * lanes + i / group * group + within / 2);
    }
    return kn_shuffle_lanes(w, a, b, table, lanes);
}

void kn_interleave(kn_writer *w, kn_ref *vectors, int count) {
    if (count % 2) {
        interleave_odd(w, vectors, count);
        return;
    }
    kn_ref halves[2][KN_MAX_UNROLL / 2] = {0};
    for (int i = 0; i < count; i++) halves[i % 2][i / 2] = vectors[i];
    kn_interleave(w, halves[0], count / 2);
    kn_interleave(w, halves[1], count / 2);
    for (int i = 0; i < count; i++)
        vectors[i] = zip(w, halves[0][i / 2], halves[1][i / 2], kn_lanes_at(w, halves[0][0]), i % 2);
}

void kn_transpose_squares(kn_writer *w, kn_ref *vectors, int count) {
    for (int round = 1; round < count; round *= 2) {
        kn_ref zipped[KN_MAX_UNROLL];
        for (int i = 0; i < count; i++)
            zipped[i] = zip(w, vectors[i / 2], vectors[i / 2 + count / 2], count, i % 2);
        memcpy(vectors, zipped, (size_t)count * sizeof *vectors);
    }
}
