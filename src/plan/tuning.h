/* The planner's thresholds. They are fixed, so that a plan is the same on every machine of a target. */
#pragma once

enum {
    /* Fusion. Costs are in vector instructions, as in the table of operations. */
    KN_REPEATABLE_COST = 6,  /* a value with several uses is computed again at each, up to this cost */
    KN_BROADCAST_COST = 3,   /* and one under a broadcast at each point, up to this */
    KN_STATEMENT_TERMS = 48, /* these three keep compile time linear in the program */
    KN_STAGE_TERMS = 96,
    KN_KERNEL_TERMS = 160,
    KN_MANY_READERS = 16,    /* more readers of a small operand do better to share one kernel than one pass */
    KN_SMALL_POINTS = 16384, /* stages this small need neither tiles nor threads */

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
    KN_STREAMING_BYTES = 8 << 20,
    KN_RUN_BYTES = 8 << 10,      /* a run of memory long enough for the hardware's prefetcher */
    KN_PANEL_READ_BYTES = 1024,  /* the runs in which a panel is filled */
    KN_PANEL_WRITE_BYTES = 1024, /* and used */
    KN_STREAMS = 8,              /* far-apart runs read in turn keep more loads in flight than one */
    KN_TURN_BYTES = 1024,        /* read from one before turning to the next */
    KN_WRITE_BYTES = 1024, /* computed before they go to memory; short bursts overlap with the next reads */
    KN_MAX_WRITE_STREAMS = 32,
    KN_PREFETCH_BYTES = 2048,
    KN_TOTAL_SLOTS = 4096,

    /* Vectors */
    KN_SHORT_AXIS_POINTS = 1024, /* in smaller stages, a kernel for one short extent is not worth compiling */
    KN_UNROLLED_COST = 400,
    KN_CHAIN = 16 /* additions in a row in a block; the bound on a sum's error rests on it */
};
