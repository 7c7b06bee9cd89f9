// The HTTP server: metrics, a health check, and the way to the stacks.
#pragma once

#include "daemon/monitor.h"

// `address` is HOST:PORT.
bool http_start(struct monitor *monitor, const char *address, struct error *error);
void http_stop(struct monitor *monitor);
