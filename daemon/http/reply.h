// Answers to HTTP requests.
#pragma once

#include <event2/http.h>

#include "daemon/http/site.h"

enum { HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403 };

void http_reply(struct site *site, struct evhttp_request *request, int status,
                const char *media_type, struct bytes body);
// One line of plain text.
void http_say(struct site *site, struct evhttp_request *request, int status, const char *format,
              ...) __attribute__((format(printf, 4, 5)));
