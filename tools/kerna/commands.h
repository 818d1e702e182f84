/* Each takes a session that is open, and not yet prepared. */
#pragma once

#include "session.h"

void command_run(session *session, const arguments *arguments);
void command_bench(session *session, const arguments *arguments);
