#include "summary.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SHOWN = 216, /* values; a larger array shows the ends of each axis, up to this many */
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

static double from_float16(uint16_t bits) {
    int exponent = bits >> 10 & 0x1F, fraction = bits & 0x3FF;
    double magnitude = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 0x400, exponent - 25);
    if (exponent == 0x1F) magnitude = fraction ? NAN : INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
}

static void print_element(kerna_dtype dtype, const char *data) {
    union {
        uint64_t bits;
        float single;
        double real;
    } element = {0};
    size_t size = kerna_dtype_size(dtype);
    memcpy(&element, data, size);
    uint64_t sign = (uint64_t)1 << (8 * size - 1);
    switch (dtype) {
    case KERNA_BOOL: fputs(element.bits ? "True" : "False", stdout); break;
    case KERNA_INT8:
    case KERNA_INT16:
    case KERNA_INT32:
    case KERNA_INT64: printf("%" PRId64, (int64_t)((element.bits ^ sign) - sign)); break;
    case KERNA_FLOAT16: print_real(from_float16((uint16_t)element.bits), 11); break;
    case KERNA_BFLOAT16:
        element.bits <<= 16;
        print_real(element.single, 8);
        break;
    case KERNA_FLOAT32: print_real(element.single, FLT_MANT_DIG); break;
    case KERNA_FLOAT64: print_real(element.real, DBL_MANT_DIG); break;
    default: printf("%" PRIu64, element.bits);
    }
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

void print_heading(const char *name, const array *array) {
    printf("%s: %s[", name, kerna_dtype_name(array->dtype));
    for (int axis = 0; axis < array->rank; axis++) printf("%s%" PRId64, axis ? "," : "", array->shape[axis]);
    puts("]");
}

void print_summary(const char *name, const array *array) {
    print_heading(name, array);
    int64_t count = array_bytes(array) / (int64_t)kerna_dtype_size(array->dtype);
    int room = MOST_SHOWN;
    if (count == 0)
        fputs("[]", stdout);
    else
        print_from(array, 0, array->data, count > MOST_SHOWN, &room);
    putchar('\n');
}
