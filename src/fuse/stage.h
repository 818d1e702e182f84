/* What fusion makes of a program: stages, grouped in kernels.
 *
 * A *stage* computes something at each *point* of a shape. Its *terms* are the values at a point: loads, and
 * operations on earlier terms. Its *results* store a term, or reduce it along some axes. An *access* says
 * which element of a *buffer* a point loads or stores. For float32 operands, `sum(a * b, axis=1)` is
 *
 *     axes     i0 < 100, and i1 < 50 reduced
 *     terms    v0 = a[200*i0 + 4*i1], v1 = b[4*i1], v2 = multiply(v0, v1)
 *     result   out[4*i0] = sum of v2
 *
 * A stage says what to compute, and not in which order: that is its schedule. A *kernel* is a list of stages
 * that share some axes, so that all of them can run on one tile before the next. A *wave* is a set of kernels
 * that need nothing from each other. Offsets and strides count bytes. */
#pragma once

#include "ir/tensor.h"
#include "tuning/rules.h"

enum {
    KN_NONE = -1,       /* in place of an index */
    KN_LINE_BYTES = 64, /* of the cache */
    KN_MAX_UNROLL = 16, /* the longest axis that is unrolled, which is also what counts as a short axis */
    KN_MAX_INDICES = 2, /* of one access */
    /* The most additions in a row, in a sum's own precision, outside products. The bound on its error rests
       on this. */
    KN_MAX_CHAIN = 32,
    KN_MOST_ROUNDINGS = 64 /* between a point and its sum, each of half an eps */
};

typedef struct kn_stage kn_stage;
typedef struct kn_kernel kn_kernel;
typedef struct kn_source kn_source;
typedef struct kn_product kn_product;

typedef enum kn_home {
    KN_HOME_INPUT,
    KN_HOME_OUTPUT,
    KN_HOME_SCALARS,   /* the call's numbers, in slots of 8 bytes */
    KN_HOME_TABLE,     /* an array that describes a sparse pattern */
    KN_HOME_TACTICS,   /* the value of each tactic (tuning/tactics.h), as an int64 */
    KN_HOME_TEMPORARY, /* memory that lasts for the call */
    KN_HOME_SCRATCH    /* a thread's own memory, for a value that never leaves its kernel */
} kn_home;

/* When the stages that have been placed so far are done with a buffer, in levels or in waves; see turns.h. */
typedef struct kn_turns {
    uint32_t written, read; /* the first after all of its stores, and after all of its loads */
    uint32_t version,
        version_start; /* of the latest store, and the first in which that version may be stored */
} kn_turns;

/* An operand, or a value that one stage stores for others. */
typedef struct kn_buffer {
    kn_home home;
    bool has_parts; /* several stages write it, so its readers wait for them all */
    /* Stages store to it in groups, and each group makes a new *version* out of the last. */
    uint32_t version;
    bool is_on_detour; /* a temporary that stands for an output until the end */
    bool is_filled;    /* every element has a value so far */
    bool is_rewritten; /* some version overwrites elements of another */
    bool is_read_by_its_kernel, is_read_by_others;
    size_t index;   /* among the buffers of its home */
    int64_t offset; /* in the temporaries or in scratch */
    int64_t bytes;  /* of a table, a temporary, or the tile that is in scratch */
    const char *name;
    /* If it holds a large value that is cheap enough to compute again at each use: that tensor. Else NULL. */
    const kn_tensor *cheap_value;
    kn_stage *writer;
    const kn_stage *last_reader;  /* of an input: among the stages that have a kernel so far */
    const kn_stage *final_reader; /* among all stages */
    uint32_t reader_count;
    kn_turns levels, waves; /* if it has parts */
    uint32_t last_wave;     /* that touches it */
} kn_buffer;

/* A point's element is at `offset`, plus each stride times the point's coordinate, plus each index stride
 * times the value of an index. The load or store that uses the access names the terms that are its indices.
 */
typedef struct kn_access {
    kn_buffer *buffer; /* NULL if that sum is itself the value, as for arange */
    kerna_dtype dtype;
    bool stores;
    bool overwrites;  /* its buffer is filled already */
    uint32_t version; /* of its buffer: that it loads, or helps to make */
    uint8_t index_count;
    /* If not 0, the buffer holds slivers (product.h) of this many points along the stage's last axis. */
    uint8_t sliver_lanes;
    int64_t offset;
    int64_t *strides; /* for each axis of the stage */
    int64_t index_strides[KN_MAX_INDICES];
    int64_t index_counts[KN_MAX_INDICES]; /* each index lies in [0, its count) */
    int64_t index_reach;                  /* the bytes that its indices choose from */
    int64_t part_stride; /* from one part's partial results to the next's, or from one task's totals */
    size_t use;          /* tells apart loads that must not be shared, even if they are equal */
} kn_access;

typedef enum kn_term_kind {
    KN_TERM_LOAD,
    KN_TERM_POSITION, /* an access's offset itself, as a number */
    KN_TERM_CONSTANT,
    /* The outside function `bits` of two terms and the memory at an access: the entry at a row and a column
       of a kn_pattern, or a task of a sort */
    KN_TERM_CALL,
    KN_TERM_OPERATION
} kn_term_kind;

/* Terms and results go into a kernel's form as they are, and its hash takes their bytes. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

/* A bool that leaves no padding. */
typedef int32_t kn_flag;

/* A value at each point of a stage. Its arguments are earlier terms; a load's are its access's indices. */
typedef struct kn_term {
    kn_term_kind kind;
    kerna_dtype dtype;
    kn_op op;
    int args[3];
    int64_t access;
    uint64_t bits; /* of a constant */
} kn_term;

/* What a stage does with a term: stores it at each point, or stores its reduction. */
typedef struct kn_result {
    int term;
    int access;
    kn_flag reduces;
    kn_reduction reduction;
    /* For argmin and argmax, the term that numbers the points. For a product that merges parts, the term of
     * their exponents. For a part of a scan, the total of the parts before it. For a scatter of sorted
     * values, whether the point has the last one's key. Else KN_NONE. */
    int position;
    /* In a part of a split reduction, `access` gets the position or the exponent, and this the value. */
    int best_access;
    int indices[KN_MAX_INDICES]; /* the terms for its access's indices */
    /* Each point combines its value with what is stored, by `reduction`. A sum of floats may keep its
     * rounding errors at `best_access`. */
    kn_flag accumulates;
    kn_flag has_adjacent_errors; /* each right after its total. They may end up not finite. */
    kn_flag
        scans; /* each point stores the `reduction` of the points up to it, along the stage's reduced axis */
    kn_flag keeps_dtype; /* a sum needs no totals of a wider dtype */
} kn_result;

#pragma GCC diagnostic pop

/* What an axis runs over. A sparse matrix's rows and entries are shared among tasks by a table. */
typedef enum kn_role { KN_ROLE_DENSE, KN_ROLE_ROWS, KN_ROLE_ENTRIES } kn_role;

/* What an axis is to a product, and to the stages that pack for it; see product.h. */
typedef enum kn_side { KN_SIDE_BATCH, KN_SIDE_ROWS, KN_SIDE_COLUMNS, KN_SIDE_DEPTH } kn_side;

typedef struct kn_axis {
    int64_t extent;
    bool reduced;
    bool is_whole; /* no tile may cut it */
    uint8_t halo;  /* the points by which each of its tiles reaches into the next; see halos.c */
    kn_side side : 8;
    int16_t shared; /* the kernel's shared axis that this one is, or KN_NONE */
    kn_role role;
} kn_axis;

/* An axis cut into `count` pieces of one extent, but for the last. */
typedef struct kn_cut {
    int64_t count, extent, last_extent;
} kn_cut;

struct kn_stage {
    int rank;
    int split_axis;      /* a reduced axis that is cut into parts with results of their own, or KN_NONE */
    const kn_cut *parts; /* of that axis */
    kn_axis *axes;       /* outermost first, once they are sorted */
    KN_LIST(kn_term) terms;
    KN_LIST(kn_access) accesses;
    KN_LIST(kn_result) results;
    const kn_segments *segments; /* if it has an axis of rows or of entries */
    const kn_product *product;   /* if it is planned as one */

    /* For a scatter of sorted values: the kn_sort_workspace that holds its table of tasks. Else NULL. */
    const kn_buffer *sorted_keys;
    double outside_cycles; /* that its calls take */

    bool scatters;       /* indices say where it stores, and points that meet there take effect in order */
    bool stores_by_tile; /* each tile is computed whole before it is stored; see overlaps.c */
    bool guards_outputs; /* it may fault, and no output is stored until it has passed; see checks.c */
    bool runs_last;      /* it copies to an output that overlaps an input, so it waits until all are read */
    bool fills_panel;    /* it transposes operands for the next stage; see panels.c */
    bool packs;          /* it stores a product's factor; see packs.c */
    bool in_place;       /* it overwrites what it reads */

    uint32_t phase;           /* see phases.c */
    uint32_t level;           /* see merge.c */
    uint32_t index;           /* in its kernel; before there are kernels, among all stages */
    const kn_stage *consumer; /* the first stage that reads it */
    kn_kernel *kernel;
    kn_rule_set rules;        /* that have fired on it */
    const kn_source *sources; /* see sources.h */
};

typedef KN_LIST(kn_stage *) kn_stages;

struct kn_kernel {
    kn_stages stages;
    uint64_t shared; /* one bit for each axis that all of its stages share, by its place in the first */
    const kn_segments *segments;
    uint32_t term_count, wave;
    const kn_stage *in_parts; /* its stage that has a split axis, or NULL */
    bool has_halos;
    bool has_dependents;   /* a kernel in a later wave waits for it, so its own wave is fixed */
    const char *why_apart; /* from the kernel that feeds it; only for printing */
};

static inline bool kn_has_access(const kn_term *term) {
    return term->kind != KN_TERM_OPERATION && term->kind != KN_TERM_CONSTANT;
}

static inline bool kn_finds_position(const kn_result *result) {
    return result->reduces &&
           (result->reduction == KN_REDUCE_ARGMIN || result->reduction == KN_REDUCE_ARGMAX);
}

/* Whether its first axis is a sparse matrix's rows, and its second the entries of each. Its last access is
 * then to the row pointers, once fusion is done. */
static inline bool kn_is_ragged(const kn_stage *stage) {
    return stage->rank > 1 && stage->axes[0].role == KN_ROLE_ROWS && stage->axes[1].role == KN_ROLE_ENTRIES;
}

static inline bool kn_scans(const kn_stage *stage) {
    return stage->results.items[0].scans;
}

/* Whether its points must be visited in the order of its axes. */
static inline bool kn_keeps_order(const kn_stage *stage) {
    return kn_scans(stage) || (stage->scatters && (!stage->segments || stage->sorted_keys));
}

/* Whether visiting a point twice, or a point of the next row too early, could change what it stores. */
static inline bool kn_must_visit_once(const kn_stage *stage) {
    return stage->in_place || stage->scatters || kn_scans(stage);
}

/* The one stage whose results a load reads, or NULL. */
static inline kn_stage *kn_source_of(const kn_access *access) {
    return access->buffer && !access->stores && !access->buffer->has_parts ? access->buffer->writer : NULL;
}

static inline bool kn_is_in_scratch(const kn_access *access) {
    return access->buffer && access->buffer->home == KN_HOME_SCRATCH;
}
