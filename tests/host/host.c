#include "tests/host/host.h"

#include <dirent.h>
#include <ftw.h>
#include <kerna/deploy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

kerna_context *context_with(const kerna_options *options) {
    kerna_context *context = NULL;
    assert_ok(kerna_context_new(options, &context));
    return context;
}

void *bundle_of(kerna_context *context, kerna_program *program, const kerna_array *inputs, size_t *length) {
    kerna_bundler *bundler = NULL;
    const void *bytes = NULL;
    assert_ok(kerna_bundler_new(context, NULL, &bundler));
    assert_ok(kerna_bundler_add(bundler, program, inputs, kerna_program_input_count(program), NULL, 0, NULL));
    assert_ok(kerna_bundler_finish(bundler, NULL, NULL, &bytes, length));
    void *copy = malloc(*length);
    if (!copy) abort();
    memcpy(copy, bytes, *length);
    kerna_bundler_free(bundler);
    return copy;
}

path make_folder(void) {
    path folder = {P_tmpdir "/kerna-host-XXXXXX"};
    ck_assert_ptr_nonnull(mkdtemp(folder.text));
    return folder;
}

path path_in(const path *folder, const char *name) {
    path inner;
    ck_assert(snprintf(inner.text, sizeof inner.text, "%s/%s", folder->text, name) < PATH_MAX);
    return inner;
}

static int remove_entry(const char *name, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(name);
}

void remove_folder(const path *folder) {
    ck_assert_int_eq(nftw(folder->text, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

int count_entries(const char *folder) {
    DIR *entries = opendir(folder);
    if (!entries) return -1;
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(entries));) count += entry->d_name[0] != '.';
    closedir(entries);
    return count;
}

int count_lines(const char *file, const char *text) {
    FILE *stream = fopen(file, "re");
    if (!stream) return -1;
    int count = 0;
    for (char line[4096]; fgets(line, sizeof line, stream);) count += strstr(line, text) != NULL;
    fclose(stream);
    return count;
}
