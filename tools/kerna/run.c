#include "commands.h"
#include "fail.h"
#include "output_files.h"
#include "outputs.h"
#include "save.h"
#include "summary.h"

#include <stdlib.h>
#include <string.h>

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
