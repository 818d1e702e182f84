#include "element.h"
#include "matrix_market.h"
#include "sparse.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Readers take reals as float64, so that is what a value's digits give back exactly. */
static void write_value(FILE *file, kerna_dtype dtype, const char *data) {
    if (dtype == KERNA_UINT64) {
        fprintf(file, "%" PRIu64 "\n", element_bits(dtype, data));
    } else if (!dtype_is_float(dtype)) {
        fprintf(file, "%" PRId64 "\n", element_integer(dtype, data));
    } else {
        double value = element_real(dtype, data);
        char brief[32];
        snprintf(brief, sizeof brief, "%.*g", DBL_DIG, isnan(value) ? NAN : value);
        if (isnan(value) || strtod(brief, NULL) == value)
            fprintf(file, "%s\n", brief);
        else
            fprintf(file, "%.*g\n", DBL_DECIMAL_DIG, value);
    }
}

static void write_coordinates(FILE *file, const array *array) {
    fprintf(file, "%" PRId64 " %" PRId64 " %" PRId64 "\n", array->shape[0], array->shape[1],
            array->pattern.count);
    for (sparse_cursor at = {0}; sparse_next(array, &at) && !ferror(file);) {
        fprintf(file, "%" PRId64 " %" PRId64 " ", at.row + 1, at.column + 1);
        write_value(file, array->dtype, at.value);
    }
}

static void write_array(FILE *file, const array *array) {
    int64_t rows = array->rank > 0 ? array->shape[0] : 1, columns = array->rank > 1 ? array->shape[1] : 1;
    fprintf(file, "%" PRId64 " %" PRId64 "\n", rows, columns);
    for (int64_t i = 0; i < rows * columns && !ferror(file); i++)
        write_value(file, array->dtype,
                    array->data + i % rows * array->strides[0] + i / rows * array->strides[1]);
}

bool matrix_market_write(FILE *file, const array *array) {
    const char *whole = array->dtype == KERNA_UINT64 ? "unsigned-integer" : "integer";
    fprintf(file, "%%%%MatrixMarket matrix %s %s general\n", array_is_sparse(array) ? "coordinate" : "array",
            dtype_is_float(array->dtype) ? "real" : whole);
    (array_is_sparse(array) ? write_coordinates : write_array)(file, array);
    return !ferror(file);
}
