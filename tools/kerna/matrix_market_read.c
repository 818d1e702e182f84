#include "formats.h"
#include "lines.h"
#include "matrix_market.h"
#include "number.h"
#include "scan.h"
#include "triplets.h"

#include <inttypes.h>
#include <string.h>

enum { COORDINATE, ARRAY };
enum { REAL, DOUBLE, PATTERN, INTEGER, UNSIGNED_INTEGER };
enum { GENERAL, SYMMETRIC, HERMITIAN, SKEW_SYMMETRIC };

typedef struct reader {
    lines lines;
    int format, field, symmetry;
    int64_t rows, columns;
    int64_t promised, taken; /* entries */
} reader;

/* The position of a word of the banner among its choices, which end in NULL. */
static int choose(const lines *lines, int word, const char *const *choices, const char *expected) {
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(lines->words[word], choices[i]) == 0) return i;
    lines_fail(lines, "expected %s in the banner, not '%s'", expected, lines->words[word]);
}

static void read_banner(reader *r) {
    lines *lines = &r->lines;
    const char *start = lines_next(lines) ? lines->words[0] : "";
    scan_token(&start, "\uFEFF");
    if (strcasecmp(start + strspn(start, "%"), "MatrixMarket") != 0) refuse_format(lines->path);
    lines->is_recognized = true;
    if (lines->word_count != 5)
        lines_fail(lines, "expected a banner such as '%%%%MatrixMarket matrix coordinate real general'");
    choose(lines, 1, (const char *[]){"matrix", NULL}, "matrix");
    r->format = choose(lines, 2, (const char *[]){"coordinate", "array", NULL}, "coordinate or array");
    r->field =
        choose(lines, 3, (const char *[]){"real", "double", "pattern", "integer", "unsigned-integer", NULL},
               "real, integer or pattern");
    r->symmetry =
        choose(lines, 4, (const char *[]){"general", "symmetric", "hermitian", "skew-symmetric", NULL},
               "general, symmetric or skew-symmetric");
    if (r->field == PATTERN && r->format == ARRAY)
        lines_fail(lines, "an array needs values, so it cannot be a pattern");
    if (r->field == UNSIGNED_INTEGER && r->symmetry == SKEW_SYMMETRIC)
        lines_fail(lines, "unsigned integers cannot be skew-symmetric");
    lines->has_comments = true;
}

static void expect_words(const lines *lines, int count, const char *expected) {
    if (lines->word_count != count)
        lines_fail(lines, "expected %s, but it has %d value%s", expected, lines->word_count,
                   lines->word_count == 1 ? "" : "s");
}

static whole_number parse_whole(const lines *lines, int word, const char *what) {
    whole_number number;
    if (!number_parse_whole(lines->words[word], &number))
        lines_fail(lines, "%s must be a whole number, not '%s'", what, lines->words[word]);
    return number;
}

static int64_t parse_integer(const lines *lines, int word, const char *what, int64_t least, int64_t most) {
    whole_number value = parse_whole(lines, word, what);
    if (value < least || value > most)
        lines_fail(lines, "%s is %s, outside %" PRId64 " to %" PRId64, what, lines->words[word], least, most);
    return (int64_t)value;
}

static void read_sizes(reader *r) {
    lines *lines = &r->lines;
    if (!lines_next(lines)) fail("%s: truncated: it ends before its line of sizes", lines->path);
    if (r->format == COORDINATE)
        expect_words(lines, 3, "the numbers of rows, columns and entries");
    else
        expect_words(lines, 2, "the numbers of rows and columns");
    r->rows = parse_integer(lines, 0, "the number of rows", 0, INT64_MAX);
    r->columns = parse_integer(lines, 1, "the number of columns", 0, INT64_MAX);
    if (r->format == COORDINATE) r->promised = parse_integer(lines, 2, "the number of entries", 0, INT64_MAX);
    if (r->symmetry != GENERAL && r->rows != r->columns)
        lines_fail(lines, "a matrix with symmetry is square, not %" PRId64 " by %" PRId64, r->rows,
                   r->columns);
}

static uint64_t bits_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The line's last word. */
static uint64_t parse_value(const reader *r) {
    const lines *lines = &r->lines;
    int word = lines->word_count - 1;
    char *text = lines->words[word];
    if (r->field == PATTERN) return bits_of(1);
    if (r->field == INTEGER) return (uint64_t)parse_integer(lines, word, "the value", INT64_MIN, INT64_MAX);
    if (r->field == UNSIGNED_INTEGER) {
        whole_number value = parse_whole(lines, word, "the value");
        if (value < 0 || value > UINT64_MAX)
            lines_fail(lines, "'%s' is not an unsigned integer of 64 bits", text);
        return (uint64_t)value;
    }
    double value = 0;
    if (!number_parse_real(text, &value)) lines_fail(lines, "'%s' is not a number such as -1.5e3", text);
    return bits_of(value);
}

static uint64_t mirror_of(const reader *r, uint64_t bits) {
    if (r->symmetry != SKEW_SYMMETRIC) return bits;
    return r->field == INTEGER ? -bits : bits ^ bits_of(-0.0);
}

/* Moves to the next entry's line, and holds the file to its promise. */
static bool next_entry(reader *r) {
    bool found = lines_next(&r->lines);
    if (found && r->taken == r->promised)
        lines_fail(&r->lines, "there are more entries than the %" PRId64 " that its sizes call for",
                   r->promised);
    if (!found && r->taken < r->promised)
        fail("%s: truncated: its sizes call for %" PRId64 " entries, and it has %" PRId64, r->lines.path,
             r->promised, r->taken);
    r->taken += found;
    return found;
}

static void read_coordinates(reader *r, kerna_context *context, array *array) {
    const lines *lines = &r->lines;
    triplets list = {0};
    bool has_upper = false, has_lower = false;
    while (next_entry(r)) {
        if (r->field == PATTERN)
            expect_words(lines, 2, "a row and a column");
        else
            expect_words(lines, 3, "a row, a column and a value");
        int64_t row = parse_integer(lines, 0, "the row", 1, r->rows) - 1;
        int64_t column = parse_integer(lines, 1, "the column", 1, r->columns) - 1;
        uint64_t bits = parse_value(r);
        triplets_add(&list, (triplet){row, column, bits});
        if (r->symmetry == SKEW_SYMMETRIC && row == column && bits << 1)
            lines_fail(lines, "a skew-symmetric matrix has only zeros on its diagonal");
        if (r->symmetry == GENERAL || row == column) continue;
        triplets_add(&list, (triplet){column, row, mirror_of(r, bits)});
        *(row < column ? &has_upper : &has_lower) = true;
    }
    if (triplets_to_csr(&list, context, lines->path, array) && has_upper && has_lower)
        fail(
            "%s: with symmetry, it lists both triangles, so entries would count twice; keep one triangle, or "
            "write 'general' in the banner",
            lines->path);
}

/* This touches the whole matrix, so it waits until the file has proved to hold all of its triangle. */
static void mirror_lower_triangle(const reader *r, uint64_t *values) {
    for (int64_t column = 0; column < r->rows; column++) {
        if (r->symmetry == SKEW_SYMMETRIC) values[column * r->rows + column] = 0;
        for (int64_t row = column + 1; row < r->rows; row++)
            values[row * r->rows + column] = mirror_of(r, values[column * r->rows + row]);
    }
}

/* Values go down each column: with symmetry from the diagonal on, or from below it if skew. */
static void read_array(reader *r, kerna_context *context, array *array) {
    const char *problem = array_make_dense(array, true);
    if (problem) lines_fail(&r->lines, "the shape %s", problem);
    int64_t skipped = r->symmetry == SKEW_SYMMETRIC, row = skipped, column = 0;
    r->promised = r->rows * r->columns;
    if (r->symmetry != GENERAL) r->promised = (r->promised + (skipped ? -r->rows : r->rows)) / 2;
    array_allocate(array, context, r->lines.path);
    uint64_t *values = (uint64_t *)array->data;
    while (next_entry(r)) {
        expect_words(&r->lines, 1, "one value");
        values[column * r->rows + row] = parse_value(r);
        if (++row < r->rows) continue;
        column++;
        row = r->symmetry == GENERAL ? 0 : column + skipped;
    }
    if (r->symmetry != GENERAL) mirror_lower_triangle(r, values);
}

void matrix_market_read(FILE *file, const char *path, kerna_context *context, array *array) {
    reader r = {{file, path}};
    read_banner(&r);
    read_sizes(&r);
    kerna_dtype whole = r.field == INTEGER ? KERNA_INT64 : KERNA_UINT64;
    *array = (struct array){r.field < INTEGER ? KERNA_FLOAT64 : whole, 2, {r.rows, r.columns}};
    (r.format == COORDINATE ? read_coordinates : read_array)(&r, context, array);
}
