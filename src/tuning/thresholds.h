/* The numbers at which the planner changes its mind. Their defaults are the same on every CPU, so that a plan
 * follows from the operands and the target alone. Tests shrink them, so that small arrays take the paths that
 * are meant for large ones. Any values within the stated ranges give right results.
 *
 * A "cost" counts vector instructions, as the table of operations does. A "term" is one load or operation. */
#pragma once

#include <stdint.h>

#define KN_KIB(count) ((count) * INT64_C(1024))
#define KN_MIB(count) ((count) * KN_KIB(1024))
#define KN_VAST KN_MIB(1024)

/* ROW(name, default, least, most) */
#define KN_THRESHOLD_TABLE(ROW)                                                                              \
    /* An index that sinks through an operation copies it. Planning and compiling the copy take about as */  \
    /* long as running the operation on this many elements. */                                               \
    ROW(copy_elements, 131072, 0, KN_VAST)                                                                   \
                                                                                                             \
    /* A value with several uses is computed again at each, up to this cost. */                              \
    ROW(repeatable_cost, 6, 0, 100)                                                                          \
    /* A value that is broadcast is computed again at each point, up to this cost. */                        \
    ROW(broadcast_cost, 3, 0, 100)                                                                           \
    /* A large value is computed again, up to this cost, rather than pass between kernels through memory. */ \
    ROW(remade_cost, 32, 0, 1000)                                                                            \
    /* The most terms in an expression, a stage and a kernel. They keep compile time linear. */              \
    ROW(statement_terms, 48, 1, 48)                                                                          \
    ROW(stage_terms, 96, 1, 96)                                                                              \
    ROW(kernel_terms, 160, 1, 160)                                                                           \
    /* The most terms for each index array of a subscript that has several. */                               \
    ROW(index_terms, 12, 1, 12)                                                                              \
    /* More readers of a small operand than this gain more by sharing a kernel's code than a pass. */        \
    ROW(many_readers, 16, 1, KN_VAST)                                                                        \
    /* A stage of up to this many points needs neither tiles nor threads. */                                 \
    ROW(small_points, 16384, 1, KN_VAST)                                                                     \
                                                                                                             \
    /* A frugal plan is tried if the temporaries pass this size, and this many times the largest one. */     \
    ROW(lavish_bytes, KN_MIB(4), 0, KN_VAST)                                                                 \
    ROW(lavish_ratio, 4, 1, 1024)                                                                            \
    /* A phase's temporaries beside its largest one. It lets small stages share a wave. */                   \
    ROW(phase_bytes, KN_KIB(256), 0, KN_VAST)                                                                \
                                                                                                             \
    /* The least work for a task, since waking the threads costs a few thousand cycles. */                   \
    ROW(task_cycles, 8192, 1, KN_VAST)                                                                       \
    /* The least work for a part of a reduction, which must also pay for merging the parts. */               \
    ROW(part_cycles, 32768, 1, KN_VAST)                                                                      \
    /* The least points that a part reduces, so that partial results add little traffic. */                  \
    ROW(part_points, 128, 1, KN_VAST)                                                                        \
    /* The most tasks in a kernel, unless the cache calls for smaller tiles. */                              \
    ROW(max_tasks, 128, 1, 65536)                                                                            \
    /* About this many tasks are too few to keep the threads busy. */                                        \
    ROW(few_tasks, 8, 1, 1024)                                                                               \
    /* The work for a task over a sparse matrix, in entries. What its stages hand on stays in the cache. */  \
    ROW(task_entries, 8192, 1, KN_VAST)                                                                      \
                                                                                                             \
    /* What a tile's stages may hand on: by choice, if long runs of memory call for more, and at most. */    \
    ROW(l1_tile_bytes, KN_KIB(16), 1, KN_VAST)                                                               \
    ROW(l2_tile_bytes, KN_KIB(256), 1, KN_VAST)                                                              \
    ROW(max_tile_bytes, KN_KIB(512), 1, KN_VAST)                                                             \
    /* From this size of a kernel's operands on, its reads are arranged for memory and not the cache. */     \
    ROW(streaming_bytes, KN_MIB(8), 4, KN_VAST)                                                              \
    /* From this size on, its stores bypass the cache. Below it, that would halve their speed. */            \
    ROW(bypass_bytes, KN_MIB(24), 1, KN_VAST)                                                                \
    /* A run that is long enough for the hardware's prefetcher, in memory and in the cache. */               \
    ROW(run_bytes, KN_KIB(8), 2, KN_MIB(1))                                                                  \
    ROW(cached_run_bytes, 512, 1, KN_MIB(1))                                                                 \
    /* A reduction of a large operand is cut into parts before its runs of memory get shorter than this. */  \
    ROW(long_run_bytes, KN_KIB(64), 2, KN_MIB(1))                                                            \
    /* The runs in which a panel is filled and is used, and the most points along either side. */            \
    ROW(panel_read_bytes, 256, 128, KN_MIB(1))                                                               \
    ROW(panel_write_bytes, 512, 128, KN_MIB(1))                                                              \
    ROW(panel_points, 512, 16, KN_MIB(1))                                                                    \
    /* The most far-apart streams that a reduction reads, and how much of one before the next. */            \
    ROW(stream_count, 8, 1, 32)                                                                              \
    ROW(turn_bytes, 1024, 1, KN_KIB(16))                                                                     \
    /* How many long rows a sum down columns reads side by side. */                                          \
    ROW(rows_at_once, 8, 2, 32)                                                                              \
    /* How much is computed before it goes to memory. Short bursts overlap with the next reads. */           \
    ROW(write_bytes, 512, 2, 2048)                                                                           \
    ROW(max_write_streams, 32, 1, 64)                                                                        \
    /* How far ahead a large operand is prefetched. */                                                       \
    ROW(prefetch_bytes, 2048, 1, KN_MIB(1))                                                                  \
    /* Rows that are picked from a table of this size are prefetched, this far ahead. */                     \
    ROW(far_table_bytes, KN_MIB(2), 1, KN_VAST)                                                              \
    ROW(table_prefetch_bytes, 6144, 1, KN_MIB(1))                                                            \
    /* A picked row of up to this size is prefetched all at once. */                                         \
    ROW(whole_row_bytes, 512, 1, 4096)                                                                       \
    /* An operand is worth transposing if each element then serves this many points. */                      \
    ROW(panel_uses, 8, 2, KN_VAST)                                                                           \
    /* How many running totals stay in the cache. */                                                         \
    ROW(total_slots, 16384, 1, KN_MIB(1))                                                                    \
                                                                                                             \
    /* A product with fewer points packs only a factor that is costly to compute. */                         \
    ROW(packed_points, 4096, 1, KN_VAST)                                                                     \
    /* A factor is read where it lies if its steps along the depth are this short, or span this little. */   \
    ROW(close_stride_bytes, 256, 0, KN_MIB(1))                                                               \
    ROW(close_span_bytes, KN_KIB(32), 0, KN_VAST)                                                            \
    /* The steps that a register block takes along the depth: at most, and down rows that lie far apart. */  \
    ROW(product_depth, 1152, 1, 1536)                                                                        \
    ROW(streamed_depth, 8, 1, 32)                                                                            \
    /* From this depth on, narrow integers go several to a lane: bytes go four, if vectors are this wide. */ \
    ROW(word_depth, 16, 4, KN_VAST)                                                                          \
    ROW(quad_vector_bytes, 64, 16, 128)                                                                      \
    /* How much of the column factor stays in the cache, and how many rows use it there: at least, and at    \
     * most. */                                                                                              \
    ROW(product_block_bytes, KN_KIB(256), 1, KN_VAST)                                                        \
    ROW(least_product_rows, 48, 2, KN_MIB(1))                                                                \
    ROW(product_rows, 384, 1, KN_MIB(1))                                                                     \
                                                                                                             \
    /* From this many points on, a stage that meets edges is cut into an interior and borders. */            \
    ROW(interior_points, 2048, 1, KN_VAST)                                                                   \
    /* From this many values on, rows are sorted by their keys for the threads. One task sorts up to as      \
     * many. */                                                                                              \
    ROW(sorted_values, 32768, 1, KN_VAST)                                                                    \
    /* A sum of floats goes straight into its array from this many keys, which keeps it within its bound. */ \
    ROW(direct_keys, 60, 1, 60)                                                                              \
    /* A scatter's tasks have totals of their own if each has this many values, and this many for each       \
     * total. */                                                                                             \
    ROW(private_values, 16384, 1, KN_VAST)                                                                   \
    ROW(private_ratio, 8, 1, KN_VAST)                                                                        \
                                                                                                             \
    /* In a stage with fewer points, code for one short extent is not worth compiling. */                    \
    ROW(short_axis_points, 1024, 1, KN_VAST)                                                                 \
    /* From this many points on, a stage gets that code even if the extent varies from call to call. */      \
    ROW(own_code_points, 262144, 1, KN_VAST)                                                                 \
    /* Up to this cost, a loop waits for memory and not for arithmetic. */                                   \
    ROW(light_cost, 8, 0, 1000)                                                                              \
    /* The most cost for all the unrolled copies of a body, and for a body on several registers. */          \
    ROW(unrolled_cost, 400, 0, 4000)                                                                         \
    ROW(widened_cost, 1000, 0, 4000)                                                                         \
    /* Below this mean length of a sparse matrix's rows, vectors run on across them. */                      \
    ROW(short_row, 10, 0, 1024)                                                                              \
    /* From this mean length on, a row's results may bypass the cache. */                                    \
    ROW(long_row, 64, 0, 1024)                                                                               \
                                                                                                             \
    /* A shape is steady, and gets kernels of its own, once it makes this many of four times as many calls.  \
     */                                                                                                      \
    ROW(steady_calls, 32, 1, KN_VAST)                                                                        \
    /* The least work for a wave whose launches are timed, to choose its tactics. */                         \
    ROW(trial_cycles, 65536, 0, KN_VAST)                                                                     \
    /* What a program keeps of its plans. */                                                                 \
    ROW(plan_bytes, KN_MIB(16), 0, KN_VAST)

#define KN_THRESHOLD_MEMBER(name, ...) int64_t name;
typedef struct kn_thresholds {
    KN_THRESHOLD_TABLE(KN_THRESHOLD_MEMBER)
} kn_thresholds;
