// Starts a private server in a way that its host does not notice.
#pragma once

#include <sys/types.h>

#include "base/error.h"

// Returns a socket to it, or -1. It ends when the socket is closed.
int launch_server(pid_t *server, struct error *error);
// For after the socket is closed. It does nothing unless this process adopts orphans.
void collect_server(pid_t server);
