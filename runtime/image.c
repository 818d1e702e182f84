#include "runtime/image.h"

#include "runtime/files.h"
#include "support/error.h"
#include "support/system_calls.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each of the next two returns 0 or an errno. */

static int copy_and_protect(const kn_image *image, char *pages) {
    memcpy(pages, image->bytes, image->size);
    __builtin___clear_cache(pages, pages + image->size);
    return mprotect(pages, image->size, PROT_READ | PROT_EXEC) == 0 ? 0 : errno;
}

/* Under PR_SET_MDWE or systemd's MemoryDenyWriteExecute, no page may become executable, but a file may still
 * be mapped so. This is the second choice, since it takes a descriptor and more system calls. */
static int map_through_file(const kn_image *image, char *pages) {
    int file = kn_open_memory_file("kerna");
    if (file < 0) return errno;
    bool is_mapped =
        kn_append(file, image->bytes, image->size) &&
        mmap(pages, image->size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0) == pages;
    int error = is_mapped ? 0 : errno;
    close(file);
    return error;
}

kerna_status kn_image_load(const kn_image *image, kn_loaded *loaded) {
    *loaded = (kn_loaded){0};
    if (image->entry >= image->size)
        return kn_fail(KERNA_ERROR_COMPILE, "a kernel's entry is outside its image");
    char *pages = mmap(NULL, image->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return kn_fail_memory(image->size);
    int error = copy_and_protect(image, pages);
    if (error == EACCES || error == EPERM) error = map_through_file(image, pages);
    if (error) {
        munmap(pages, image->size);
        errno = error;
        return kn_fail(error == ENOMEM ? KERNA_ERROR_MEMORY : KERNA_ERROR_COMPILE,
                       "cannot make a kernel's memory executable: %m");
    }
    *loaded = (kn_loaded){(kn_kernel_entry)(pages + image->entry), pages, image->size};
    return KERNA_OK;
}

void kn_image_unload(kn_loaded *loaded) {
    if (loaded->is_named)
        madvise(loaded->pages, loaded->size, MADV_DONTNEED);
    else if (loaded->pages)
        munmap(loaded->pages, loaded->size);
    *loaded = (kn_loaded){0};
}
