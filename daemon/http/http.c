#include "daemon/http/http.h"

#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <netdb.h>
#include <sys/resource.h>

#include "base/io.h"
#include "daemon/common/log.h"
#include "daemon/http/metrics.h"
#include "daemon/http/reply.h"
#include "daemon/http/stacks.h"

enum { HEADERS_MAX = 16 * KIB, IDLE_SECONDS = 20, BACKLOG = 128, DESCRIPTORS_MAX = 32768 };
#define ACCEPT_PAUSE (200 * MILLISECOND)

static const char index_page[] = "stackpeekd " STACKPEEK_VERSION "\n"
                                 "\n"
                                 "/healthz\n"
                                 "/metrics\n"
                                 "\n"
                                 "With the service's token:\n"
                                 "/debug/pprof/profile?service=NAME&seconds=30   CPU time\n"
                                 "/debug/pprof/wall?service=NAME&seconds=30      wall-clock time\n"
                                 "/debug/pprof/threads?service=NAME              a snapshot\n"
                                 "\n"
                                 "Each of those takes format=pprof|flamegraph|folded|json|text.\n";

static void send_metrics(struct site *site, struct evhttp_request *request) {
    struct buffer text = {0};
    write_metrics(site, &text);
    http_reply(site, request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
               buffer_bytes(&text));
    vec_free(&text);
}

static void on_request(struct evhttp_request *request, void *context) {
    struct site *site = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)) ?: "";
    if (strcmp(path, "/healthz") == 0)
        http_say(site, request, HTTP_OK, "ok");
    else if (strcmp(path, "/metrics") == 0)
        send_metrics(site, request);
    else if (strcmp(path, "/") == 0 || strcmp(path, "/debug/pprof/") == 0)
        http_reply(site, request, HTTP_OK, "text/plain; charset=utf-8",
                   (struct bytes){(const uint8_t *)index_page, strlen(index_page)});
    else if (!http_serve_stacks(site, request, path))
        http_say(site, request, HTTP_NOTFOUND, "there is no such page; / lists them");
}

static void on_resume(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    evconnlistener_enable(((struct site *)context)->listener);
}

// libevent has no limit on connections, and anyone can make one. So we stop accepting for a moment
// whenever half of the daemon's descriptors are in use.
static struct bufferevent *on_connection(struct event_base *events, void *context) {
    struct site *site = context;
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    int lowest_free = fcntl(evconnlistener_get_fd(site->listener), F_DUPFD_CLOEXEC, 0);
    if ((rlim_t)lowest_free > MIN(limit.rlim_cur / 2, DESCRIPTORS_MAX)) {
        struct timeval pause = timeval_of(ACCEPT_PAUSE);
        evconnlistener_disable(site->listener);
        event_add(site->resume, &pause);
    }
    close_fd(&lowest_free);
    struct bufferevent *stream = bufferevent_socket_new(events, -1, 0);
    if (stream) // a caller may go on sending while its answer is being made
        bufferevent_setwatermark(stream, EV_READ, 0, 2 * HEADERS_MAX);
    return stream;
}

static struct addrinfo *resolve(const char *address, struct error *error) {
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")] ||
        strtoul(colon + 1, NULL, 10) > UINT16_MAX) {
        error_set(error, ERROR_BAD_REQUEST,
                  "--http takes HOST:PORT, such as 127.0.0.1:9476 or [::]:9476, not \"%s\"",
                  address);
        return NULL;
    }
    int brackets = *address == '[' && colon[-1] == ']';
    char *host = alloc_format("%.*s", (int)(colon - address) - 2 * brackets, address + brackets);
    struct addrinfo *found = NULL, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int problem = getaddrinfo(host, colon + 1, &hints, &found);
    if (problem)
        error_set(error, ERROR_OTHER, "--http %s: %s", address, gai_strerror(problem));
    free(host);
    return found;
}

// With port 0, only this tells where it is.
static void log_address(struct evconnlistener *listener) {
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    log_line(bound.ss_family == AF_INET6 ? "serving http://[%s]:%s" : "serving http://%s:%s", host,
             port);
}

static struct evconnlistener *listen_at(struct event_base *events, const char *address,
                                        struct error *error) {
    struct addrinfo *found = resolve(address, error);
    if (!found)
        return NULL;
    struct evconnlistener *listener = NULL;
    for (const struct addrinfo *at = found; at && !listener; at = at->ai_next)
        listener = evconnlistener_new_bind(
            events, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
            BACKLOG, at->ai_addr, (int)at->ai_addrlen);
    if (!listener)
        error_set(error, ERROR_OTHER, "cannot listen at %s: %m", address);
    freeaddrinfo(found);
    return listener;
}

struct site *http_start(const char *address, const struct server *server, struct triggers *triggers,
                        struct error *error) {
    struct event_base *events = server->events;
    struct evconnlistener *listener = listen_at(events, address, error);
    if (!listener)
        return NULL;
    struct site *site = NEW(struct site);
    *site = (struct site){server, triggers, clock_read(CLOCK_REALTIME), .listener = listener};
    site->resume = evtimer_new(events, on_resume, site);
    site->http = evhttp_new(events);
    if (!site->http || !evhttp_bind_listener(site->http, site->listener))
        out_of_memory();
    evhttp_set_allowed_methods(site->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(site->http, HEADERS_MAX);
    evhttp_set_max_body_size(site->http, 0);
    evhttp_set_timeout(site->http, IDLE_SECONDS);
    evhttp_set_bevcb(site->http, on_connection, site);
    evhttp_set_gencb(site->http, on_request, site);
    log_address(listener);
    return site;
}

void http_stop(struct site *site) {
    if (!site)
        return;
    http_drop_fetches(site);
    event_free(site->resume);
    evhttp_free(site->http);
    free(site);
}
