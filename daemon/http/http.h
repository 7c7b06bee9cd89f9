// The HTTP server: metrics, a health check, and the way to the stacks.
#pragma once

#include "daemon/http/site.h"

// `address` is HOST:PORT. NULL on failure.
struct site *http_start(const char *address, const struct server *server, struct triggers *triggers,
                        struct error *error);
// NULL is fine.
void http_stop(struct site *site);
