/* The planner's thresholds. They are fixed, so that a plan is the same on every machine of a target. */
#pragma once

enum {
    /* Fusion. Costs are in vector instructions, as in the table of operations. */
    KN_REPEATABLE_COST = 6,  /* a value with several uses is computed again at each, up to this cost */
    KN_BROADCAST_COST = 3,   /* and one under a broadcast at each point, up to this */
    KN_STATEMENT_TERMS = 48, /* these three keep compile time linear in the program */
    KN_STAGE_TERMS = 96,
    KN_KERNEL_TERMS = 160,
    KN_INDEX_TERMS = 12,     /* for each index array of a subscript that has several */
    KN_JOIN_DEPTH = 256,     /* bounds a recursion */
    KN_MANY_READERS = 16,    /* more readers of a small operand do better to share one kernel than one pass */
    KN_SMALL_POINTS = 16384, /* stages this small need neither tiles nor threads */

    /* Temporaries. A plan is tried again in the program's order if they pass both of these. */
    KN_LAVISH_BYTES = 4 << 20,
    KN_LAVISH_RATIO = 4,        /* to the largest one; line by line, a program seldom holds more */
    KN_PHASE_BYTES = 256 << 10, /* a phase's, beside its largest one, so that small stages share waves */
    KN_HELD_TEMPORARIES = 6,    /* that a statement may wait for in the general plan, which knows no sizes */

    /* Tasks. Waking the threads costs a few thousand cycles. */
    KN_BYTES_PER_CYCLE = 16,
    KN_TASK_CYCLES = 8192,
    KN_PART_CYCLES = 32768, /* a part of a reduction must also pay for the kernel that merges the parts */
    KN_MAX_TASKS = 128,     /* unless the cache calls for smaller tiles */
    KN_FEW_TASKS = 8,
    KN_PART_POINTS = 256, /* along its reduced axes, so that partial results add little traffic */

    /* Caches */
    KN_LINE_BYTES = 64,
    KN_L1_TILE_BYTES = 16 << 10,
    KN_L2_TILE_BYTES = 256 << 10,
    KN_MAX_TILE_BYTES = 512 << 10,
    KN_STREAMING_BYTES =
        8 << 20, /* from here, reads are arranged for memory, which costs little in the cache */
    KN_BYPASS_BYTES =
        24 << 20,           /* and from here stores bypass the cache, which would halve their speed in it */
    KN_RUN_BYTES = 8 << 10, /* a run of memory long enough for the hardware's prefetcher */
    KN_CACHED_RUN_BYTES = 512,  /* and for an operand that is in the cache */
    KN_PANEL_READ_BYTES = 2048, /* the runs in which a panel is filled */
    KN_PANEL_WRITE_BYTES = 512, /* and used */
    KN_PANEL_POINTS = 512,      /* the most along either side */
    KN_STREAMS = 6,             /* far-apart runs read in turn keep more loads in flight than one */
    KN_ROWS_AT_ONCE = 8,        /* long rows that a block reads side by side */
    KN_TURN_BYTES = 256,        /* read from one before turning to the next */
    KN_WRITE_BYTES = 512, /* computed before they go to memory; short bursts overlap with the next reads */
    KN_MAX_WRITE_STREAMS = 32,
    KN_PREFETCH_BYTES = 2048,
    KN_FAR_TABLE_BYTES = 2 << 20, /* rows picked from a larger table are prefetched */
    KN_TABLE_PREFETCH_BYTES = 6144,
    KN_WHOLE_ROW_BYTES = 512, /* up to here, a row is prefetched all at once */
    KN_TOTAL_SLOTS = 4096,

    /* Vectors */
    KN_SHORT_AXIS_POINTS = 1024, /* in smaller stages, a kernel for one short extent is not worth compiling */
    KN_LIGHT_COST = 8,           /* up to here, a loop waits for memory and not for arithmetic */
    KN_UNROLLED_COST = 400,      /* of all copies of a body */
    KN_WIDENED_COST = 1000,      /* of a body on several registers at once */
    KN_FIND_COST = 60,
    KN_SHORT_ROW = 6, /* in the mean: below it, work on a sparse matrix runs on across its rows */
    KN_LONG_ROW = 64,
    KN_ROW_CYCLES = 10,
    KN_CHAIN = 32 /* additions in a row in a block; the bound on a sum's error rests on it */
};
