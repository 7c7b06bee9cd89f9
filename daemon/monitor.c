#include "daemon/monitor.h"

#include "daemon/http.h"

void monitor_start(struct monitor *monitor, struct server *server) {
    *monitor = (struct monitor){
        .server = server,
        .watcher = {server->events, &server->config, {triggers_after_round, &monitor->triggers}},
        .triggers = {&monitor->watcher, server->dispatcher},
        .start_time = clock_read(CLOCK_REALTIME)};
    monitor_reconfigure(monitor);
}

void monitor_reconfigure(struct monitor *monitor) {
    triggers_restart(&monitor->triggers);
    watcher_restart(&monitor->watcher);
}

void monitor_stop(struct monitor *monitor) {
    http_stop(monitor);
    triggers_free(&monitor->triggers);
    watcher_free(&monitor->watcher);
}
