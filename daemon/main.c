// stackpeekd: answers snapshot requests on a Unix socket, and keeps what it learns between them.
#include <event2/listener.h>
#include <getopt.h>
#include <libgen.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/client.h"
#include "daemon/listener.h"
#include "daemon/log.h"
#include "snapshot/connection.h"

enum { EXIT_USAGE = 2, CLIENTS_MAX = 4096 };

static const char help[] =
    "Usage: stackpeekd [--socket PATH] [--cache-size MIB]\n"
    "\n"
    "Serves stackpeek and other clients, for its own user and root. Runs in the foreground.\n"
    "\n"
    "  --socket PATH      where to listen; the default is $STACKPEEK_SOCKET, else\n"
    "                     /run/stackpeek/stackpeek.sock for root and\n"
    "                     $XDG_RUNTIME_DIR/stackpeek.sock for other users\n"
    "  --cache-size MIB   memory that each worker may keep between requests (default 512)\n";

struct settings {
    char *socket;
    size_t cache_limit;
};

static _Noreturn void exit_with_usage_hint(void) {
    fputs("Try 'stackpeekd --help'.\n", stderr);
    exit(EXIT_USAGE);
}

static size_t parse_cache_size(const char *text) {
    char *end;
    unsigned long size = strtoul(text, &end, 10);
    if (end == text || *end || size > MIB) {
        log_line("--cache-size takes a number of MiB, not \"%s\"", text);
        exit_with_usage_hint();
    }
    return size * MIB;
}

static char *choose_socket(const char *named) {
    if (named && *named)
        return alloc_format("%s", named);
    char *path = default_socket_path(geteuid() == 0);
    if (!path) {
        log_line("XDG_RUNTIME_DIR is not set, so name a socket with --socket");
        exit_with_usage_hint();
    }
    char *directory = alloc_format("%s", path);
    mkdir(dirname(directory), 0755);
    free(directory);
    return path;
}

static struct settings parse_arguments(int count, char **arguments) {
    static const struct option options[] = {
        {"socket", required_argument, NULL, 's'},
        {"cache-size", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };
    const char *socket = getenv(SOCKET_VARIABLE);
    size_t cache_limit = DEFAULT_CACHE_LIMIT;
    for (int option; (option = getopt_long(count, arguments, "h", options, NULL)) != -1;) {
        if (option == 's')
            socket = optarg;
        else if (option == 'c')
            cache_limit = parse_cache_size(optarg);
        else if (option == 'h' || option == 'v')
            exit(fputs(option == 'h' ? help : "stackpeekd " STACKPEEK_VERSION "\n", stdout) < 0);
        else
            exit_with_usage_hint();
    }
    if (optind < count) {
        log_line("unexpected argument \"%s\"", arguments[optind]);
        exit_with_usage_hint();
    }
    return (struct settings){choose_socket(socket), cache_limit};
}

// Returns how many clients that leaves room for, beside the helper processes' descriptors.
static size_t raise_descriptor_limit(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return MIN(limit.rlim_max / 2, CLIENTS_MAX);
}

static void on_connection(struct evconnlistener *acceptor, evutil_socket_t socket,
                          struct sockaddr *address, int length, void *server) {
    (void)acceptor, (void)address, (void)length;
    server_admit(server, socket);
}

static void on_quit(evutil_socket_t signal, short what, void *events) {
    (void)signal, (void)what;
    event_base_loopbreak(events);
}

static void serve(struct server *server, const struct settings *settings) {
    struct listener listener;
    struct error error;
    if (!listener_open(&listener, settings->socket, &error)) {
        log_line("%s", error.message);
        exit(EXIT_FAILURE);
    }
    server->dispatcher = dispatcher_new(server->events, true, settings->cache_limit);
    struct evconnlistener *acceptor = evconnlistener_new(server->events, on_connection, server,
                                                         LEV_OPT_CLOSE_ON_EXEC, 0, listener.fd);
    log_line("listening at %s", settings->socket);
    event_base_dispatch(server->events);
    evconnlistener_free(acceptor);
    listener_close(&listener);
    server_drop_clients(server);
    dispatcher_free(server->dispatcher);
}

int main(int count, char **arguments) {
    static const int quit_signals[] = {SIGTERM, SIGINT, SIGHUP};
    struct settings settings = parse_arguments(count, arguments);
    struct server server = {.events = event_base_new(), .client_limit = raise_descriptor_limit()};
    if (!server.events)
        return EXIT_FAILURE; // libevent has said why
    signal(SIGPIPE, SIG_IGN);
    struct event *quits[COUNT_OF(quit_signals)];
    for (size_t i = 0; i < COUNT_OF(quits); i++) {
        quits[i] = evsignal_new(server.events, quit_signals[i], on_quit, server.events);
        event_add(quits[i], NULL);
    }
    serve(&server, &settings);
    for (size_t i = 0; i < COUNT_OF(quits); i++)
        event_free(quits[i]);
    event_base_free(server.events);
    free(settings.socket);
    return EXIT_SUCCESS;
}
