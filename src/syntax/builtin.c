#include "syntax/builtin.h"

#include <stdio.h>

static const struct {
    const char *reason;
    const char *names[10];
} refusals[] = {
    {"write x[index] = values", {"put", "put_along_axis", "putmask", "place"}},
    {"Kerna has no sorting",
     {"sort", "argsort", "lexsort", "partition", "argpartition", "median", "percentile", "quantile",
      "unique"}},
    {"the shape of its result would depend on values", {"nonzero", "flatnonzero", "argwhere"}},
    {"Kerna has no complex numbers", {"complex", "complex64", "complex128", "angle"}},
};

/* Other spellings of parameters, from NumPy's older releases and the Array API. */
static const char *const keyword_aliases[][2] = {
    {"a", "x"},
    {"array", "x"},
    {"m", "x"},
    {"correction", "ddof"},
    {"ndigits", "decimals"},
    {"a_min", "min"},
    {"a_max", "max"},
    {"newshape", "shape"},
};

static int position_in(const char *const *names, int capacity, const char *name) {
    for (int i = 0; i < capacity && names[i]; i++)
        if (names[i][0] == name[0] && strcmp(names[i], name) == 0) return i;
    return -1;
}

void kn_check_refusal(const char *name, kn_place place) {
    for (size_t i = 0; i < KN_COUNT(refusals); i++)
        if (position_in(refusals[i].names, KN_COUNT(refusals[i].names), name) >= 0)
            kn_raise_at(place, KERNA_ERROR_UNSUPPORTED, "%s is not supported: %s", name, refusals[i].reason);
}

static const kn_builtin *search(const char *name) {
    for (const kn_builtin *const *family = kn_builtin_families; *family; family++)
        for (const kn_builtin *builtin = *family; builtin->lower; builtin++)
            if (position_in(builtin->names, KN_MAX_NAMES, name) >= 0) return builtin;
    return NULL;
}

bool kn_builtin_exists(const char *name) {
    return search(name) != NULL;
}

const kn_builtin *kn_builtin_with_outer(const char *name) {
    const kn_builtin *builtin = search(name);
    return builtin && builtin->has_outer ? builtin : NULL;
}

const kn_builtin *kn_builtin_at(const char *name) {
    char method[sizeof "subtract.at"];
    return snprintf(method, sizeof method, "%s.at", name) < (int)sizeof method ? search(method) : NULL;
}

const kn_builtin *kn_builtin_find(const char *name, kn_place place) {
    const kn_builtin *builtin = search(name);
    if (builtin) return builtin;
    kn_check_refusal(name, place);
    kn_raise_at(place, KERNA_ERROR_SYNTAX, "unknown function '%s'", name);
}

int kn_builtin_parameter(const kn_builtin *builtin, const char *name) {
    return position_in(builtin->parameters, KN_MAX_PARAMETERS, name);
}

static _Noreturn void refuse_out(const kn_builtin *builtin, kn_place place) {
    kn_raise_at(place, KERNA_ERROR_UNSUPPORTED,
                "the out argument of %s is not supported: pass outputs when you call the program",
                builtin->names[0]);
}

static int keyword_position(const kn_builtin *builtin, const char *keyword, kn_place place) {
    int position = kn_builtin_parameter(builtin, keyword);
    for (size_t i = 0; position < 0 && i < KN_COUNT(keyword_aliases); i++)
        if (strcmp(keyword, keyword_aliases[i][0]) == 0)
            position = kn_builtin_parameter(builtin, keyword_aliases[i][1]);
    if (position >= 0) return position;
    if (strcmp(keyword, "out") == 0) refuse_out(builtin, place);
    kn_raise_at(place, KERNA_ERROR_TYPE, "%s takes no argument called '%s'", builtin->names[0], keyword);
}

size_t kn_builtin_bind(const kn_builtin *builtin, const kn_labelled *arguments, size_t count, kn_place place,
                       kn_labelled *bound) {
    const char *name = builtin->names[0];
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        const char *keyword = arguments[i].label;
        if (!keyword && i > 0 && arguments[i - 1].label)
            kn_raise_at(place, KERNA_ERROR_SYNTAX, "a positional argument of %s follows a keyword argument",
                        name);
        if (!keyword && builtin->is_variadic) {
            used = KN_FIRST_VARIADIC + i + 1;
            bound[used - 1].node = arguments[i].node;
            continue;
        }
        if (!keyword && (i == KN_MAX_PARAMETERS || !builtin->parameters[i]))
            kn_raise_at(place, KERNA_ERROR_TYPE, "%s takes at most %zu argument%s, not %zu", name, i,
                        i == 1 ? "" : "s", count);
        size_t at = keyword ? (size_t)keyword_position(builtin, keyword, place) : i;
        if (bound[at].node)
            kn_raise_at(place, KERNA_ERROR_TYPE, "%s is given '%s' twice", name, builtin->parameters[at]);
        if (strcmp(builtin->parameters[at], "out") == 0 && arguments[i].node->kind != KN_EXPR_NONE)
            refuse_out(builtin, place);
        bound[at].node = arguments[i].node;
        used = KN_MAX(used, at + 1);
    }
    for (int i = 0; i < builtin->required; i++)
        if (!bound[i].node)
            kn_raise_at(place, KERNA_ERROR_TYPE, "%s lacks its argument '%s'", name, builtin->parameters[i]);
    return used;
}

kerna_dtype kn_dtype_named(const char *name) {
    if (strcmp(name, "float") == 0) return KERNA_FLOAT64;
    if (strcmp(name, "int") == 0) return KERNA_INT64;
    if (strcmp(name, "bool_") == 0) return KERNA_BOOL;
    return kerna_dtype_from_name(name);
}
