/* Finds out where a call's time goes, and makes a recorded call again, as `kerna bench` and `kerna dump` do.
 */
#ifndef KERNA_INSPECT_H
#define KERNA_INSPECT_H

#include <kerna/deploy.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One step of a run: a kernel on its operands. Valid during the visit. Later releases add members at the end.
 */
typedef struct kerna_step {
    const char *kernel; /* its name in the plan, such as "kernel0" */
    uint64_t key;       /* which plans, the log and perf show as 16 hexadecimal digits */
    bool is_evaluated;  /* the evaluator ran in the kernel's place */
    uint64_t nanoseconds;
    /* The elements of operands and temporaries that it reads, and those that it writes. An element counts
     * once each way, except that a gather or scatter counts it each time that it is picked. Scratch is left
     * out. */
    uint64_t bytes;
    /* Each primitive operation of the plan counts once for each value that it gives, and a reduction once for
     * each value that it takes. */
    uint64_t operations;
} kerna_step;

typedef void (*kerna_step_visitor)(void *user, const kerna_step *step);

/* As kerna_call_run with NULL for scratch, but it times each step. Steps that would run side by side run one
 * after another, each on all the threads. After a successful run, `visit` gets the steps in order. */
KERNA_API kerna_status kerna_call_profile(kerna_call *call, const void *const *inputs, void *const *outputs,
                                          kerna_step_visitor visit, void *user);

/* One line of a manifest: a program, and the operands of a call to it. It belongs to one thread at a time. */
typedef struct kerna_line kerna_line;

/* `number` counts from 1, as an editor does. With 0, the manifest must have only one call. A bundle's lines
 * are those of kerna_bundle_manifest. A line of the log, which ends in its call, serves too. A bad line's
 * message starts with "NAME: line NUMBER". */
KERNA_API kerna_status kerna_line_read(kerna_context *context, const kerna_manifest *manifest, size_t number,
                                       kerna_line **line);
KERNA_API void kerna_line_free(kerna_line *line);
/* The line owns it. */
KERNA_API kerna_program *kerna_line_program(const kerna_line *line);

/* A line with ranges stands for many calls, of which one is chosen. Later releases add members at the end. */
typedef struct kerna_range {
    const char *name;  /* empty if it has none */
    int64_t low, high; /* both included */
    int64_t value;     /* `high`, until another is chosen */
} kerna_range;

/* It lives as long as the line. NULL after the last. */
KERNA_API const kerna_range *kerna_line_range(const kerna_line *line, size_t index);
KERNA_API kerna_status kerna_line_choose(kerna_line *line, const char *range, int64_t value);

/* What a line says of an operand, for a caller who makes one like it. Later releases add members at the end.
 */
typedef struct kerna_line_operand {
    kerna_array array; /* only a number has data; an output that Kerna lays out has KERNA_DTYPE_NONE */
    /* An input that meets an output at another address, or several outputs. Or an output that any input
     * meets. */
    bool overlaps;
    /* The rest is zero for an output. */
    size_t starts_at; /* one more than the one output that it meets, if that has the same address; or 0 */
    size_t shares_pattern; /* one more than an earlier sparse input that has the same pattern, or 0 */
    int64_t longest_row;   /* of a sparse input, to within a segment; 0 if that is not known */
    int64_t index_bound;   /* the shortest axis that its elements index as they are, or 0 if there is none */
} kerna_line_operand;

/* Gives an input, or from the count of inputs on an output. It lasts until the next kerna_line_choose. */
KERNA_API kerna_status kerna_line_describe(kerna_line *line, size_t index,
                                           const kerna_line_operand **operand);

/* As kerna_prepare, but for the overlaps and sparse rows that the line has recorded, so the plan is the one
 * that the recorded call had. `operands` has the inputs and then the outputs, or is NULL for the line's own.
 */
KERNA_API kerna_status kerna_line_prepare(kerna_line *line, const kerna_array *operands, kerna_call **call);

#ifdef __cplusplus
}
#endif

#endif
