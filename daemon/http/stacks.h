// The pages with a service's stacks, for those who show its token.
#pragma once

#include <event2/http.h>

#include "daemon/http/site.h"

// False if `path` is none of them.
bool http_serve_stacks(struct site *site, struct evhttp_request *request, const char *path);
// Ends those that are under way.
void http_drop_fetches(struct site *site);
