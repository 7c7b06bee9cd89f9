#include "client/common/selection.h"

#include <ctype.h>
#include <strings.h>
#include <unistd.h>

struct selection selection_for_snapshot(void) {
    return (struct selection){{.id = 1, .timeout = DEFAULT_TIMEOUT}};
}

struct selection selection_for_recording(void) {
    struct selection selection = selection_for_snapshot();
    selection.request.recording =
        (struct recording){.rate = DEFAULT_RATE, .interval = DEFAULT_INTERVAL};
    return selection;
}

void selection_free(struct selection *selection) {
    vec_free(&selection->pids);
    text_list_free(&selection->request.names);
    text_list_free(&selection->request.threads);
    text_list_free(&selection->request.debug_dirs);
}

static uint32_t parse_rate(const char *text) {
    char *unit;
    long rate = strtol(text, &unit, 10);
    unit += strspn(unit, " ");
    if (rate < 1 || rate > RATE_MAX || (*unit && strcasecmp(unit, "Hz") != 0))
        usage_error("--rate takes a whole number of samples a second, from 1 to %d, not \"%s\"",
                    RATE_MAX, text);
    return (uint32_t)rate;
}

void selection_take_option(struct selection *selection, int option) {
    struct request *request = &selection->request;
    switch (option) {
    case OPTION_NAME:
        return text_list_add(&request->names, alloc_format("%s", optarg));
    case OPTION_THREAD:
        return text_list_add(&request->threads, alloc_format("%s", optarg));
    case OPTION_DEBUG_DIR:
        return add_debug_dir(&request->debug_dirs, optarg);
    case OPTION_NO_SOURCE:
        request->no_source = true;
        break;
    case OPTION_STOP:
        request->stop =
            parse_choice("--stop", optarg, (const char *const[]){"auto", "never", "always", NULL});
        break;
    case OPTION_TIMEOUT:
        request->timeout = parse_duration("--timeout", optarg);
        break;
    case OPTION_SOCKET:
        selection->socket = optarg;
        break;
    case OPTION_NO_DAEMON:
        selection->no_daemon = true;
        break;
    case OPTION_RATE:
        request->recording.rate = parse_rate(optarg);
        break;
    case OPTION_ON_CPU:
        request->recording.on_cpu = true;
        break;
    case OPTION_CHILDREN:
        request->recording.follows_children = true;
        break;
    }
    if (selection->socket && selection->no_daemon)
        usage_error("--socket names a daemon, and --no-daemon forbids asking one");
}

// One argument may hold several, as "$(pgrep NAME)" gives them.
static void parse_pids(struct selection *selection, const char *text) {
    static const char separators[] = " \t\r\n,";
    const char *at = text + strspn(text, separators);
    do {
        char *end;
        long pid = strtol(at, &end, 10);
        if (!isdigit((unsigned char)*at) || pid <= 0 || pid > INT_MAX ||
            (*end && !strchr(separators, *end)))
            usage_error("\"%s\" is neither a process id nor a command%s", text,
                        strchr(text, '/') && access(text, X_OK) == 0
                            ? "; to start a program, use stackpeek record -- PROGRAM"
                        : strchr(text, '.') && access(text, F_OK) == 0
                            ? "; --core reads one core file"
                        : isalpha((unsigned char)*at) ? "; to go by name, use --name"
                                                      : "");
        vec_push(&selection->pids, (pid_t)pid);
        at = end + strspn(end, separators);
    } while (*at);
}

void selection_take_pids(struct selection *selection, int count, char **arguments) {
    for (int i = optind; i < count; i++)
        parse_pids(selection, arguments[i]);
    selection->request.pids = selection->pids.items;
    selection->request.pid_count = selection->pids.count;
}

void selection_check(const struct selection *selection) {
    struct error error;
    if (!request_check(&selection->request, &error))
        usage_error("%s", error.message);
}

struct daemon_choices selection_daemons(const struct selection *selection) {
    return selection->no_daemon ? (struct daemon_choices){0} : daemon_choices(selection->socket);
}
