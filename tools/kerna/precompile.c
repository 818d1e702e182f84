#include "commands.h"
#include "fail.h"
#include "output_files.h"

#include <kerna/deploy.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static kerna_manifest manifest_at(const char *path) {
    if (strcmp(path, "-") != 0) return (kerna_manifest){KERNA_MANIFEST_PATH, path};
    return (kerna_manifest){KERNA_MANIFEST_DESCRIPTOR, "standard input", .descriptor = STDIN_FILENO};
}

static void show_planning(void *user, size_t done, size_t total) {
    enum { CALLS_WORTH_SHOWING = 10000 };
    (void)user;
    if (total >= CALLS_WORTH_SHOWING)
        fprintf(stderr, "\rplanned %zu of %zu calls%s", done, total, done == total ? "\n" : "");
}

static void show_compiling(void *user, size_t done, size_t total) {
    (void)user;
    fprintf(stderr, "\rcompiled %zu of %zu kernels%s", done, total, done == total ? "\n" : "");
}

static void write_bundle(kerna_bundler *bundler, const char *path) {
    FILE *file = output_files_open(path);
    const void *bytes = NULL;
    size_t length = 0;
    check(
        kerna_bundler_finish(bundler, isatty(STDERR_FILENO) ? show_compiling : NULL, NULL, &bytes, &length));
    if (fwrite(bytes, 1, length, file) != length || fclose(file) != 0) fail("cannot write %s: %m", path);
    output_files_commit();
}

void command_precompile(const arguments *arguments) {
    if (!arguments->operand_count) fail_usage("precompile needs a manifest, or a bundle to rebuild");
    if (arguments->output_count != 1) fail_usage("precompile needs one -o BUNDLE");
    const char *output = arguments->outputs[0];
    bool is_piped = strcmp(output, "-") == 0;
    if (is_piped && isatty(STDOUT_FILENO)) fail_usage("a bundle is not for a terminal");
    size_t count = arguments->operand_count;
    kerna_manifest *manifests = allocate(count, sizeof *manifests);
    for (size_t i = 0; i < count; i++) manifests[i] = manifest_at(arguments->operands[i]);

    /* The variables that are set for the application must not get in the way of building for it. */
    kerna_options options = arguments->options;
    options.bundles = options.record = "";
    options.jit = 1;
    kerna_context *context = NULL;
    kerna_bundler *bundler = NULL;
    check(kerna_context_new(&options, &context));
    check(kerna_bundler_from_manifests_with_progress(
        context, arguments->targets, manifests, count, is_piped ? NULL : output,
        isatty(STDERR_FILENO) ? show_planning : NULL, NULL, &bundler));
    write_bundle(bundler, output);
    kerna_bundler_free(bundler);
    kerna_context_free(context);
    free(manifests);
}
