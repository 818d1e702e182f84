/* A schedule says in what order a kernel visits its points, and where values wait meanwhile. It is plain
 * data: for each stage a *nest*, which is a list of loops and a list of stagings. Rules rewrite that data
 * (rules.c), and kernel/ turns it into code.
 *
 * Each loop cuts the range that the loops around it have left of one axis into steps of `size` points. The
 * loops over tasks come first, and pick a *tile*. The *stepping* loops run within the tile. The last ones are
 * the *body*, whose points are all computed at once. For `sum(x, axis=1)` on float32[1000,5000]:
 *
 *     kind    axis  size  tail
 *     TASKS   i0      16  REST     a tile is 16 rows
 *     SERIAL  i0       1  NONE
 *                                  <- a TOTALS staging: a float64 total for the row, in scratch
 *     SERIAL  i1    1024  SHORT    a block loop, which leaves its steps to another loop
 *                                  <- a BLOCK staging: a float32 sum for each lane, in registers
 *     SERIAL  i1      32  MASK     a point loop, the last over its axis, whose steps the body takes whole
 *     VECTOR  i1      32  NONE
 */
#pragma once

#include "fuse/request.h"
#include "fuse/stage.h"
#include "schedule/extent_set.h"

enum {
    KN_PAGE_BYTES = 4096,
    KN_MAX_COPIES = 64,  /* of a body, over all of its unrolled loops */
    KN_CHUNK_BYTES = 16, /* every target shuffles freely within this many bytes */
    KN_MAX_STEP = 4,     /* in elements: up to here, whole loads and shuffles beat a load for each lane */
    KN_CHAINS = 4,     /* among which a sum along a short row deals its points, so that few additions wait */
    KN_TOTAL_LANES = 4 /* to which a block's lanes are folded in a total, if they run along a reduced axis */
};

typedef enum kn_loop_kind {
    KN_LOOP_TASKS, /* each of its `count` steps is a tile, and any thread may take it */

    KN_LOOP_SERIAL,
    /* A pair of loops that sees the range as `count` equal parts, called streams. ROUNDS picks a step within
     * a part, and STREAMS visits that step in each part. If STREAMS is outside the block, each stream has
     * totals of its own, and a tactic may have the loops take the parts a few at a time. */
    KN_LOOP_ROUNDS,
    KN_LOOP_STREAMS,

    /* The body has a copy for each of the `size` points. With no stepping loop, those are the whole axis. */
    KN_LOOP_UNROLLED,
    /* The same, as the last loop before the vector loop, except that lanes run over both axes in the order of
     * memory. Contiguous operands then need no shuffles. */
    KN_LOOP_PACKED,
    KN_LOOP_VECTOR /* one point in each of `size` lanes. Every nest that has an axis ends with one. */
} kn_loop_kind;

/* How a loop ends when its range is no multiple of its size. */
typedef enum kn_tail {
    KN_TAIL_NONE, /* that never happens */

    KN_TAIL_REST,   /* the last task takes what is left, which may be more or less than `size` */
    KN_TAIL_LISTED, /* a sparse matrix's table gives each task its range, of at most `size` points */

    KN_TAIL_SHORT, /* of a block loop: the last block is shorter */

    KN_TAIL_OVERLAP, /* the last step moves back, and repeats some points */
    KN_TAIL_MASK,    /* the same, but reductions leave out the repeated points */
    KN_TAIL_SINGLE,  /* the rest goes one point at a time */
    /* A row's last vector runs on into the next rows, which overwrite what it stores, and reductions leave
     * those points out. At the tile's end, the rest goes one point at a time. */
    KN_TAIL_OVERRUN,
    /* The same where all that follows the entries is in scratch, which has room past the tile's end. So there
     * is no rest, and even an empty row takes a step, which saves a branch. */
    KN_TAIL_PADDED
} kn_tail;

typedef struct kn_loop {
    kn_loop_kind kind;
    int axis;
    int64_t size;
    kn_tail tail;
    int64_t count; /* of tasks or streams */
    /* If not 0, a loop over vectors takes what its whole steps leave in *narrow* ones, of this many lanes.
     * The tail is then theirs. So one loop suits short and long ranges, whatever their remainder. */
    int narrow_lanes;
    int64_t slot_stride; /* among the totals, from one of its points or streams to the next */
    const char *reason;  /* only for printing */
} kn_loop;

typedef enum kn_staging_kind {
    /* What `access` stores for later stages of the kernel, of which scratch holds one tile. */
    KN_STAGING_TILE,
    /* What the reductions accumulate, in scratch and in wide dtypes: arrays of `count` slots of 8 bytes. */
    KN_STAGING_TOTALS,
    /* What they accumulate in registers. It then goes to the totals or, with none, to the results. Each step
       of a block loop inside it accumulates on its own, and then adds to it. */
    KN_STAGING_BLOCK,
    /* What `access` stores, which then goes to memory past the cache, through a kn_stream. If `count` is
     * above 1, each copy of the last unrolled loop has a stream of its own. */
    KN_STAGING_RUN,
    KN_STAGING_KIND_COUNT
} kn_staging_kind;

/* A value that is kept close at hand. It starts anew each time that `loop` starts, and is handed on when that
 * loop ends. */
typedef struct kn_staging {
    kn_staging_kind kind;
    int loop;
    int access;
    int64_t count;
    bool is_ordered;  /* a block meets its points in rising position, so a tie needs no comparison */
    bool has_chains;  /* a block deals a sum's points among KN_CHAINS, whether they are unrolled or not */
    bool stops_early; /* a block of `any` or `all` takes no further step once its outcome is settled */
    bool is_narrow;   /* totals take so few blocks that they keep the block's dtype, and no rounding errors */
    bool pins_rows;   /* a block keeps the address of each unrolled row in a register */
    bool may_use_vnni;     /* it has code of its own for the CPUs that have VNNI, which gives the same bits */
    int64_t offset, bytes; /* in scratch */
    const char *reason;    /* only for printing */
} kn_staging;

/* How a load finds the lines that it will soon need. A *run* is what it covers without a gap along the axes
 * inside `axis`. Loops that go down columns visit a *band* of runs side by side: one for each point of a
 * block along `axis`. */
typedef enum kn_prefetch_kind {
    KN_PREFETCH_PICKED,  /* for an access with indices: the row that the point `distance` later along `axis`
                            picks */
    KN_PREFETCH_AHEAD,   /* `distance` bytes on */
    KN_PREFETCH_WRAPPED, /* the same, but past the end of a run it goes on in the next */
    /* The band that lies `distance` bytes on, in the order of memory. That suits the hardware's prefetcher
     * better than the order in which short runs are read. */
    KN_PREFETCH_BAND
} kn_prefetch_kind;

typedef struct kn_prefetch {
    kn_prefetch_kind kind;
    int64_t distance; /* 0 for no prefetch */
    int axis;
    /* What to fetch of a picked row */
    int row_axis; /* along which to go back to the row's start, or KN_NONE */
    int bytes;
    int64_t next; /* for KN_PREFETCH_WRAPPED: the bytes from one run to the one that is read after it */
} kn_prefetch;

/* What the body asks of the tiles along one axis, in points */
typedef struct kn_tile_wish {
    int64_t least;
    int64_t wanted; /* as far as the cache allows */
} kn_tile_wish;

typedef struct kn_schedule kn_schedule;

typedef struct kn_nest {
    kn_schedule *schedule;
    kn_stage *stage;
    kn_loop *loops; /* outermost first */
    int first_stepping, first_body, loop_count, loop_capacity;
    KN_LIST(kn_staging) stagings;
    kn_prefetch *prefetches;   /* for each access */
    kn_tile_wish *tile_wishes; /* for each axis */
    bool has_chains;           /* as in its block, which is staged later */
    bool has_register_block;   /* products.c makes its loops */
    bool takes_lanes_singly;   /* its body is written once for each lane, in scalars */
    bool takes_any_tile;       /* along the vector axis, even one that is shorter than a vector */

    /* Facts about the stage that many rules need; see fuse/measure.h. */
    int64_t points;
    int cost;
    double cycles;
    bool reduces, is_irregular;
} kn_nest;

/* Every nest has the kernel's loops over tasks, in the same order. In a kernel over a sparse matrix, each has
 * those over its own rows and entries, and they advance together. */
struct kn_schedule {
    const kn_machine *machine;
    const kn_tuning *tuning;
    const kn_thresholds *thresholds;
    kn_arena *arena;
    const kn_kernel *kernel;
    KN_LIST(kn_nest) nests;
    int64_t task_count;
    int64_t scratch_bytes;
    bool is_flexible; /* as in the request */
    bool has_product_tiles;
    /* The extents that an exact schedule follows and a flexible one does not, and those of them by which the
     * exact one gains most. Both schedules note them. */
    kn_extent_set loosened, unrolled;

    /* Facts about the kernel */
    double cycles;
    double operand_bytes, written_bytes; /* outside scratch */
    bool
        rereads_tiles; /* later stages read much of a tile again, and tiles are small enough to stay cached */
};

/* Works in the request's fleeting arena. It changes the strides of the stages' accesses to scratch, so each
 * kernel is scheduled once. */
kn_schedule *kn_schedule_kernel(const kn_plan_request *request, const kn_kernel *kernel);

static inline bool kn_is_block_loop(const kn_loop *loop) {
    return loop->kind == KN_LOOP_SERIAL && loop->tail == KN_TAIL_SHORT;
}

static inline bool kn_is_point_loop(const kn_loop *loop) {
    return loop->kind == KN_LOOP_SERIAL && loop->tail != KN_TAIL_SHORT;
}

/* The lanes of a total, where the body's lanes run along a reduced axis. */
static inline int kn_total_lanes(int lanes, bool is_packed) {
    return is_packed ? lanes : KN_MIN(lanes, KN_TOTAL_LANES);
}
