#include "commands.h"
#include "fail.h"
#include "output_files.h"
#include "save.h"
#include "scan.h"
#include "summary.h"

#include <stdlib.h>
#include <string.h>

/* A '=' after a slash or a dot is part of a path. */
static bool names_an_output(const char *word) {
    return word[strcspn(word, "=/.")] == '=';
}

static void assign_named(const kerna_program *program, const char *word, const char **paths) {
    char *name = name_before_equals(word);
    ptrdiff_t output = kerna_program_output_index(program, name);
    if (output < 0)
        fail("the program has no output '%s'; its outputs: %s (for a file of that name, write ./%s)", name,
             list_names(program, kerna_program_output_name), word);
    if (paths[output]) fail("output '%s' is given twice", name);
    paths[output] = strchr(word, '=') + 1;
    if (!*paths[output]) fail("-o %s lacks a file", word);
    free(name);
}

/* Each output's file, or NULL. Files without a name go to the outputs that remain, in order, and a single
 * archive takes them all. */
static const char **match_outputs(const session *session, const arguments *arguments) {
    const char **paths = allocate(session->output_count, sizeof *paths);
    const char **unnamed = allocate(arguments->output_count, sizeof *unnamed);
    size_t count = 0;
    for (size_t i = 0; i < arguments->output_count; i++) {
        if (names_an_output(arguments->outputs[i]))
            assign_named(session->program, arguments->outputs[i], paths);
        else
            unnamed[count++] = arguments->outputs[i];
    }
    bool takes_all =
        count == 1 && has_extension(*unnamed, ".npz") && arguments->output_count <= session->output_count;
    if (count > 0 && !takes_all && arguments->output_count != session->output_count)
        fail("%zu -o for %zu output%s (%s): give one for each or one .npz for all, or choose with -o "
             "NAME=FILE",
             arguments->output_count, session->output_count, session->output_count == 1 ? "" : "s",
             list_names(session->program, kerna_program_output_name));
    for (size_t output = 0, next = 0; count > 0 && output < session->output_count; output++)
        if (!paths[output]) paths[output] = unnamed[takes_all ? 0 : next++];
    free(unnamed);
    return paths;
}

static size_t list_files(const session *session, const char **paths, saved *files) {
    size_t count = 0;
    for (size_t i = 0; i < session->output_count; i++) {
        if (!paths[i]) continue;
        const char *name = kerna_program_output_name(session->program, i);
        size_t first = (size_t)kerna_program_output_index(session->program, name);
        if (first != i && paths[first] && strcmp(paths[first], paths[i]) == 0)
            fail("two outputs named '%s' go to %s; give each its own name", name, paths[i]);
        files[count++] = (saved){name, paths[i], &session->outputs[i]};
    }
    return count;
}

void command_run(session *session, const arguments *arguments) {
    const char **paths = match_outputs(session, arguments);
    session_prepare(session, arguments);
    saved *files = allocate(session->output_count, sizeof *files);
    size_t count = list_files(session, paths, files);
    save_prepare(files, count);
    session_bind(session);
    /* Copying indices checks them, so a bad one is never passed on to a file. */
    for (size_t i = 0; i < session->output_count; i++)
        if (array_is_sparse(&session->outputs[i])) session->output_views[i].flags = KERNA_ARRAY_OWN_PATTERN;
    session_run(session);
    save(files, count);
    for (size_t i = 0; i < session->output_count; i++)
        if (!paths[i]) print_summary(kerna_program_output_name(session->program, i), &session->outputs[i]);
    check_stdout();
    output_files_commit();
    free(files);
    free(paths);
}
