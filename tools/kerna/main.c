#include "commands.h"
#include "fail.h"

#include <stdio.h>
#include <stdlib.h>

static void command_dump(session *session, const arguments *arguments) {
    session_prepare(session, arguments);
    char *text = NULL;
    check(kerna_dump(session->call, arguments->stage, &text));
    fputs(text, stdout);
    kerna_text_free(text);
}

int main(int argc, char **argv) {
    arguments arguments;
    if (arguments_parse(argc, argv, &arguments)) {
        session session;
        session_open(&session, &arguments);
        switch (arguments.action) {
        case ACTION_RUN: command_run(&session, &arguments); break;
        case ACTION_DUMP: command_dump(&session, &arguments); break;
        case ACTION_BENCH: command_bench(&session, &arguments); break;
        }
        session_close(&session);
    }
    arguments_free(&arguments);
    check_stdout();
    return EXIT_SUCCESS;
}
