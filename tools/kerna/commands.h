#pragma once

#include "session.h"

/* These take a session that is open, and not yet prepared. */
void command_run(session *session, const arguments *arguments);
void command_bench(session *session, const arguments *arguments);

void command_precompile(const arguments *arguments);
void command_cache(const arguments *arguments);
