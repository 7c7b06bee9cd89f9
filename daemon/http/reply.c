#include "daemon/http/reply.h"

#include <event2/buffer.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"

void http_reply(struct site *site, struct evhttp_request *request, int status,
                const char *media_type, struct bytes body) {
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", media_type);
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "Cache-Control", "no-store");
    if (status == HTTP_UNAUTHORIZED)
        evhttp_add_header(headers, "WWW-Authenticate", "Basic realm=\"stackpeek\"");
    if (status != HTTP_OK) // with this, `go tool pprof` shows the message
        evhttp_add_header(headers, "X-Go-Pprof", "1");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD && body.size)
        evbuffer_add(evhttp_request_get_output_buffer(request), body.data, body.size);
    site->responses[status]++;
    evhttp_send_reply(request, status, NULL, NULL);
}

void http_say(struct site *site, struct evhttp_request *request, int status, const char *format,
              ...) {
    struct buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    escape_message(&line, format, arguments);
    va_end(arguments);
    http_reply(site, request, status, "text/plain; charset=utf-8", buffer_bytes(&line));
    vec_free(&line);
}
