/* A program with its operands, from the command line up to a planned call. */
#pragma once

#include "arguments.h"
#include "array.h"

#include <kerna/inspect.h>

/* Where an input lies, if it is in an output's memory. */
typedef struct place {
    size_t host;   /* one more than that output, or 0 */
    int64_t shift; /* the bytes from the output's address to the input's */
} place;

/* The values that an input had before any run overwrote them. */
typedef struct snapshot {
    const char *kept;
    char *live;
    size_t bytes;
} snapshot;

typedef struct session {
    kerna_context *context;
    kerna_program *program;
    size_t input_count, output_count;
    array *inputs, *outputs; /* the outputs have layouts, and no memory until session_bind */
    kerna_call *call;
    /* One list. An output's is empty while Kerna is to lay it out, and so if it is sparse, until it is run.
     */
    kerna_array *input_views, *output_views;
    const void **input_data; /* these two are for kerna_call_run */
    void **output_data;
    place *places; /* for each input */
    snapshot *snapshots;
    size_t snapshot_count;
    bool fills_integers; /* some input is a spec of integers */

    kerna_line *line;  /* if the call comes from a manifest; it owns the program */
    bool follows_line; /* the command line has changed no layout, so the line's hints hold */
    bool keeps_plan;   /* the line's plan is run, though the operands do not overlap as it allows for */
} session;

/* Makes the context and parses the program or reads the line. */
void session_open(session *session, const arguments *arguments);
/* Loads the inputs, lays out the outputs, and plans the call. */
void session_prepare(session *session, const arguments *arguments);
/* Allocates the dense outputs in the layouts that they have now, and compiles the call for them. */
void session_bind(session *session);
void session_run(const session *session);
/* Gives the inputs that runs overwrite their first values again. */
void session_restore(const session *session);
/* As check, for the status of a run. */
void session_check(const session *session, kerna_status status);
void session_close(session *session);

/* A program's input or output names as "a, b", cut short if there are many. The caller frees the text. */
char *list_names(const kerna_program *program, const char *(*name_at)(const kerna_program *, size_t));
/* What comes before the first '=' in `word`, without spaces around it. The caller frees the text. */
char *name_before_equals(const char *word);
