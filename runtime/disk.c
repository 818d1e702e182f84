/* The cache's folder holds three kinds of file.
 *
 *   HASH.kernel         a bundle of one kernel, named by its key, this build and LLVM's version
 *   HASH.kernel-draft   such a file while it is written, under a random name. A rename then publishes it.
 *   kerna-tally         gains a byte for each block written, to tell when to trim without listing the files
 *
 * A trim lists the files, which is called taking a census, and removes the oldest until some slack is free.
 * The next trim comes when the tally shows that the slack is used up. */
#include "runtime/disk.h"

#include "runtime/compiler.h"
#include "runtime/files.h"
#include "runtime/identity.h"
#include "support/system_calls.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NAME_DIGITS = 32,
    BLOCK_BYTES = 4096, /* Sizes are counted in whole blocks, as a file system spends them. */
    SLACK_DIVISOR = 8   /* A trim leaves this fraction of the limit free. */
};

#define KERNEL_SUFFIX ".kernel"
#define DRAFT_SUFFIX ".kernel-draft"
#define TALLY "kerna-tally"

typedef struct file_name {
    char text[NAME_DIGITS + sizeof DRAFT_SUFFIX];
} file_name;

static file_name name_from(kn_hash hash, const char *suffix) {
    file_name name;
    (void)snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64 "%s", hash.low, hash.high,
                   suffix);
    return name;
}

/* The key covers the kernel's description and its target. */
static file_name name_for(kn_hash key) {
    const char *version = kn_compiler_version();
    kn_hash parts[] = {key, kn_hash_bytes(kn_build_identity, strlen(kn_build_identity)),
                       kn_hash_bytes(version, version ? strlen(version) : 0)};
    return name_from(kn_hash_bytes(parts, sizeof parts), KERNEL_SUFFIX);
}

static bool is_named(const char *name, const char *suffix) {
    return strspn(name, "0123456789abcdef") == NAME_DIGITS && strcmp(name + NAME_DIGITS, suffix) == 0;
}

/* What another user could have written is never run. This asks about the open file and not its path, so
 * nobody can swap in another file between the check and the read. */
static bool is_trusted(int file, mode_t kind) {
    struct stat facts;
    return fstat(file, &facts) == 0 && (facts.st_mode & S_IFMT) == kind &&
           (facts.st_uid == geteuid() || facts.st_uid == 0) && !(facts.st_mode & (S_IWGRP | S_IWOTH));
}

/* Sets errno to EPERM for a folder that is not trusted. */
static int open_folder(const kn_disk *disk) {
    int folder = open(disk->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || is_trusted(folder, S_IFDIR)) return folder;
    close(folder);
    errno = EPERM;
    return -1;
}

static void make_folders(const char *folder) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/", folder) >= (int)sizeof path) return;
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
}

/* These two faults are told from the others by their addresses. */
static const char absent[] = "does not exist";
const char kn_disk_lacks_memory[] = "cannot be read for lack of memory";

/* Returns what is wrong, or NULL. The caller frees `*bytes` either way. */
static const char *open_kernel(int folder, const char *name, char **bytes, kn_bundle *bundle) {
    *bytes = NULL;
    int file = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return errno == ENOENT ? absent : "cannot be read";
    size_t length = 0;
    const char *fault = is_trusted(file, S_IFREG) ? NULL : "is not a file that only its owner can write";
    int error = fault ? 0 : kn_bundle_read(file, bytes, &length);
    if (error) fault = error == ENOMEM ? kn_disk_lacks_memory : "cannot be read";
    if (!fault) fault = kn_bundle_open(*bytes, length, bundle);
    close(file);
    return fault;
}

const char *kn_disk_read(const kn_disk *disk, kn_hash key, kn_image *image) {
    if (!disk->folder) return "is off";
    int folder = open_folder(disk);
    if (folder < 0) return errno == EPERM ? "is ignored, since another user can write it" : "lacks it";
    char *bytes = NULL;
    kn_bundle bundle = {0};
    kn_bundle_row row;
    const char *fault = open_kernel(folder, name_for(key).text, &bytes, &bundle);
    close(folder);
    if (fault || !bytes || !kn_bundle_is_current(&bundle) || !kn_bundle_find(&bundle, key, &row)) {
        free(bytes);
        if (fault == kn_disk_lacks_memory) return fault;
        return fault == absent ? "lacks it" : "has a file for it that is damaged or not private";
    }
    /* The code moves to the front of the file's bytes, so that the caller can free it. */
    *image = (kn_image){memmove(bytes, row.image.bytes, row.image.size), row.image.size, row.image.entry};
    return NULL;
}

/* The census: a list of the kernels and drafts, the oldest first */

typedef struct own_file {
    file_name name;
    struct timespec written;
    size_t bytes;
} own_file;

typedef struct census {
    int folder; /* below zero if there is none */
    DIR *entries;
    kn_arena arena;
    KN_LIST(own_file) files;
    size_t bytes;
} census;

static size_t blocks_of(size_t bytes) {
    return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
}

static int oldest_first(const void *left, const void *right) {
    struct timespec a = ((const own_file *)left)->written, b = ((const own_file *)right)->written;
    if (a.tv_sec != b.tv_sec) return a.tv_sec < b.tv_sec ? -1 : 1;
    if (a.tv_nsec != b.tv_nsec) return a.tv_nsec < b.tv_nsec ? -1 : 1;
    return 0;
}

static void gather_files(void *argument) {
    census *c = argument;
    for (const struct dirent *entry; (entry = readdir(c->entries));) {
        struct stat facts;
        if (!(is_named(entry->d_name, KERNEL_SUFFIX) || is_named(entry->d_name, DRAFT_SUFFIX)) ||
            fstatat(c->folder, entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0 || S_ISDIR(facts.st_mode))
            continue;
        own_file file = {.written = facts.st_mtim, blocks_of((size_t)facts.st_size) * BLOCK_BYTES};
        memcpy(file.name.text, entry->d_name, strlen(entry->d_name));
        KN_PUSH(&c->arena, c->files, file);
        c->bytes += file.bytes;
    }
    if (c->files.count) qsort(c->files.items, c->files.count, sizeof(own_file), oldest_first);
}

/* Returns 0 or an errno. */
static int take_census(const kn_disk *disk, census *c) {
    *c = (census){open(disk->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (c->folder < 0) return errno == ENOENT ? 0 : errno;
    if (!(c->entries = fdopendir(c->folder))) return ENOMEM;
    return kn_try(gather_files, c) == KERNA_OK ? 0 : ENOMEM;
}

static void end_census(census *c) {
    if (c->entries)
        closedir(c->entries);
    else if (c->folder >= 0)
        close(c->folder);
    kn_arena_free(&c->arena);
}

/* Removes the oldest files until the rest fit the limit. Drafts count too, so one that a killed writer left
 * behind is removed in time. */
static void trim(const kn_disk *disk, size_t limit) {
    census c;
    bool is_whole = take_census(disk, &c) == 0 && c.folder >= 0;
    for (size_t i = 0; is_whole && i < c.files.count && c.bytes > limit; i++) {
        unlinkat(c.folder, c.files.items[i].name.text, 0);
        c.bytes -= c.files.items[i].bytes;
    }
    end_census(&c);
}

/* Adds a new file to the tally. If the slack is used up, or the tally cannot be kept, it trims and starts
 * afresh. */
static void count_toward_limit(const kn_disk *disk, int folder, size_t bytes) {
    static const char marks[BLOCK_BYTES];
    size_t slack = disk->limit / SLACK_DIVISOR, blocks = blocks_of(bytes);
    int tally = openat(folder, TALLY, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                       S_IRUSR | S_IWUSR);
    bool fits = tally >= 0 && blocks <= sizeof marks && kn_append(tally, marks, blocks) &&
                (size_t)lseek(tally, 0, SEEK_CUR) <= slack / BLOCK_BYTES;
    if (tally >= 0) close(tally);
    if (fits) return;
    unlinkat(folder, TALLY, 0);
    trim(disk, disk->limit - slack);
}

/* A reader sees the whole file or none. After a crash it may be torn, which its checksum shows. */
static bool publish(int folder, const char *name, const char *bytes, size_t length) {
    kn_hash unique;
    if (!kn_fill_randomly(&unique, sizeof unique)) return false;
    file_name draft = name_from(unique, DRAFT_SUFFIX);
    int file = openat(folder, draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) return false;
    bool is_written = kn_append(file, bytes, length);
    if (close(file) == 0 && is_written && renameat(folder, draft.text, folder, name) == 0) return true;
    unlinkat(folder, draft.text, 0);
    return false;
}

typedef struct packing {
    kn_bundle_row row;
    kn_arena arena;
    const char *bytes;
    size_t length;
} packing;

static void pack(void *argument) {
    packing *p = argument;
    p->bytes = kn_bundle_write(&p->arena, &p->row, 1, "", &p->length);
}

bool kn_disk_write(const kn_disk *disk, kn_bundle_row row) {
    if (!disk->folder || row.image.size >= disk->limit) return false;
    int folder = open_folder(disk);
    if (folder < 0 && errno == ENOENT) {
        make_folders(disk->folder);
        folder = open_folder(disk);
    }
    if (folder < 0) return false;
    packing p = {row};
    bool is_stored =
        kn_try(pack, &p) == KERNA_OK && publish(folder, name_for(row.key).text, p.bytes, p.length);
    if (is_stored) count_toward_limit(disk, folder, p.length);
    kn_arena_free(&p.arena);
    close(folder);
    return is_stored;
}

/* Turns an errno into a status, and 0 into KERNA_OK. */
static kerna_status refuse(const kn_disk *disk, const char *action, int error) {
    errno = error;
    return error ? kn_fail(error == ENOMEM ? KERNA_ERROR_MEMORY : KERNA_ERROR_FILE,
                           "cannot %s the cache %s: %m", action, disk->folder)
                 : KERNA_OK;
}

kerna_status kn_disk_list(const kn_disk *disk, kn_disk_visitor visit, void *work) {
    if (!disk->folder) return KERNA_OK;
    census c;
    kerna_status status = refuse(disk, "read", take_census(disk, &c));
    if (status == KERNA_OK && c.folder >= 0 && !is_trusted(c.folder, S_IFDIR))
        status = kn_fail(KERNA_ERROR_FILE, "the cache %s is ignored, since another user can write it",
                         disk->folder);
    for (size_t i = 0; status == KERNA_OK && c.folder >= 0 && i < c.files.count; i++) {
        const char *name = c.files.items[i].name.text;
        if (!is_named(name, KERNEL_SUFFIX)) continue;
        char *bytes = NULL;
        kn_bundle bundle;
        const char *fault = open_kernel(c.folder, name, &bytes, &bundle);
        if (fault == kn_disk_lacks_memory)
            status = refuse(disk, "read", ENOMEM);
        else if (fault != absent)
            visit(work, name, fault ? NULL : &bundle, fault);
        free(bytes);
    }
    end_census(&c);
    return status;
}

kerna_status kn_disk_clear(const kn_disk *disk, size_t *kernels) {
    *kernels = 0;
    if (!disk->folder) return KERNA_OK;
    census c;
    int error = take_census(disk, &c);
    for (size_t i = 0; !error && c.folder >= 0 && i < c.files.count; i++) {
        const char *name = c.files.items[i].name.text;
        if (unlinkat(c.folder, name, 0) == 0)
            *kernels += is_named(name, KERNEL_SUFFIX);
        else if (errno != ENOENT)
            error = errno;
    }
    if (!error && c.folder >= 0) unlinkat(c.folder, TALLY, 0);
    end_census(&c);
    return refuse(disk, "clear", error);
}
