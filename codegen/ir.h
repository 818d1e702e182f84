/* A thin layer over LLVM's IR builder, so that an emitter reads like the code that it emits.
 *
 * A kn_value is a value in the generated code. A plain C argument, such as `double number`, is known while
 * generating and becomes a constant. Every function takes scalars and vectors alike, and treats a scalar
 * as a vector of one lane. An argument named `like` only lends its type or its number of lanes. A bool is
 * an i1, and a 16-bit float is an i16 that holds its bits. */
#pragma once

#include "codegen/code.h"
#include "runtime/machine.h"
#include "support/arena.h"

#include <llvm-c/Core.h>

typedef LLVMValueRef kn_value;

typedef struct kn_ir {
    const kn_machine *machine;
    kn_arena arena;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    /* Of the kernel being emitted: */
    kn_value function;
    kn_value functions; /* the table of outside functions */
    kn_value fault;     /* points to the kn_fault to return */
    kn_value countdown; /* points to the iterations left before a poll calls out; NULL until one is emitted */
} kn_ir;

/* Types */

LLVMTypeRef kn_llvm_type(kn_ir *ir, kerna_dtype dtype, int lanes);
/* The type of `dtype` with the lanes of `like`. */
LLVMTypeRef kn_type_like(kn_ir *ir, kerna_dtype dtype, kn_value like);
/* The type of integers of `bits` with the lanes of `like`. */
LLVMTypeRef kn_integer_type(kn_ir *ir, int bits, kn_value like);
int kn_lanes(kn_value value);
int kn_lane_bits(kn_value value);
bool kn_holds_floats(kn_value value);

static inline bool kn_is_double(kn_value value) {
    return kn_lane_bits(value) == 64;
}

/* The number of significand bits that a float stores, which leaves out the implicit leading 1. */
static inline int kn_fraction_bits(kn_value value) {
    return kn_is_double(value) ? 52 : 23;
}

static inline int kn_exponent_bias(kn_value value) {
    return kn_is_double(value) ? 1023 : 127;
}

/* Constants, the same in every lane */

kn_value kn_integer_of(LLVMTypeRef type, uint64_t bits);
kn_value kn_real_of(LLVMTypeRef type, double number);
kn_value kn_integer_like(kn_value like, uint64_t bits);
kn_value kn_real_like(kn_value like, double number);
kn_value kn_scalar(kn_ir *ir, kerna_dtype dtype, int64_t number);
/* If `value` is a constant with the same number in every lane, returns that scalar. Otherwise returns
 * NULL. */
kn_value kn_uniform_constant(kn_value value);

/* Arithmetic on integers or floats */

kn_value kn_add(kn_ir *ir, kn_value a, kn_value b);
kn_value kn_sub(kn_ir *ir, kn_value a, kn_value b);
kn_value kn_mul(kn_ir *ir, kn_value a, kn_value b);
kn_value kn_neg(kn_ir *ir, kn_value a);
kn_value kn_select(kn_ir *ir, kn_value condition, kn_value a, kn_value b);

/* Integers and bools */

kn_value kn_and(kn_ir *ir, kn_value a, kn_value b);
kn_value kn_or(kn_ir *ir, kn_value a, kn_value b);
kn_value kn_xor(kn_ir *ir, kn_value a, kn_value b);
kn_value kn_not(kn_ir *ir, kn_value a);
kn_value kn_mask(kn_ir *ir, kn_value a, uint64_t bits);
/* Whether any of these bits is set. */
kn_value kn_has_bits(kn_ir *ir, kn_value a, uint64_t bits);
kn_value kn_shift_left(kn_ir *ir, kn_value a, int count);
kn_value kn_shift_right(kn_ir *ir, kn_value a, int count, bool is_signed);
/* Extends or truncates each lane. A true bool, extended as signed, has all its bits set. */
kn_value kn_resize(kn_ir *ir, kn_value a, int bits, bool is_signed);
kn_value kn_compare(kn_ir *ir, kn_value a, LLVMIntPredicate predicate, kn_value b);
/* kn_compare with a constant. */
kn_value kn_is(kn_ir *ir, kn_value a, LLVMIntPredicate predicate, uint64_t bits);
/* Whether any lane is true, as a scalar. */
kn_value kn_any(kn_ir *ir, kn_value condition);

/* Floats */

kn_value kn_div(kn_ir *ir, kn_value a, kn_value b);
kn_value kn_abs(kn_ir *ir, kn_value a);
kn_value kn_sqrt(kn_ir *ir, kn_value a);
kn_value kn_trunc(kn_ir *ir, kn_value a);
kn_value kn_copysign(kn_ir *ir, kn_value magnitude, kn_value sign);
kn_value kn_plus(kn_ir *ir, kn_value a, double number);
kn_value kn_times(kn_ir *ir, kn_value a, double number);
/* a * b + c, rounded once if the target has a fused multiply-add. The user's own multiplications and
 * additions must not use it, since they must round as NumPy's do. */
kn_value kn_mul_add(kn_ir *ir, kn_value a, kn_value b, kn_value c);
kn_value kn_real_compare(kn_ir *ir, kn_value a, LLVMRealPredicate predicate, kn_value b);
/* kn_real_compare with a constant. */
kn_value kn_real_is(kn_ir *ir, kn_value a, LLVMRealPredicate predicate, double number);
/* These clamp a value from above and from below. A NaN stays a NaN. */
kn_value kn_at_most(kn_ir *ir, kn_value a, double bound);
kn_value kn_at_least(kn_ir *ir, kn_value a, double bound);
/* Converts a float to float32 or float64. */
kn_value kn_to_precision(kn_ir *ir, kn_value a, kerna_dtype dtype);
/* These reinterpret a float as an integer of the same width, and an integer as a float. */
kn_value kn_bits(kn_ir *ir, kn_value a);
kn_value kn_from_bits(kn_ir *ir, kn_value bits);

/* Intrinsics, named without "llvm.". `overload` is the type that selects an overloaded one, or NULL. */

kn_value kn_intrinsic(kn_ir *ir, const char *name, LLVMTypeRef overload, kn_value *arguments, int count);
/* For one that several types select. */
kn_value kn_overloaded_intrinsic(kn_ir *ir, const char *name, LLVMTypeRef *overloads, size_t overload_count,
                                 kn_value *arguments, int count);
kn_value kn_unary(kn_ir *ir, const char *name, kn_value a);
kn_value kn_binary(kn_ir *ir, const char *name, kn_value a, kn_value b);

/* AVX-512's instructions, for any number of lanes */

/* As C's logb. */
kn_value kn_avx512_exponent(kn_ir *ir, kn_value x);
/* As KN_OP_SIGNIFICAND. */
kn_value kn_avx512_significand(kn_ir *ir, kn_value x);
/* x scaled by a power of two into [0.75, 1.5). It is 1 for 0 and infinity, and NaN for a negative x. */
kn_value kn_avx512_significand_near_one(kn_ir *ir, kn_value x);
/* x * 2 ** n, for a whole n. */
kn_value kn_avx512_scale(kn_ir *ir, kn_value x, kn_value n);

/* Lanes */

kn_value kn_lane(kn_ir *ir, kn_value value, int lane);
kn_value kn_with_lane(kn_ir *ir, kn_value value, int lane, kn_value scalar);
/* If a vector is known to repeat one scalar, that scalar. Otherwise the value itself. A scalar condition may
 * stand for one that is the same in every lane. */
kn_value kn_shared_lane(kn_value value);
/* `value` if it has these lanes, and else a scalar that is repeated. */
kn_value kn_repeat(kn_ir *ir, kn_value value, int lanes);
/* As KN_NODE_SHUFFLE. `b` may be NULL. */
kn_value kn_shuffle(kn_ir *ir, kn_value a, kn_value b, const uint8_t *table, int lanes);
/* `lanes` lanes from `first` on, wrapping around at the end. */
kn_value kn_subvector(kn_ir *ir, kn_value value, int first, int lanes);

typedef kn_value (*kn_register_emitter)(kn_ir *ir, kn_value a, kn_value b, const void *detail);
/* Applies `emit`, which takes operands of exactly one register, to operands of any width. It pads narrow
 * ones and splits wide ones. `b` may be NULL, and `detail` is passed on to `emit`. */
kn_value kn_by_register(kn_ir *ir, kn_register_emitter emit, kn_value a, kn_value b, const void *detail);

/* Control flow and memory */

/* A new block, placed after the current one. */
LLVMBasicBlockRef kn_new_basic_block(kn_ir *ir, const char *name);
LLVMBasicBlockRef kn_current_basic_block(kn_ir *ir);
/* Makes the builder append to this basic block. */
void kn_enter(kn_ir *ir, LLVMBasicBlockRef block);
/* Makes it add to the block that defines a value, so that work on that alone stays out of later loops.
 * Returns the block to go back to. */
LLVMBasicBlockRef kn_enter_definition(kn_ir *ir, kn_value value);
kn_value kn_phi(kn_ir *ir, kn_value first, LLVMBasicBlockRef from, const char *name);
void kn_phi_add(kn_value phi, kn_value value, LLVMBasicBlockRef from);
/* Goes to `usual` if the scalar `condition` is true, as it nearly always is. */
void kn_branch_usually(kn_ir *ir, kn_value condition, LLVMBasicBlockRef usual, LLVMBasicBlockRef rare);

/* A detour handles rare lanes, such as huge angles in a sine. The code that is emitted between
 * kn_detour_begin and kn_detour_end runs only if some lane of `condition` is true, and LLVM is told that
 * this is unlikely. It then runs on all lanes. The result is `rare` where the condition is true, and
 * `usual` elsewhere. */
typedef struct kn_detour {
    kn_value condition;
    LLVMBasicBlockRef from, join;
} kn_detour;

kn_detour kn_detour_begin(kn_ir *ir, kn_value condition);
kn_value kn_detour_end(kn_ir *ir, kn_detour detour, kn_value rare, kn_value usual);

typedef kn_value kn_binary_emitter(kn_ir *ir, kn_value a, kn_value b);
/* Gives emit(a, b) in the lanes where the condition is true, and `otherwise` in the rest. As in a detour, the
 * code is skipped if no lane needs it, but here neither path is marked as unlikely. */
kn_value kn_where_needed(kn_ir *ir, kn_value condition, kn_binary_emitter *emit, kn_value a, kn_value b,
                         kn_value otherwise);

typedef struct kn_case {
    double value;
    kn_binary_emitter *emit;
} kn_case;

/* For a float `b` whose lanes are all the same. Gives emit(a, b) for the case that has b's value, or else
 * otherwise(a, b). The case is looked up where b is defined, so a loop only jumps to it. */
kn_value kn_switch_on_second(kn_ir *ir, const kn_case *cases, size_t count, kn_binary_emitter *otherwise,
                             kn_value a, kn_value b);

/* Stack memory that lasts for the whole kernel. */
kn_value kn_local(kn_ir *ir, LLVMTypeRef type, const char *name);
kn_value kn_offset(kn_ir *ir, kn_value pointer, kn_value bytes);
/* table[index], in an array of 8-byte entries that does not change while the kernel runs. */
kn_value kn_table_entry(kn_ir *ir, LLVMTypeRef type, kn_value table, int64_t index, const char *name);
/* Attaches LLVM metadata to an instruction. */
void kn_annotate(kn_ir *ir, kn_value instruction, const char *kind, LLVMMetadataRef *items, size_t count);
