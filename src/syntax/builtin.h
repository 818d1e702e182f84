/* The language's functions. Each is a row in the table of its family. A row that only syntax reaches has a
 * name that no program can call, such as "[]". */
#pragma once

#include "syntax/node.h"

enum { KN_MAX_NAMES = 3, KN_MAX_PARAMETERS = 6 };

typedef struct kn_lowerer kn_lowerer;
typedef struct kn_object kn_object;

/* Gets one term for each parameter. */
typedef kn_object kn_lower_function(kn_lowerer *lowerer, const kn_object *args);

struct kn_builtin {
    const char *names[KN_MAX_NAMES];
    const char *parameters[KN_MAX_PARAMETERS];
    int required;
    kn_lower_function *lower;
    /* What sets a row apart from others with the same `lower`. */
    int variant, rule;
    kn_lower_function *expand;
};

/* Each ends with an empty row. */
extern const kn_builtin kn_elementwise_builtins[], kn_conversion_builtins[], kn_reduction_builtins[],
    kn_statistics_builtins[], kn_product_builtins[], kn_view_builtins[], kn_sequence_builtins[],
    kn_index_builtins[], kn_join_builtins[];

/* Raises if there is none of that name. */
const kn_builtin *kn_builtin_find(const char *name, kn_place place);
/* The position of a parameter, or -1. */
int kn_builtin_parameter(const kn_builtin *builtin, const char *name);
/* Puts each argument at its parameter's position in `bound`, and returns how many positions that takes. */
size_t kn_builtin_bind(const kn_builtin *builtin, const kn_labelled *arguments, size_t count, kn_place place,
                       kn_labelled *bound);
/* Raises if the name is that of NumPy code that Kerna refuses. */
void kn_check_refusal(const char *name, kn_place place);

/* The dtype that a name such as "float32" or "int" stands for, or KERNA_DTYPE_NONE. */
kerna_dtype kn_dtype_named(const char *name);
