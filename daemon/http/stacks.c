#include "daemon/http/stacks.h"

#include <event2/bufferevent.h>
#include <event2/keyvalq_struct.h>
#include <strings.h>

#include "daemon/common/log.h"
#include "daemon/config/token.h"
#include "daemon/http/reply.h"
#include "report/format.h"
#include "snapshot/parts.h"

enum { FETCHES_MAX = 64, DEFAULT_SECONDS = 30, SECONDS_MAX = 3600 };
// All HTTP callers take their turns at the dispatcher as one user.
#define HTTP_USER ((uid_t)-1)

enum page_kind { PAGE_CPU, PAGE_WALL, PAGE_SNAPSHOT };

// One request for stacks, from its admission to its answer.
struct fetch {
    LIST_ENTRY(fetch) link;
    struct site *site;
    struct evhttp_request *request;
    struct event *hangup;
    char *service, *caller;
    enum format format;
    struct request wish;
    struct order *order;
    struct part_reader reader;
    struct profile profile;
};

// The configuration may have been reloaded, and the process may have left the service.
static unsigned judge(void *context, const struct process_identity *process, unsigned needed,
                      enum occasion occasion, struct error *error) {
    const struct fetch *fetch = context;
    const struct service *service =
        service_named(&fetch->site->server->config.services, fetch->service);
    if (!service || !service->token_file || needed & ~service->rights ||
        !selector_matches(&service->targets, process))
        return fail_as(error, ERROR_PERMISSION, "it is no longer served as part of this service");
    if (occasion == OCCASION_START)
        log_line("allowed %s process %d by the token of [service %s]", fetch->caller, process->pid,
                 service->name);
    return service->rights;
}

static void free_fetch(struct fetch *fetch) {
    if (fetch->order)
        order_cancel(fetch->order);
    LIST_REMOVE(fetch, link);
    fetch->site->fetch_count--;
    event_free(fetch->hangup);
    part_reader_free(&fetch->reader);
    profile_free(&fetch->profile);
    free(fetch->service);
    free(fetch->caller);
    free(fetch);
}

// libevent frees a request only once it has been answered.
static void give_up(struct fetch *fetch, const char *reason) {
    event_del(fetch->hangup);
    http_say(fetch->site, fetch->request, HTTP_SERVUNAVAIL, "%s", reason);
    free_fetch(fetch);
}

static void on_hangup(evutil_socket_t fd, short what, void *fetch) {
    (void)fd, (void)what;
    give_up(fetch, "the caller hung up");
}

void http_drop_fetches(struct site *site) {
    for (struct fetch *fetch = LIST_FIRST(&site->fetches), *next; fetch; fetch = next) {
        next = LIST_NEXT(fetch, link);
        give_up(fetch, "the daemon is stopping");
    }
}

static void take_part(void *context, struct process *part) {
    profile_add(&((struct fetch *)context)->profile, part);
    process_free(part);
}

static void on_responses(void *context, struct bytes responses, bool is_last) {
    struct fetch *fetch = context;
    const struct snapshot *snapshot = &fetch->reader.snapshot;
    part_reader_feed(&fetch->reader, responses);
    if (!is_last)
        return;
    fetch->order = NULL;
    if (!snapshot->processes.count && !fetch->profile.sampling.period)
        return give_up(fetch, snapshot->failures.count ? snapshot->failures.items->error.message
                                                       : "its processes have exited");
    vec_each (failure, &snapshot->failures)
        profile_add_failure(&fetch->profile, failure);
    struct output output = {.fd = OUTPUT_IN_MEMORY};
    if (fetch->wish.recording.rate)
        report_profile(&fetch->profile, fetch->format, &output);
    else
        report_snapshot(snapshot, fetch->format, &output);
    event_del(fetch->hangup);
    http_reply(fetch->site, fetch->request, HTTP_OK, format_media_type(fetch->format),
               buffer_bytes(&output.text));
    vec_free(&output.text);
    free_fetch(fetch);
}

static bool read_number(const struct evkeyvalq *query, const char *name, long most, long *number,
                        struct error *error) {
    const char *text = evhttp_find_header(query, name);
    char *end;
    if (!text)
        return true;
    *number = strtol(text, &end, 10);
    return (!*end && *number > 0 && *number <= most) ||
           fail(error, "%s takes a whole number from 1 to %ld", name, most);
}

static bool read_wish(struct fetch *fetch, enum page_kind kind, const struct evkeyvalq *query,
                      struct error *error) {
    long seconds = DEFAULT_SECONDS, rate = DEFAULT_RATE;
    if (!read_number(query, "seconds", SECONDS_MAX, &seconds, error) ||
        !read_number(query, "rate", RATE_MAX, &rate, error))
        return false;
    fetch->wish = (struct request){.id = 1, .timeout = DEFAULT_TIMEOUT};
    if (kind != PAGE_SNAPSHOT)
        fetch->wish.recording = (struct recording){.rate = (uint32_t)rate,
                                                   .duration = seconds * SECOND,
                                                   .interval = DEFAULT_INTERVAL,
                                                   .on_cpu = kind == PAGE_CPU};
    const char *format = evhttp_find_header(query, "format") ?: "pprof";
    for (size_t i = 0; format_names[i]; i++)
        if (strcasecmp(format, format_names[i]) == 0)
            fetch->format = FORMAT_TEXT + i;
    return fetch->format || fail(error, "format takes pprof, flamegraph, folded, json or text");
}

static struct pid_list processes_of(struct watcher *watcher, const struct service *service) {
    struct pid_list pids = {0};
    watcher_discover(watcher);
    vec_each (watched, &watcher->watched)
        if ((*watched)->service == service && !(*watched)->is_dropped &&
            process_exists(&(*watched)->identity))
            vec_push(&pids, (*watched)->identity.pid);
    return pids;
}

static void start(const struct fetch *admitted, const struct service *service) {
    struct site *site = admitted->site;
    struct pid_list pids = processes_of(&site->triggers->watcher, service);
    if (!pids.count)
        return http_say(site, admitted->request, HTTP_SERVUNAVAIL,
                        "no process of this service is running");
    struct fetch *fetch = memcpy(NEW(struct fetch), admitted, sizeof *admitted);
    fetch->service = alloc_format("%s", service->name);
    fetch->caller = alloc_format("%s", admitted->caller);
    fetch->reader = (struct part_reader){take_part, fetch};
    LIST_INSERT_HEAD(&site->fetches, fetch, link);
    site->fetch_count++;
    int socket = bufferevent_getfd(
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(fetch->request)));
    fetch->hangup = event_new(site->server->events, socket, EV_CLOSED, on_hangup, fetch);
    event_add(fetch->hangup, NULL);
    struct request request = fetch->wish;
    request.pids = pids.items;
    request.pid_count = pids.count;
    fetch->order =
        dispatcher_submit(site->server->dispatcher, &(struct caller){HTTP_USER, judge, fetch},
                          &request, on_responses, fetch);
    vec_free(&pids);
}

// Answers the request itself if it gives NULL.
static const struct service *admit(const struct fetch *fetch, const char *name) {
    const struct service_list *services = &fetch->site->server->config.services;
    const struct service *service = name                   ? service_named(services, name)
                                    : services->count == 1 ? services->items
                                                           : NULL;
    const char *shown =
        evhttp_find_header(evhttp_request_get_input_headers(fetch->request), "Authorization");
    struct error problem = {0};
    if (service && service->token_file && shown &&
        token_is_shown(service->token_file, shown, &problem))
        return service;
    int status = !service              ? HTTP_NOTFOUND
                 : service->token_file ? HTTP_UNAUTHORIZED
                                       : HTTP_FORBIDDEN;
    const char *reason = !service ? "?service= must name a [service] of the configuration"
                         : !service->token_file
                             ? "this service has no token_file, so its stacks are not served"
                             : "this needs the service's token, as a bearer token or a password";
    log_refusal("refused %s: %s", fetch->caller, *problem.message ? problem.message : reason);
    http_say(fetch->site, fetch->request, status, "%s", reason);
    return NULL;
}

static void serve(struct fetch *fetch, enum page_kind kind, const struct evkeyvalq *query) {
    const struct service *service = admit(fetch, evhttp_find_header(query, "service"));
    struct error error;
    if (!service)
        return;
    if (!read_wish(fetch, kind, query, &error))
        return http_say(fetch->site, fetch->request, HTTP_BADREQUEST, "%s", error.message);
    if (fetch->site->fetch_count == FETCHES_MAX)
        return http_say(fetch->site, fetch->request, HTTP_SERVUNAVAIL,
                        "too many requests for stacks at once: the most is %d", FETCHES_MAX);
    start(fetch, service);
}

bool http_serve_stacks(struct site *site, struct evhttp_request *request, const char *path) {
    // The last two are where collectors look by default.
    static const struct {
        const char *path;
        enum page_kind kind;
    } pages[] = {{"/debug/pprof/profile", PAGE_CPU},
                 {"/debug/pprof/wall", PAGE_WALL},
                 {"/debug/pprof/threads", PAGE_SNAPSHOT},
                 {"/debug/pprof/goroutine", PAGE_SNAPSHOT},
                 {"/debug/fgprof", PAGE_WALL}};
    size_t page = 0;
    while (page < COUNT_OF(pages) && strcmp(path, pages[page].path) != 0)
        page++;
    if (page == COUNT_OF(pages))
        return false;
    struct fetch fetch = {.site = site, .request = request};
    evhttp_connection_get_peer(evhttp_request_get_connection(request), &fetch.caller,
                               &(ev_uint16_t){0});
    struct evkeyvalq query;
    if (evhttp_parse_query_str(evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request)) ?: "",
                               &query))
        http_say(site, request, HTTP_BADREQUEST, "the query is not of the form a=1&b=2");
    else
        serve(&fetch, pages[page].kind, &query);
    evhttp_clear_headers(&query);
    return true;
}
