// Socket activation and readiness, as sd_listen_fds(3) and sd_notify(3) define them.
#pragma once

#include "base/error.h"

// How many descriptors the service manager has passed.
long systemd_passed_count(void);
// Fails unless those are one listening Unix socket.
bool systemd_take_socket(int *socket, struct error *error);

// Does nothing unless a service manager has asked for such news.
void systemd_notify(const char *news);
