#include "scipy_npz.h"

#include "element.h"
#include "fail.h"
#include "sparse.h"
#include "triplets.h"

#include <inttypes.h>
#include <string.h>

typedef struct reader {
    npz archive;
    kerna_context *context;
    array *matrix;
    array values;
    triplets list;
} reader;

/* A small archive can unpack to gigabytes, so all layouts are checked before any elements are loaded. */
static array layout_of(const reader *r, const char *name, int rank) {
    array member = npz_read_layout(r->archive, name);
    if (member.rank != rank) fail("%s: '%s' has %d axes, not %d", r->archive.path, name, member.rank, rank);
    return member;
}

static void load(const reader *r, const char *name, array *member) {
    npz_load_elements(r->archive, name, r->context, member);
    array_make_native(member);
}

static array layout_of_integers(const reader *r, const char *name, int rank) {
    array member = layout_of(r, name, rank);
    if (!dtype_is_integer(member.dtype))
        fail("%s: '%s' holds %s, not integers", r->archive.path, name, kerna_dtype_name(member.dtype));
    return member;
}

static int64_t integer_at(const array *vector, int64_t at) {
    return element_integer(vector->dtype, vector->data + at * vector->strides[0]);
}

static void expect_length(const reader *r, const char *name, int64_t length, int64_t expected) {
    if (length != expected)
        fail("%s: '%s' has length %" PRId64 ", not %" PRId64, r->archive.path, name, length, expected);
}

static array layout_of_vector(const reader *r, const char *name, int64_t length) {
    array vector = layout_of_integers(r, name, 1);
    expect_length(r, name, vector.shape[0], length);
    return vector;
}

/* For rows or columns of entries, or rows of blocks. */
static void load_lines(reader *r, int64_t line_count, array *pointers, array *indices) {
    *pointers = layout_of_vector(r, "indptr", line_count + 1);
    *indices = layout_of_vector(r, "indices", r->values.shape[0]);
    load(r, "indptr", pointers);
    load(r, "indices", indices);
    load(r, "data", &r->values);
}

/* Takes over a vector of integers, and returns its memory in the pattern's width. */
static void *as_indices(const reader *r, array *vector) {
    const kerna_pattern *pattern = &r->matrix->pattern;
    if (vector->dtype == pattern->index_dtype) return vector->buffer;
    array wide = {pattern->index_dtype, 1, {vector->shape[0]}};
    array_make_dense(&wide, false);
    array_allocate(&wide, r->context, r->archive.path);
    for (int64_t i = 0; i < wide.shape[0]; i++) pattern_set(pattern, wide.data, i, integer_at(vector, i));
    array_free(vector);
    return wide.buffer;
}

/* The library checks the pointers and the indices. */
static void read_compressed(reader *r, kerna_format format) {
    array *matrix = r->matrix;
    array pointers, indices;
    load_lines(r, matrix->shape[format == KERNA_CSC], &pointers, &indices);
    bool is_narrow = pointers.dtype == KERNA_INT32 && indices.dtype == KERNA_INT32;
    matrix->pattern = (kerna_pattern){format, is_narrow ? KERNA_INT32 : KERNA_INT64, r->values.shape[0]};
    matrix->pattern.pointers = as_indices(r, &pointers);
    matrix->pattern.indices = as_indices(r, &indices);
    matrix->buffer = matrix->data = r->values.buffer;
    r->values.buffer = NULL;
}

static void read_csr(reader *r) {
    read_compressed(r, KERNA_CSR);
}

static void read_csc(reader *r) {
    read_compressed(r, KERNA_CSC);
}

static void add_entry(reader *r, int64_t row, int64_t column, const char *value) {
    const int64_t *shape = r->matrix->shape;
    if (row < 0 || row >= shape[0] || column < 0 || column >= shape[1])
        fail("%s: row %" PRId64 " has an entry in column %" PRId64 ", outside the shape (%" PRId64
             ", %" PRId64 ")",
             r->archive.path, row, column, shape[0], shape[1]);
    triplets_add(&r->list, (triplet){row, column, element_bits(r->values.dtype, value)});
}

static array row_of(const array *matrix, int row) {
    return (array){matrix->dtype,
                   1,
                   {matrix->shape[1]},
                   {matrix->strides[1]},
                   .data = matrix->data + row * matrix->strides[0]};
}

static void read_coo(reader *r) {
    array both = {0}, rows, columns;
    if (npz_has(r->archive, "coords")) {
        both = layout_of_integers(r, "coords", 2);
        expect_length(r, "coords", both.shape[0], 2);
        expect_length(r, "coords[0]", both.shape[1], r->values.shape[0]);
        load(r, "coords", &both);
        rows = row_of(&both, 0);
        columns = row_of(&both, 1);
    } else {
        rows = layout_of_vector(r, "row", r->values.shape[0]);
        columns = layout_of_vector(r, "col", r->values.shape[0]);
        load(r, "row", &rows);
        load(r, "col", &columns);
    }
    load(r, "data", &r->values);
    for (int64_t i = 0; i < rows.shape[0]; i++)
        add_entry(r, integer_at(&rows, i), integer_at(&columns, i),
                  r->values.data + i * r->values.strides[0]);
    array_free(&both);
    array_free(&rows);
    array_free(&columns);
}

/* A diagonal's values go by column. Its zeros are padding, as SciPy takes them. */
static void read_dia(reader *r) {
    const array *values = &r->values;
    const int64_t *shape = r->matrix->shape;
    array offsets = layout_of_vector(r, "offsets", values->shape[0]);
    load(r, "offsets", &offsets);
    load(r, "data", &r->values);
    for (int64_t diagonal = 0; diagonal < values->shape[0]; diagonal++) {
        for (int64_t column = 0; column < values->shape[1] && column < shape[1]; column++) {
            const char *value = values->data + diagonal * values->strides[0] + column * values->strides[1];
            uint64_t row = (uint64_t)column - (uint64_t)integer_at(&offsets, diagonal);
            if (row < (uint64_t)shape[0] && element_bits(values->dtype, value))
                add_entry(r, (int64_t)row, column, value);
        }
    }
    array_free(&offsets);
}

static void add_block(reader *r, int64_t block, int64_t block_row, int64_t block_column) {
    const array *values = &r->values;
    int64_t height = values->shape[1], width = values->shape[2];
    if (block_column < 0 || block_column >= r->matrix->shape[1] / width)
        fail("%s: block row %" PRId64 " has a block in column %" PRId64 ", but there are %" PRId64
             " columns of blocks",
             r->archive.path, block_row, block_column, r->matrix->shape[1] / width);
    for (int64_t i = 0; i < height; i++) {
        for (int64_t j = 0; j < width; j++)
            add_entry(r, block_row * height + i, block_column * width + j,
                      values->data + block * values->strides[0] + i * values->strides[1] +
                          j * values->strides[2]);
    }
}

static void read_bsr(reader *r) {
    const int64_t *blocks = r->values.shape, *shape = r->matrix->shape;
    if (!blocks[1] || !blocks[2] || shape[0] % blocks[1] || shape[1] % blocks[2])
        fail("%s: blocks of %" PRId64 " by %" PRId64 " do not divide its shape", r->archive.path, blocks[1],
             blocks[2]);
    array pointers, indices;
    load_lines(r, shape[0] / blocks[1], &pointers, &indices);
    for (int64_t row = 0, block = 0; row < shape[0] / blocks[1]; row++) {
        int64_t start = integer_at(&pointers, row), end = integer_at(&pointers, row + 1);
        if (start != block || end < start || end > blocks[0])
            fail("%s: the pointers of block row %" PRId64 " go from %" PRId64 " to %" PRId64 ", with %" PRId64
                 " blocks stored",
                 r->archive.path, row, start, end, blocks[0]);
        for (; block < end; block++) add_block(r, block, row, integer_at(&indices, block));
    }
    array_free(&pointers);
    array_free(&indices);
}

typedef struct format {
    const char *name;
    int rank; /* of the values */
    void (*read)(reader *r);
    const char *index_members[3]; /* which place the values; the unused ones are NULL */
} format;

static const format formats[] = {
    {"csr", 1, read_csr, {"indptr", "indices"}},    {"csc", 1, read_csc, {"indptr", "indices"}},
    {"coo", 1, read_coo, {"row", "col", "coords"}}, {"dia", 2, read_dia, {"offsets"}},
    {"bsr", 3, read_bsr, {"indptr", "indices"}},
};

enum { FORMAT_NAME_SIZE = 16 };

static const format *find_format(const char *name) {
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (strcasecmp(name, formats[i].name) == 0) return &formats[i];
    return NULL;
}

static const format *read_format(npz archive) {
    char name[FORMAT_NAME_SIZE];
    npz_read_text(archive, "format", name, sizeof name);
    const format *format = find_format(name);
    if (!format)
        fail("%s: unknown sparse format '%s'; Kerna reads csr, csc, coo, dia and bsr", archive.path, name);
    return format;
}

static void read_shape(const reader *r) {
    array shape = layout_of_integers(r, "shape", 1);
    if (shape.shape[0] != 2)
        fail("%s: a sparse array of rank %" PRId64 ", but only matrices may be sparse", r->archive.path,
             shape.shape[0]);
    load(r, "shape", &shape);
    r->matrix->rank = 2;
    for (int axis = 0; axis < 2; axis++) {
        int64_t length = r->matrix->shape[axis] = integer_at(&shape, axis);
        if (length < 0 || length == INT64_MAX)
            fail("%s: its shape has a length of %" PRId64, r->archive.path, length);
    }
    array_free(&shape);
}

static bool has_index_member(npz archive, const format *format) {
    for (size_t i = 0; i < sizeof format->index_members / sizeof *format->index_members; i++)
        if (format->index_members[i] && npz_has(archive, format->index_members[i])) return true;
    return false;
}

/* Dense archives use these names too. A matrix that lacks a member is still taken for one, so that the
 * failure names what it lacks, but only if its format's name is SciPy's. */
bool scipy_npz_is_matrix(npz archive) {
    bool has_shape = npz_has(archive, "shape"), has_data = npz_has(archive, "data");
    if (!npz_has(archive, "format") || !(has_shape || has_data)) return false;
    char name[FORMAT_NAME_SIZE];
    bool is_text = npz_read_text(archive, "format", name, sizeof name);
    const format *format = find_format(name);
    if (format) return has_index_member(archive, format);
    return is_text && has_shape && has_data && npz_has(archive, "indptr") && npz_has(archive, "indices");
}

void scipy_npz_read(npz archive, kerna_context *context, array *array) {
    reader r = {archive, context, array};
    const format *format = read_format(r.archive);
    read_shape(&r);
    r.values = layout_of(&r, "data", format->rank);
    array->dtype = r.values.dtype;
    format->read(&r);
    array_free(&r.values);
    if (!array_is_sparse(array)) triplets_to_csr(&r.list, context, archive.path, array);
}

bool scipy_npz_write(FILE *file, const array *array) {
    const npz_member members[] = {
        {"indices", .array = sparse_indices(array)},
        {"indptr", .array = sparse_pointers(array)},
        {"format", array->pattern.format == KERNA_CSR ? "csr" : "csc"},
        {"shape", .array = {KERNA_INT64, 1, {2}, {sizeof(int64_t)}, .data = (char *)array->shape}},
        {"data", .array = sparse_values(array)},
        {"_is_array", .array = {KERNA_BOOL, .data = (char[]){true}}},
    };
    return npz_write(file, members, sizeof members / sizeof *members);
}
