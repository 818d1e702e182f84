#include "formats.h"

#include "fail.h"
#include "scan.h"

#include <stddef.h>

static const char no_banner[] =
    "; it is not a Matrix Market file, which is ASCII or UTF-8 text that starts with %%MatrixMarket";

/* Each has what to tell a user whose file has the extension, but not the contents. */
static const struct extension {
    const char *text, *advice;
} extensions[] = {
    {".npy", "; it is not a .npy file, which starts with \\x93NUMPY; write it with numpy.save"},
    {".npz", "; it is not a zip archive of .npy files; write it with numpy.savez"},
    {".mtx", no_banner},
    {".mtx.gz", no_banner},
};

static const struct extension *extension_of(const char *path) {
    for (size_t i = 0; i < sizeof extensions / sizeof *extensions; i++)
        if (has_extension(path, extensions[i].text)) return &extensions[i];
    return NULL;
}

bool is_file_name(const char *text) {
    return extension_of(text) != NULL;
}

void refuse_format(const char *path) {
    const struct extension *extension = extension_of(path);
    fail("%s: not one of the formats that Kerna reads, which are NumPy's .npy, NumPy's and SciPy's .npz, and "
         "Matrix Market's .mtx and .mtx.gz%s",
         path, extension ? extension->advice : "");
}
