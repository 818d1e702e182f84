#include "runtime/compiler.h"

#include "runtime/fork.h"
#include "runtime/generator.h"
#include "runtime/identity.h"
#include "runtime/module_paths.h"
#include "support/error.h"
#include "support/float_mode.h"
#include "support/stack.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Never closed. Threads that race to open it all get the same one. */
static const kn_generator *_Atomic opened;

/* The folder of the library, extension module or executable that holds this code. */
static bool find_own_folder(char folder[PATH_MAX]) {
    Dl_info info;
    struct link_map *holder;
    if (!dladdr1((const void *)&opened, &info, (void **)&holder, RTLD_DL_LINKMAP)) return false;
    /* The loader noted a library's folder when it opened it, so a later chdir does no harm. */
    char path[PATH_MAX];
    if (holder->l_name[0]) return dlinfo(holder, RTLD_DI_ORIGIN, path) == 0 && realpath(path, folder);
    return realpath("/proc/self/exe", path) && realpath(dirname(path), folder);
}

static bool is_in_build_tree(const char *folder) {
    char root[PATH_MAX];
    if (!realpath(KN_BUILD_ROOT, root)) return false;
    size_t length = strlen(root);
    return strncmp(folder, root, length) == 0 && (folder[length] == '/' || folder[length] == '\0');
}

static bool has_module(const char *folder, char path[PATH_MAX]) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, KN_MODULE_FILE) < PATH_MAX && access(path, F_OK) == 0;
}

/* Looks where the loader would: in the program's run path, LD_LIBRARY_PATH and the system's folders. */
static bool search_library_path(char path[PATH_MAX]) {
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes;
    if (!program || dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) return false;
    Dl_serinfo *list = malloc(sizeof sizes + sizes.dls_size);
    if (!list) return false;
    *list = sizes;
    const Dl_serpath *folders = list->dls_serpath;
    unsigned count = dlinfo(program, RTLD_DI_SERINFO, list) == 0 ? list->dls_cnt : 0;
    bool found = false;
    for (unsigned i = 0; i < count && !found; i++) found = has_module(folders[i].dls_name, path);
    free(list);
    return found;
}

/* The module is installed beside the library, so only a program with a static copy looks further. */
static kerna_status find_module(char path[PATH_MAX]) {
    char own[PATH_MAX];
    bool known = find_own_folder(own);
    if (known && has_module(own, path)) return KERNA_OK;
    if (known && is_in_build_tree(own)) {
        if (has_module(KN_MODULE_BUILD_DIR, path)) return KERNA_OK;
        return kn_fail(KERNA_ERROR_COMPILE, "cannot find the code generator %s in %s or %s", KN_MODULE_FILE,
                       own, KN_MODULE_BUILD_DIR);
    }
    if (search_library_path(path) || has_module(KN_MODULE_INSTALL_DIR, path)) return KERNA_OK;
    return kn_fail(KERNA_ERROR_COMPILE, "cannot find the code generator %s in %s, the library path or %s",
                   KN_MODULE_FILE, known ? own : "Kerna's own folder", KN_MODULE_INSTALL_DIR);
}

const char *kn_compiler_version(void) {
    return KN_LLVM_VERSION;
}

static kerna_status open_generator(void *unused) {
    (void)unused;
    char path[PATH_MAX];
    kerna_status status = find_module(path);
    if (status != KERNA_OK) return status;
    void *module = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    const kn_generator *generator = module ? dlsym(module, "kn_llvm_generator") : NULL;
    if (!generator) return kn_fail(KERNA_ERROR_COMPILE, "cannot load the code generator: %s", dlerror());
    if (strcmp(generator->identity, kn_build_identity) != 0)
        return kn_fail(KERNA_ERROR_COMPILE, "the code generator %s is from another build of Kerna", path);
    atomic_store(&opened, generator);
    return KERNA_OK;
}

/* The loader and LLVM must not meet the host's floating-point mode, be cut off by a fork, or run out of
 * stack. */
static kerna_status run_foreign_code(kerna_status (*work)(void *), void *argument) {
    kn_defer_forks();
    kn_float_mode mode = kn_float_mode_enter();
    kerna_status status = kn_on_large_stack(work, argument);
    kn_float_mode_leave(mode);
    kn_allow_forks();
    return status;
}

kerna_status kn_open_compiler(void) {
    return atomic_load(&opened) ? KERNA_OK : run_foreign_code(open_generator, NULL);
}

/* A request to the code generator */
typedef struct order {
    const struct kn_code *codes;
    size_t count;
    kn_target target;
    kn_image *image; /* either this or `text` is wanted */
    kerna_stage stage;
    char **text;
    bool is_group;
} order;

static kerna_status generate(void *argument) {
    const order *o = argument;
    kerna_status status;
    if (o->is_group)
        status = opened->compile_group(o->codes, o->count, o->target, o->image);
    else if (o->image)
        status = opened->compile(o->codes, o->target, o->image);
    else
        status = opened->compile_text(o->codes, o->count, o->target, o->stage, o->text);
    return status == KERNA_OK ? status : kn_fail(status, "%s", opened->last_error());
}

static kerna_status open_and_generate(order wanted) {
    kerna_status status = kn_open_compiler();
    return status == KERNA_OK ? run_foreign_code(generate, &wanted) : status;
}

kerna_status kn_compile(const struct kn_code *code, kn_target target, kn_image *image) {
    *image = (kn_image){0};
    return open_and_generate((order){code, 1, target, image});
}

kerna_status kn_compile_group(const struct kn_code *codes, size_t count, kn_target target, kn_image *image) {
    *image = (kn_image){0};
    return open_and_generate((order){codes, count, target, image, .is_group = true});
}

kerna_status kn_compile_text(const struct kn_code *codes, size_t count, kn_target target, kerna_stage stage,
                             char **text) {
    *text = NULL;
    return open_and_generate((order){codes, count, target, .stage = stage, .text = text});
}
