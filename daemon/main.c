// stackpeekd: answers snapshot requests on a Unix socket, and keeps what it learns between them.
#include <event2/listener.h>
#include <getopt.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/io.h"
#include "daemon/common/log.h"
#include "daemon/http/http.h"
#include "daemon/socket/listener.h"
#include "daemon/socket/systemd.h"
#include "snapshot/connection.h"

enum { EXIT_USAGE = 2, CLIENTS_MAX = 8192 };

static const char help[] =
    "Usage: stackpeekd [--socket PATH] [--config FILE] [--http HOST:PORT] [--cache-size MIB]\n"
    "\n"
    "Serves stackpeek and other clients, for its own user and root. Runs in the foreground.\n"
    "\n"
    "  --socket PATH      where to listen; the default is $STACKPEEK_SOCKET, else\n"
    "                     /run/stackpeek/stackpeek.sock for root and\n"
    "                     $XDG_RUNTIME_DIR/stackpeek.sock for other users\n"
    "  --config FILE      grants for other users, and services to watch; SIGHUP reads it again\n"
    "  --http HOST:PORT   serve metrics, a health check and the services' profiles\n"
    "  --cache-size MIB   memory that each worker may keep between requests (default 512)\n"
    "\n"
    "Examples:\n"
    "  $ sudo stackpeekd\n"
    "  $ stackpeekd --config /etc/stackpeek.conf --http 127.0.0.1:9476\n";

struct settings {
    char *socket;
    const char *config, *http;
    size_t cache_limit;
};

struct daemon {
    struct settings settings;
    struct server server;
    struct triggers triggers;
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
    if (systemd_passed_count())
        return NULL;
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
        {"config", required_argument, NULL, 'f'},
        {"cache-size", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {"http", required_argument, NULL, 'w'},
        {0},
    };
    const char *socket = getenv(SOCKET_VARIABLE), *config = NULL, *http = NULL;
    size_t cache_limit = DEFAULT_CACHE_LIMIT;
    for (int option; (option = getopt_long(count, arguments, "h", options, NULL)) != -1;) {
        if (option == 's')
            socket = optarg;
        else if (option == 'f')
            config = optarg;
        else if (option == 'w')
            http = optarg;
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
    return (struct settings){choose_socket(socket), config, http, cache_limit};
}

static void on_connection(struct evconnlistener *acceptor, evutil_socket_t socket,
                          struct sockaddr *address, int length, void *server) {
    (void)acceptor, (void)address, (void)length;
    server_admit(server, socket);
}

static void reload(struct daemon *daemon) {
    struct server *server = &daemon->server;
    struct error error;
    server->has_bad_config = !config_load(&server->config, daemon->settings.config, &error);
    if (server->has_bad_config)
        return log_line("%s; the old rules stay", error.message);
    triggers_restart(&daemon->triggers);
    log_line("reloaded %s", daemon->settings.config);
}

static void on_signal(evutil_socket_t signal, short what, void *context) {
    (void)what;
    struct daemon *daemon = context;
    if (signal != SIGHUP)
        event_base_loopbreak(daemon->server.events);
    else if (!daemon->settings.config)
        log_line("nothing to reload: there is no --config file");
    else
        reload(daemon);
}

static _Noreturn void exit_with(const struct error *error) {
    log_line("%s", error->message);
    exit(error->code == ERROR_BAD_REQUEST ? EXIT_USAGE : EXIT_FAILURE);
}

static void serve(struct daemon *daemon) {
    const struct settings *settings = &daemon->settings;
    struct server *server = &daemon->server;
    struct listener listener;
    struct error error;
    if ((settings->config && !config_load(&server->config, settings->config, &error)) ||
        !listener_open(&listener, settings->socket, &error))
        exit_with(&error);
    server->dispatcher = dispatcher_new(server->events, true, settings->cache_limit);
    triggers_start(&daemon->triggers, server->events, &server->config, server->dispatcher);
    struct site *site = NULL;
    if (settings->http && !(site = http_start(settings->http, server, &daemon->triggers, &error))) {
        listener_close(&listener);
        exit_with(&error);
    }
    struct evconnlistener *acceptor = evconnlistener_new(server->events, on_connection, server,
                                                         LEV_OPT_CLOSE_ON_EXEC, 0, listener.fd);
    log_line("listening at %s", listener.path ?: "the socket from the service manager");
    systemd_notify("READY=1");
    event_base_dispatch(server->events);
    systemd_notify("STOPPING=1");
    evconnlistener_free(acceptor);
    listener_close(&listener);
    http_stop(site);
    triggers_free(&daemon->triggers);
    server_drop_clients(server);
    dispatcher_free(server->dispatcher);
    config_free(&server->config);
}

int main(int count, char **arguments) {
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP};
    static struct daemon daemon;
    daemon.settings = parse_arguments(count, arguments);
    struct event_base *events = event_base_new();
    // Clients leave half of the descriptors for the helper processes.
    size_t descriptors = raise_descriptor_limit();
    daemon.server =
        (struct server){events, .accounts.connection_limit = MIN(descriptors / 2, CLIENTS_MAX)};
    if (!events)
        return EXIT_FAILURE; // libevent has said why
    signal(SIGPIPE, SIG_IGN);
    struct event *handlers[COUNT_OF(signals)];
    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        handlers[i] = evsignal_new(events, signals[i], on_signal, &daemon);
        event_add(handlers[i], NULL);
    }
    serve(&daemon);
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        event_free(handlers[i]);
    event_base_free(events);
    free(daemon.settings.socket);
    return EXIT_SUCCESS;
}
