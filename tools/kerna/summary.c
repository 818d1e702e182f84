#include "summary.h"

#include "element.h"
#include "sparse.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_SHOWN = 216, /* values; a larger array shows the ends of each axis, up to this many */
    MOST_ENTRIES_SHOWN = 40,
    EDGE = 3,
};

/* The fewest digits that tell the value from its neighbours of `precision` bits. */
static void print_real(double value, int precision) {
    if (!isfinite(value)) {
        printf("%g", isnan(value) ? NAN : value);
        return;
    }
    for (int digits = 1; digits <= DBL_DECIMAL_DIG; digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", digits, value);
        int exponent = 0;
        double shown = strtod(text, NULL), fraction = frexp(shown, &exponent);
        if (ldexp(rint(ldexp(fraction, precision)), exponent - precision) != value) continue;
        /* More room keeps a round number such as 100 from taking an exponent. */
        printf("%.*g", digits > DBL_DIG ? digits : DBL_DIG, shown);
        return;
    }
}

static void print_element(kerna_dtype dtype, const char *data) {
    static const int precisions[] = {[KERNA_FLOAT16] = 11,
                                     [KERNA_BFLOAT16] = 8,
                                     [KERNA_FLOAT32] = FLT_MANT_DIG,
                                     [KERNA_FLOAT64] = DBL_MANT_DIG};
    if (dtype_is_float(dtype))
        print_real(element_real(dtype, data), precisions[dtype]);
    else if (dtype == KERNA_BOOL)
        fputs(*data ? "True" : "False", stdout);
    else if (dtype == KERNA_UINT64)
        printf("%" PRIu64, element_bits(dtype, data));
    else
        printf("%" PRId64, element_integer(dtype, data));
}

static void print_separator(const array *array, int axis) {
    if (axis == array->rank - 1)
        fputs(", ", stdout);
    else
        printf(",\n%*s", axis + 1, "");
}

static void print_from(const array *array, int axis, const char *data, bool edges_only, int *room) {
    if (axis == array->rank) {
        print_element(array->dtype, data);
        --*room;
        return;
    }
    int64_t length = array->shape[axis];
    putchar('[');
    for (int64_t i = 0; i < length; i++) {
        if (i > 0) print_separator(array, axis);
        if (*room == 0 || (edges_only && i == EDGE && length > 2 * EDGE)) {
            fputs("...", stdout);
            i = *room == 0 ? length : length - EDGE - 1;
        } else {
            print_from(array, axis + 1, data + i * array->strides[axis], edges_only, room);
        }
    }
    putchar(']');
}

static void print_entries(const array *array) {
    int64_t count = array->pattern.count;
    for (sparse_cursor at = {0}; sparse_next(array, &at);) {
        if (count > MOST_ENTRIES_SHOWN && at.visited > EDGE && at.visited <= count - EDGE) {
            if (at.visited == EDGE + 1) puts("...");
            continue;
        }
        printf("(%" PRId64 ", %" PRId64 ") ", at.row, at.column);
        print_element(array->dtype, at.value);
        putchar('\n');
    }
}

void print_heading(const char *name, const array *array) {
    static const char *const prefixes[] = {"", [KERNA_CSR] = "csr:", [KERNA_CSC] = "csc:"};
    printf("%s: %s%s[", name, prefixes[array->pattern.format], kerna_dtype_name(array->dtype));
    for (int axis = 0; axis < array->rank; axis++) printf("%s%" PRId64, axis ? "," : "", array->shape[axis]);
    if (array_is_sparse(array))
        printf("], %" PRId64 " stored\n", array->pattern.count);
    else
        puts("]");
}

void print_summary(const char *name, const array *array) {
    print_heading(name, array);
    if (array_is_sparse(array)) {
        print_entries(array);
        return;
    }
    int64_t count = array_bytes(array) / (int64_t)kerna_dtype_size(array->dtype);
    int room = MOST_SHOWN;
    if (count == 0)
        fputs("[]", stdout);
    else
        print_from(array, 0, array->data, count > MOST_SHOWN, &room);
    putchar('\n');
}
