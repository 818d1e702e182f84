#include "commands.h"
#include "fail.h"
#include "manifest.h"
#include "output_files.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* No text in UTF-8 starts with a bundle's first byte. */
enum { BUNDLE_START = 0x89 };

typedef struct source {
    const char *path;
    FILE *file;
    char *carried; /* a bundle's manifest, which `file` reads */
} source;

static void note_target(void *user, const kerna_stored_kernel *kernel) {
    char **targets = user, *earlier = *targets;
    if (earlier && strstr(earlier, kernel->target)) return;
    *targets = format_text("%s%s%s", earlier ? earlier : "", earlier ? "," : "", kernel->target);
    free(earlier);
}

/* A bundle adds its targets to `targets`. */
static source open_source(const char *path, char **targets) {
    bool is_stdin = strcmp(path, "-") == 0;
    source s = {is_stdin ? "standard input" : path, is_stdin ? stdin : fopen(path, "rb")};
    if (!s.file) fail("cannot open %s: %m", path);
    int first = getc(s.file);
    if (ferror(s.file)) fail("cannot read %s: %m", s.path);
    ungetc(first, s.file);
    if (first != BUNDLE_START) return s;
    if (is_stdin || fseeko(s.file, 0, SEEK_SET) != 0) fail("%s: a bundle to rebuild must be a file", s.path);
    fclose(s.file);
    check(kerna_bundle_manifest(path, &s.carried));
    check(kerna_bundle_list(path, note_target, (void *)targets));
    if (!(s.file = fmemopen(s.carried, strlen(s.carried), "r"))) fail("cannot read %s: %m", path);
    return s;
}

static void spare_manifest(source s, const char *output) {
    struct stat read, written;
    if (!s.carried && fstat(fileno(s.file), &read) == 0 && stat(output, &written) == 0 &&
        S_ISREG(read.st_mode) && read.st_dev == written.st_dev && read.st_ino == written.st_ino)
        fail("the bundle would overwrite the manifest %s", s.path);
}

static void show_progress(void *user, size_t done, size_t total) {
    (void)user;
    fprintf(stderr, "\rcompiled %zu of %zu kernels%s", done, total, done == total ? "\n" : "");
}

static void write_bundle(kerna_bundler *bundler, const char *path) {
    FILE *file = output_files_open(path);
    const void *bytes = NULL;
    size_t length = 0;
    check(kerna_bundler_finish(bundler, isatty(STDERR_FILENO) ? show_progress : NULL, NULL, &bytes, &length));
    if (fwrite(bytes, 1, length, file) != length || fclose(file) != 0) fail("cannot write %s: %m", path);
    output_files_commit();
}

void command_precompile(const arguments *arguments) {
    if (!arguments->operand_count) fail_usage("precompile needs a manifest, or a bundle to rebuild");
    if (arguments->output_count != 1) fail_usage("precompile needs one -o BUNDLE");
    const char *output = arguments->outputs[0];
    if (strcmp(output, "-") == 0 && isatty(STDOUT_FILENO)) fail_usage("a bundle is not for a terminal");
    char *old_targets = NULL;
    source *sources = allocate(arguments->operand_count, sizeof *sources);
    for (size_t i = 0; i < arguments->operand_count; i++) {
        sources[i] = open_source(arguments->operands[i], &old_targets);
        spare_manifest(sources[i], output);
    }

    /* The variables that are set for the application must not get in the way of building for it. */
    kerna_options options = arguments->options;
    options.cache_dir = options.bundles = options.record = "";
    options.jit = 1;
    kerna_context *context = NULL;
    kerna_bundler *bundler = NULL;
    check(kerna_context_new(&options, &context));
    check(kerna_bundler_new(context, arguments->targets ? arguments->targets : old_targets, &bundler));
    size_t calls = 0;
    for (size_t i = 0; i < arguments->operand_count; i++) {
        calls += manifest_read(sources[i].file, sources[i].path, context, bundler);
        if (sources[i].file != stdin) fclose(sources[i].file);
        kerna_text_free(sources[i].carried);
    }
    if (!calls) fail("%s has no calls", arguments->operand_count == 1 ? sources[0].path : "each manifest");
    write_bundle(bundler, output);
    kerna_bundler_free(bundler);
    kerna_context_free(context);
    free(sources);
    free(old_targets);
}
