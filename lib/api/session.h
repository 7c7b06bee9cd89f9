// A session, as the snapshots that it took see it.
#pragma once

#include "api/common.h"
#include "debugger/caller/link.h"

struct stackpeek_session {
    struct guard guard;
    struct link link;
    pid_t opener, server; // the server is 0 for a daemon
};
