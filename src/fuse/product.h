/* A *product* is a stage that sums the products of two *factors*, each of which varies along a kept axis that
 * the other lacks. So each value of a factor serves many points, and the stage can be bound by arithmetic.
 * Every axis lies on one *side*. In `sum(a[n, i, k, None] * b[n, None, k, j], axis=2)`:
 *
 *     n   batch     both factors vary along it
 *     i   rows      only the row factor does, which is `a`
 *     j   columns   only the column factor does, which is `b`
 *     k   depth     it is reduced
 *
 * Either factor may play either part. A *register block* is a few rows by a few registers of columns, which
 * accumulate side by side while a loop runs along the depth. Its lanes run along the columns, and each row's
 * value is broadcast. Or they run along the depth, and are added up at the end.
 *
 * A factor that lies badly, or has to be computed, is first *packed*: a stage of its own stores it in the
 * order in which the product reads it. For lanes along the columns, that is in *slivers*. A sliver holds one
 * vector of columns for the whole depth, without gaps. */
#pragma once

#include "fuse/stage.h"
#include "runtime/machine.h"
#include "tuning/thresholds.h"

enum kn_factor { KN_ROW_FACTOR, KN_COLUMN_FACTOR, KN_FACTOR_COUNT };

typedef enum kn_packing {
    KN_PACK_NEVER,
    KN_PACK_BY_TILE, /* in the product's own kernel, into scratch */
    KN_PACK_WHOLE    /* in an earlier kernel, since many tiles need the same values */
} kn_packing;

/* The product's axes come in the order batch, rows, depth, and then the column axis that has the lanes, with
 * any other columns before the rows. With lanes along the depth, the order is batch, rows, columns, depth. */
struct kn_product {
    int lanes;
    int arguments[KN_FACTOR_COUNT]; /* which argument of the multiplication each factor is */
    kn_packing packings[KN_FACTOR_COUNT];
    /* The column factor is read where it lies, in rows that are far apart, and so a few rows at a time. */
    bool streams_columns;
    int64_t run_columns; /* that a tile should have, to read long runs of such rows. Else 0. */
    unsigned cut_sides;  /* one bit for each side that tiles may cut */
    int64_t parts;       /* that the depth is to be cut into */
};

static inline unsigned kn_side_bit(kn_side side) {
    return 1U << side;
}

static inline bool kn_has_lanes_along_depth(const kn_stage *stage) {
    return stage->axes[stage->rank - 1].side == KN_SIDE_DEPTH;
}

/* factors.c: what a factor is made of */

typedef struct kn_factor_facts {
    int term;
    uint64_t axes;         /* along which it varies */
    int cost;              /* of its operations */
    bool is_irregular;     /* an address in it depends on a value */
    const kn_access *main; /* its largest load */
} kn_factor_facts;

bool kn_is_product(const kn_stage *stage);
/* Whether it would be one, but that a factor has no kept axis of its own. Both must be plain loads. */
bool kn_is_matrix_times_vector(const kn_stage *stage);
/* Fills in the facts of the multiplication's two arguments. */
void kn_describe_factors(const kn_stage *stage, kn_factor_facts *factors);
/* The product of the extents on one side. */
int64_t kn_side_extent(const kn_stage *stage, kn_side side);
/* The longest axis on a side, and of equal ones the last. */
int kn_longest_on_side(const kn_stage *stage, kn_side side);

/* register_block.c */

typedef struct kn_register_block {
    int rows, registers; /* each row has that many registers of columns */
} kn_register_block;

/* The lanes of a product's accumulators that fill one register. */
int kn_accumulator_lanes(const kn_machine *machine, const kn_stage *stage);
/* The most rows that leave registers for the factors. */
int kn_most_block_rows(const kn_machine *machine, int registers, bool has_lanes_along_depth);
/* The registers of columns in the block that suits long extents best. */
int kn_usual_block_registers(const kn_machine *machine);
/* The cycles that a block takes for one step along the depth. */
double kn_step_cycles(kn_register_block block);

/* product_choice.c */

/* How a product is to run, apart from its tiles */
typedef struct kn_product_choice {
    int column_argument; /* of the multiplication */
    int vector_axis, lanes;
    bool packs[KN_FACTOR_COUNT];
    bool has_far_columns; /* the column factor lies along the lanes, in rows that are far apart */
    double cycles;
} kn_product_choice;

/* The cheapest way by a rough count of cycles. It follows from the shape, the strides and the target. */
kn_product_choice kn_choose_product(const kn_machine *machine, const kn_thresholds *thresholds,
                                    const kn_stage *stage, const kn_factor_facts *arguments, bool may_pack);

/* packs.c */

/* For a stage that packs: the elements that it has room for along an axis, where it writes `extent`. */
int64_t kn_packed_extent(const kn_stage *stage, const kn_access *store, int axis, int64_t extent);
