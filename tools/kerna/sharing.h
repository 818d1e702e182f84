/* Outputs that lie where inputs do, as when a call works in place. */
#pragma once

#include "session.h"

/* For a call that is only planned: gives each such input and its output made-up addresses. */
void pretend_to_share(session *session);
/* Allocates each such output, and moves its inputs there. Their old memory becomes the session's snapshots.
 */
void share_memory(session *session);
