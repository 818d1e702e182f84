/* The code generator's input: a kernel as a tree of loops. The caller has already made vector widths, loop
 * tails, accumulators and scratch memory explicit, so the generator only chooses instructions for each
 * node.
 *
 * A node is an SSA value, a statement or a loop. A block is a list of nodes, linked through `next`, that
 * run in order: either the kernel's top level or a loop's body. A sum over an array looks like this:
 *
 *     i = LOOP(start, end, step)
 *         total = CARRY(zero, next)
 *         x = LOAD(ADDRESS(buffer, i))
 *         next = OPERATION add(total, x)
 *     STORE(out, RESULT(total)) */
#pragma once

#include "ir/op.h"
#include "runtime/abi.h"

/* A node's place in kn_code.nodes. 0 is no node. */
typedef uint32_t kn_ref;

enum { KN_MAX_LANES = 64, KN_VNNI_LANES = 4 };

/* A value has a dtype and a number of lanes, which is a power of two and may make it narrower or wider
 * than a register. A value with one lane is a scalar. A pointer has one lane and KERNA_DTYPE_NONE. Offsets
 * and strides are int64 counts of bytes. In memory a bool is a byte that is true unless zero, and no
 * address needs to be aligned. `parameters`, `buffers`, `scratch`, `begin` and `end` are the arguments of
 * kn_kernel_entry. */
typedef enum kn_node_kind {
    KN_NODE_CONSTANT,   /* `number` holds the bits of every lane */
    KN_NODE_RAMP,       /* the integers 0, 1, ..., lanes - 1 */
    KN_NODE_PARAMETER,  /* the int64 parameters[number] */
    KN_NODE_BUFFER,     /* the pointer buffers[number] */
    KN_NODE_SCRATCH,    /* the pointer `scratch` */
    KN_NODE_FIRST_TASK, /* the int64 `begin` */
    KN_NODE_END_TASK,   /* the int64 `end` */
    KN_NODE_ADDRESS, /* pointer args[0] + offset args[1]; it may leave the operand if it is only prefetched */
    KN_NODE_PINNED,  /* pointer args[0], which LLVM is to keep in a register and not derive from others */
    KN_NODE_MISALIGNMENT, /* the int64 remainder of pointer args[0] by `number`, a power of two */
    /* `op` of args, which have as many lanes as the result. WHERE also chooses between pointers. In a
     * division, `number` is 1 if the divisor serves so many others that working out its reciprocal pays. */
    KN_NODE_OPERATION,
    KN_NODE_MULTIPLY_ADD, /* the floats args[0] * args[1] + args[2], rounded once if the machine has_fma */
    /* `op` of args[0] and args[1], plus args[2], for a pair or quad product on at least KN_VNNI_LANES of
       int32. The CPU must have VNNI for the target. */
    KN_NODE_VNNI,
    KN_NODE_ANY,      /* whether any lane of the bools args[0] is true */
    KN_NODE_QUOTIENT, /* args[0] / args[1], for int64 scalars with args[0] >= 0 and args[1] > 0 */
    KN_NODE_SHUFFLE,  /* lane i is lane table[i] of args[0] joined to args[1], if any, of the same type */
    KN_NODE_LOAD,     /* consecutive elements at pointer args[0] */
    KN_NODE_GATHER,   /* lane i is at pointer args[0] + i * stride args[1] */
    /* Lane i is at pointer args[0] + lane i of args[1] * stride args[2]. An index is not negative, unless it
     * has 64 bits. One instruction loads all lanes if there is a bool args[3] and that is true. */
    KN_NODE_INDEXED,
    /* What the outside function `number`, kn_find_entries or kn_sort_keys, makes of the int64s args[1] and
       args[2], with the pointer args[0]. */
    KN_NODE_CALL,
    /* args[1] to consecutive elements at pointer args[0]. It bypasses the cache if there is a bool args[2]
     * and that is true. The pointer must then be a multiple of the store's size, or of 64. */
    KN_NODE_STORE,
    KN_NODE_STREAM, /* calls a kn_stream_writer with the args: a stream, a pointer and an int64 count of bytes
                     */
    KN_NODE_SCATTER, /* lane i of args[1] to pointer args[0] + i * stride args[2] */
    /* The line at pointer args[0], for reading, at the kn_prefetch_level in the int64 args[1]. Neighbouring
     * nodes with one level share its test. */
    KN_NODE_PREFETCH,
    /* Lets a long kernel be interrupted. It counts `number` iterations as done. Every few thousand
     * iterations it calls kn_should_stop, and returns from the kernel if the answer is true. */
    KN_NODE_POLL,
    /* Runs `body` for an int64 variable from args[0] while it is below args[1], in steps of args[2]. Inside
     * the body, this node is that variable. If `number` is 1, the body runs once before the first test. */
    KN_NODE_LOOP,
    KN_NODE_LEAVE, /* the last node of a loop's body: ends the loop if the bool args[0] is true */
    /* An accumulator, which becomes a phi. These come first in a loop's body. In the first iteration its
     * value is args[0], and in each later one it is the value that args[1] had in the iteration before. */
    KN_NODE_CARRY,
    KN_NODE_RESULT /* after its loop, the last value of the accumulator args[0] */
} kn_node_kind;

/* A node may use the nodes that come before it in its own block and in the enclosing blocks. */
typedef struct kn_node {
    kn_node_kind kind;
    kerna_dtype dtype;
    int lanes;
    kn_op op;
    kn_ref args[4];
    kn_ref next; /* in its block */
    kn_ref body; /* a loop's first node */
    int64_t number;
    const uint8_t *table;
    const char *name; /* for people who read the IR; any text, or NULL */
} kn_node;

typedef struct kn_code {
    const char *name; /* a C identifier */
    const kn_node *nodes;
    size_t node_count;
    kn_ref first;
} kn_code;
