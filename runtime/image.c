#include "runtime/image.h"

#include "support/error.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

kerna_status kn_image_load(const kn_image *image, kn_loaded *loaded) {
    *loaded = (kn_loaded){0};
    if (image->entry >= image->size)
        return kn_fail(KERNA_ERROR_COMPILE, "a kernel's entry is outside its image");
    char *pages = mmap(NULL, image->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return kn_fail_memory(image->size);
    memcpy(pages, image->bytes, image->size);
    __builtin___clear_cache(pages, pages + image->size);
    if (mprotect(pages, image->size, PROT_READ | PROT_EXEC) != 0) {
        kerna_status status = kn_fail(errno == ENOMEM ? KERNA_ERROR_MEMORY : KERNA_ERROR_COMPILE,
                                      "cannot make a kernel's memory executable: %m");
        munmap(pages, image->size);
        return status;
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
