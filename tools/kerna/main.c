#include "commands.h"
#include "fail.h"
#include "recorded.h"

#include <stdio.h>
#include <stdlib.h>

static void command_dump(session *session, const arguments *arguments) {
    session_prepare(session, arguments);
    char *text = NULL;
    check(kerna_dump(session->call, arguments->stage, &text));
    bool is_ir = arguments->stage == KERNA_STAGE_IR || arguments->stage == KERNA_STAGE_OPT;
    recorded_print_ranges(session, is_ir                                 ? "; ranges: "
                                   : arguments->stage == KERNA_STAGE_ASM ? "# ranges: "
                                                                         : "ranges: ");
    fputs(text, stdout);
    kerna_text_free(text);
}

static void in_session(void (*command)(session *, const arguments *), const arguments *arguments) {
    session session;
    session_open(&session, arguments);
    command(&session, arguments);
    session_close(&session);
}

int main(int argc, char **argv) {
    arguments arguments;
    if (arguments_parse(argc, argv, &arguments)) {
        switch (arguments.action) {
        case ACTION_RUN: in_session(command_run, &arguments); break;
        case ACTION_DUMP: in_session(command_dump, &arguments); break;
        case ACTION_BENCH: in_session(command_bench, &arguments); break;
        case ACTION_PRECOMPILE: command_precompile(&arguments); break;
        case ACTION_CACHE: command_cache(&arguments); break;
        }
    }
    arguments_free(&arguments);
    check_stdout();
    return EXIT_SUCCESS;
}
