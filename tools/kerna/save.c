#include "save.h"

#include "fail.h"
#include "formats.h"
#include "gzip.h"
#include "matrix_market.h"
#include "npy.h"
#include "output_files.h"
#include "scan.h"
#include "scipy_npz.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_matrix_market(const array *output, const char *path) {
    return has_extension(path, ".mtx") || has_extension(path, ".mtx.gz") ||
           (array_is_sparse(output) && strcmp(path, "-") == 0);
}

static void prepare_one(array *output, const char *name, const char *path) {
    if (is_matrix_market(output, path)) {
        if (output->rank > 2)
            fail("output '%s' has %d axes, but a Matrix Market file holds at most 2", name, output->rank);
    } else if (array_is_sparse(output)) {
        if (has_extension(path, ".npy"))
            fail(
                "output '%s' is sparse, which .npy cannot hold; save it as .npz or .mtx, or use toarray(...)",
                name);
        if (output->dtype == KERNA_FLOAT16 || output->dtype == KERNA_BFLOAT16)
            fail("output '%s' is sparse %s, which SciPy cannot hold; convert it with float32(...)", name,
                 kerna_dtype_name(output->dtype));
    } else {
        if (output->dtype == KERNA_BFLOAT16)
            fail("output '%s' is bfloat16, which .npy cannot hold; convert it with float32(...)", name);
        /* The format knows only C and Fortran order, so for any other the kernel writes C order. */
        if (!array_is_dense(output, true)) array_make_dense(output, false);
    }
}

static int by_path_and_position(const void *left, const void *right) {
    const saved *a = left, *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : (a->array > b->array) - (a->array < b->array);
}

/* How many outputs, from the first on, go to its file. */
static size_t sharing(const saved *outputs, size_t count) {
    size_t same = 1;
    while (same < count && strcmp(outputs[same].path, outputs->path) == 0) same++;
    return same;
}

void save_prepare(saved *outputs, size_t count) {
    qsort(outputs, count, sizeof *outputs, by_path_and_position);
    for (size_t first = 0, same = 0; first < count; first += same) {
        same = sharing(outputs + first, count - first);
        for (const saved *output = outputs + first; output < outputs + first + same; output++) {
            if (same > 1 && has_extension(output->path, ".npz") && array_is_sparse(output->array))
                fail("output '%s' is sparse, and needs an archive to itself: add -o %s=FILE", output->name,
                     output->name);
            prepare_one(output->array, output->name, output->path);
        }
    }
}

static bool write_archive(FILE *file, const saved *outputs, size_t count) {
    npz_member *members = allocate(count, sizeof *members);
    for (size_t i = 0; i < count; i++) members[i] = (npz_member){outputs[i].name, .array = *outputs[i].array};
    bool written = npz_write(file, members, count);
    free(members);
    return written;
}

/* Nobody expects a format of a name such as /dev/stdout or /dev/fd/63. */
static bool names_a_stream(const char *path) {
    struct stat status;
    return strcmp(path, "-") == 0 ||
           (!strchr(basename(path), '.') && lstat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

static void warn_of_extension(const saved *output) {
    if (is_file_name(output->path) || names_a_stream(output->path)) return;
    warn_user("%s is written in %s; the extensions that Kerna knows are " KNOWN_EXTENSIONS, output->path,
              array_is_sparse(output->array) ? "SciPy's sparse NPZ format" : "NumPy's NPY format");
}

/* Writes the first output, or all that share its archive. Returns how many. */
static size_t save_file(const saved *outputs, size_t count) {
    const char *path = outputs->path;
    bool is_archive = has_extension(path, ".npz") && !array_is_sparse(outputs->array);
    __typeof__(npy_write) *write = array_is_sparse(outputs->array) ? scipy_npz_write : npy_write;
    if (is_matrix_market(outputs->array, path)) write = matrix_market_write;
    size_t taken = is_archive ? sharing(outputs, count) : 1;
    FILE *file = output_files_open(path);
    if (has_extension(path, ".mtx.gz")) file = gzip_writer(file, path);
    if (!(is_archive ? write_archive(file, outputs, taken) : write(file, outputs->array)) ||
        fclose(file) != 0)
        fail("cannot write %s: %m", path);
    warn_of_extension(outputs);
    return taken;
}

void save(const saved *outputs, size_t count) {
    for (size_t done = 0; done < count;) done += save_file(outputs + done, count - done);
}
