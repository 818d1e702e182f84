#include "save.h"

#include "fail.h"
#include "matrix_market.h"
#include "npy.h"
#include "output_files.h"
#include "scan.h"
#include "scipy_npz.h"

#include <string.h>

static bool is_matrix_market(const array *output, const char *path) {
    return has_extension(path, ".mtx") || (array_is_sparse(output) && strcmp(path, "-") == 0);
}

void save_prepare(array *output, const char *name, const char *path) {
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
        if (has_extension(path, ".npz"))
            fail("output '%s' is dense, and Kerna writes archives for sparse matrices only; save it as .npy",
                 name);
        if (output->dtype == KERNA_BFLOAT16)
            fail("output '%s' is bfloat16, which .npy cannot hold; convert it with float32(...)", name);
        /* The format knows only C and Fortran order, so for any other the kernel writes C order. */
        if (!array_is_dense(output, true)) array_make_dense(output, false);
    }
}

void save(const array *output, const char *path) {
    __typeof__(npy_write) *write = array_is_sparse(output) ? scipy_npz_write : npy_write;
    if (is_matrix_market(output, path)) write = matrix_market_write;
    FILE *file = output_files_open(path);
    if (!write(file, output) || fclose(file) != 0) fail("cannot write %s: %m", path);
}
