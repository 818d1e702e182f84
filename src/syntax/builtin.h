/* The language's functions, as the parser sees them: names and parameters. Each is a row in a table. This
 * folder declares the rows and searches them, and src/numpy fills them in with what each function means. A
 * row that only syntax reaches has a name that no program can call, such as "[]". */
#pragma once

#include "syntax/node.h"

enum { KN_MAX_NAMES = 3, KN_MAX_PARAMETERS = 8 };

typedef struct kn_lowerer kn_lowerer;
typedef struct kn_object kn_object;

/* Gets one object for each parameter, which is None for one that is left out. */
typedef kn_object kn_lower_function(kn_lowerer *lowerer, const kn_object *args);

struct kn_builtin {
    const char *names[KN_MAX_NAMES]; /* messages use the first */
    const char *parameters[KN_MAX_PARAMETERS];
    int required; /* how many of the parameters */
    kn_lower_function *lower;
    /* What sets a row apart from others with the same `lower`. Each family says what it keeps here. */
    int variant, rule;
    kn_lower_function *expand; /* for an elementwise function that is made of several primitives */
    bool has_outer;            /* it is a ufunc of two operands, so it has the method `outer` */
    bool is_variadic; /* it takes any number of positional arguments, and its parameters only by keyword */
};

/* In a call of a variadic builtin, the positional arguments follow the places of the parameters. */
enum { KN_FIRST_VARIADIC = KN_MAX_PARAMETERS };

static inline size_t kn_variadic_count(const kn_expr *call) {
    return KN_MAX(kn_expr_argument_count(call), (size_t)KN_FIRST_VARIADIC) - KN_FIRST_VARIADIC;
}

/* The tables. Each ends with an empty row, and the list with NULL. */
extern const kn_builtin *const kn_builtin_families[];

bool kn_builtin_exists(const char *name);
/* Raises if there is none of that name. */
const kn_builtin *kn_builtin_find(const char *name, kn_place place);
/* The ufunc of that name if it has the method `outer`, or else NULL. */
const kn_builtin *kn_builtin_with_outer(const char *name);
/* The builtin that is the method `at` of the ufunc of that name, or NULL. It is called "add.at", say. */
const kn_builtin *kn_builtin_at(const char *name);
/* The position of a parameter, or -1. */
int kn_builtin_parameter(const kn_builtin *builtin, const char *name);
/* Puts each argument at its parameter's position in `bound`, and returns how many positions that takes.
 * `bound` is zeroed, and has room for KN_MAX_PARAMETERS, and for `count` more if the builtin is variadic. */
size_t kn_builtin_bind(const kn_builtin *builtin, const kn_labelled *arguments, size_t count, kn_place place,
                       kn_labelled *bound);
/* Raises if the name is that of NumPy code that Kerna refuses. */
void kn_check_refusal(const char *name, kn_place place);

/* The dtype that a name such as "float32" or "int" stands for, or KERNA_DTYPE_NONE. */
kerna_dtype kn_dtype_named(const char *name);
