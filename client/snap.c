// stackpeek snap: the stacks of live processes, or of a core file.
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <strings.h>
#include <unistd.h>

#include "client/cli.h"
#include "client/debuginfod.h"
#include "client/output_file.h"
#include "report/json.h"
#include "report/text.h"
#include "snapshot/connection.h"
#include "snapshot/core.h"
#include "snapshot/local.h"

struct snap {
    struct request request;
    VEC(pid_t) pids;
    struct core_paths core;
    enum format format;
    const char *output_path, *socket;
    bool no_daemon, freeze, shows_go_runtime;
    int64_t fetch_timeout; // 0 without --debuginfod
};

// One argument may hold several, as "$(pgrep NAME)" gives them.
static void parse_pids(struct snap *snap, const char *text) {
    static const char separators[] = " \t\r\n,";
    const char *at = text + strspn(text, separators);
    do {
        char *end;
        long pid = strtol(at, &end, 10);
        if (!isdigit((unsigned char)*at) || pid <= 0 || pid > INT_MAX ||
            (*end && !strchr(separators, *end)))
            usage_error("\"%s\" is neither a process id nor a command%s", text,
                        isalpha((unsigned char)*at) ? "; to go by name, use --name" : "");
        vec_push(&snap->pids, (pid_t)pid);
        at = end + strspn(end, separators);
    } while (*at);
}

static void take_sysroot(struct snap *snap, const char *path) {
    char *debug_dir = alloc_format("%s/usr/lib/debug", path);
    if (access(path, X_OK))
        usage_error("--sysroot %s: %m", path);
    if (access(debug_dir, X_OK) == 0)
        add_debug_dir(&snap->request.debug_dirs, debug_dir);
    free(debug_dir);
    snap->core.sysroot = path;
}

static void check_core_options(const struct snap *snap) {
    const struct request *request = &snap->request;
    if (!snap->core.core && snap->core.executable)
        usage_error("--exe names the executable of a --core");
    if (snap->core.core && (request->pid_count || request->names.count))
        usage_error("give either --core or live processes");
    if (snap->core.core && request->engine != ENGINE_NATIVE)
        usage_error("--engine libunwind needs a live process");
}

enum {
    NAME = 256,
    CORE,
    EXE,
    SYSROOT,
    THREAD,
    FORMAT,
    NO_SOURCE,
    RUNTIME,
    DEBUG_DIR,
    DEBUGINFOD,
    STOP,
    FREEZE,
    ENGINE,
    TIMEOUT,
    SOCKET,
    NO_DAEMON
};

static void take_option(struct snap *snap, int option) {
    struct request *request = &snap->request;
    switch (option) {
    case NAME:
        return text_list_add(&request->names, alloc_format("%s", optarg));
    case CORE:
        if (snap->core.core)
            usage_error("--core takes one file at a time");
        snap->core.core = optarg;
        break;
    case EXE:
        snap->core.executable = optarg;
        break;
    case SYSROOT:
        return take_sysroot(snap, optarg);
    case THREAD:
        return text_list_add(&request->threads, alloc_format("%s", optarg));
    case DEBUG_DIR:
        return add_debug_dir(&request->debug_dirs, optarg);
    case DEBUGINFOD:
        snap->fetch_timeout = parse_debuginfod(optarg);
        break;
    case FORMAT:
        snap->format = parse_format(optarg);
        break;
    case 'o':
        snap->output_path = strcmp(optarg, "-") ? optarg : NULL;
        break;
    case NO_SOURCE:
        request->no_source = true;
        break;
    case RUNTIME:
        snap->shows_go_runtime = true;
        break;
    case STOP:
        request->stop =
            parse_choice("--stop", optarg, (const char *const[]){"auto", "never", "always", NULL});
        break;
    case FREEZE:
        snap->freeze = true;
        break;
    case ENGINE:
        request->engine =
            parse_choice("--engine", optarg, (const char *const[]){"native", "libunwind", NULL});
        break;
    case TIMEOUT:
        request->timeout = parse_duration("--timeout", optarg);
        break;
    case SOCKET:
        snap->socket = optarg;
        break;
    case NO_DAEMON:
        snap->no_daemon = true;
        break;
    }
}

static void parse_arguments(struct snap *snap, int count, char **arguments) {
    static const struct option options[] = {
        {"name", required_argument, NULL, NAME},
        {"core", required_argument, NULL, CORE},
        {"exe", required_argument, NULL, EXE},
        {"sysroot", required_argument, NULL, SYSROOT},
        {"thread", required_argument, NULL, THREAD},
        {"format", required_argument, NULL, FORMAT},
        {"output", required_argument, NULL, 'o'},
        {"no-source", no_argument, NULL, NO_SOURCE},
        {"runtime", no_argument, NULL, RUNTIME},
        {"debug-dir", required_argument, NULL, DEBUG_DIR},
        {"debuginfod", optional_argument, NULL, DEBUGINFOD},
        {"stop", required_argument, NULL, STOP},
        {"freeze", no_argument, NULL, FREEZE},
        {"engine", required_argument, NULL, ENGINE},
        {"timeout", required_argument, NULL, TIMEOUT},
        {"socket", required_argument, NULL, SOCKET},
        {"no-daemon", no_argument, NULL, NO_DAEMON},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = next_option(count, arguments, "o:", options)) != -1;)
        take_option(snap, option);
    for (int i = optind; i < count; i++)
        parse_pids(snap, arguments[i]);
    snap->request.pids = snap->pids.items;
    snap->request.pid_count = snap->pids.count;
    if (snap->freeze && snap->request.stop == STOP_NEVER)
        usage_error("--freeze stops threads, and --stop never forbids that");
    if (snap->freeze)
        snap->request.stop = STOP_FREEZE;
    if (snap->socket && snap->no_daemon)
        usage_error("--socket names a daemon, and --no-daemon forbids asking one");
    if (!snap->format)
        snap->format =
            snap->output_path && strcasecmp(strrchr(snap->output_path, '.') ?: "", ".json") == 0
                ? FORMAT_JSON
                : FORMAT_TEXT;
    check_core_options(snap);
    struct error error;
    if (!(snap->core.core ? request_check_options : request_check)(&snap->request, &error))
        usage_error("%s", error.message);
}

static bool is_refusal(const struct failure *failure) {
    return failure->pid && failure->error.code == ERROR_PERMISSION;
}

// A daemon that was not named may grant less than the kernel lets us see by ourselves.
static void retry_refused(const struct snap *snap, struct snapshot *snapshot) {
    VEC(pid_t) pids = {0};
    __typeof__(snapshot->failures) failures = snapshot->failures;
    memset(&snapshot->failures, 0, sizeof snapshot->failures);
    vec_each (failure, &failures)
        if (is_refusal(failure))
            vec_push(&pids, failure->pid);
        else
            vec_push(&snapshot->failures, *failure);
    struct request request = snap->request;
    request.pids = pids.items;
    request.pid_count = pids.count;
    request.names.count = 0;
    if (pids.count)
        local_finish(local_snapshot(&request, snapshot));
    vec_free(&pids);
    vec_free(&failures);
}

// False if no daemon is there for us, so that we must do the work ourselves.
static bool ask_daemon(const struct snap *snap, struct snapshot *snapshot) {
    const char *named = snap->socket ?: getenv(SOCKET_VARIABLE);
    struct failure failure = {0};
    if (named && (*named || snap->socket)) {
        if (!daemon_snapshot(named, false, &snap->request, snapshot, &failure.error))
            vec_push(&snapshot->failures, failure);
        return true;
    }
    bool is_served = false;
    for (int is_for_root = 1; is_for_root >= 0 && !is_served; is_for_root--) {
        char *path = default_socket_path(is_for_root);
        is_served = path && daemon_snapshot(path, true, &snap->request, snapshot, NULL);
        free(path);
    }
    retry_refused(snap, snapshot);
    return is_served;
}

static void report(const struct snap *snap, const struct snapshot *snapshot,
                   struct output *output) {
    output->shows_go_runtime = snap->shows_go_runtime;
    if (snap->format == FORMAT_JSON)
        report_json(snapshot, output);
    else
        report_text(snapshot, output);
}

static bool print(const struct snap *snap, const struct snapshot *snapshot) {
    if (!snap->output_path) {
        struct output output = standard_output();
        report(snap, snapshot, &output);
        return finish_output(&output, "standard output");
    }
    struct output_file file;
    if (!output_file_open(&file, snap->output_path))
        return false;
    report(snap, snapshot, &file.output);
    return output_file_close(&file, snapshot->processes.count || snap->format == FORMAT_JSON);
}

// Returns the front, if the work was done here.
static struct local_front *take_snapshot(const struct snap *snap, struct snapshot *snapshot) {
    if (snap->core.core)
        core_snapshot(&snap->core, &snap->request, snapshot);
    else if (snap->no_daemon || !ask_daemon(snap, snapshot))
        return local_snapshot(&snap->request, snapshot);
    return NULL;
}

// Only a snapshot shows which files are needed, and only a worker may read them: so a second one
// is taken. The first stands if a process has gone meanwhile.
static void retake_with_fetched_files(struct snap *snap, struct snapshot *snapshot) {
    if (!debuginfod_fetch_missing(snapshot, &snap->request, snap->fetch_timeout))
        return;
    struct snapshot second = {0};
    local_finish(take_snapshot(snap, &second));
    bool is_whole = second.processes.count >= snapshot->processes.count;
    snapshot_free(is_whole ? snapshot : &second);
    if (is_whole)
        *snapshot = second;
}

int command_snap(int count, char **arguments) {
    struct snap snap = {.request = {.id = 1, .timeout = DEFAULT_TIMEOUT}};
    parse_arguments(&snap, count, arguments);
    struct snapshot snapshot = {0};
    struct local_front *front = take_snapshot(&snap, &snapshot);
    if (snap.fetch_timeout) {
        local_finish(front);
        front = NULL;
        retake_with_fetched_files(&snap, &snapshot);
    }
    snapshot_sort(&snapshot, snap.pids.items, snap.pids.count);
    bool ok = print(&snap, &snapshot) && !snapshot.failures.count;
    vec_each (failure, &snapshot.failures) {
        if (failure->pid)
            complain("process %d: %s", failure->pid, failure->error.message);
        else
            complain("%s", failure->error.message);
    }
    local_finish(front);
    snapshot_free(&snapshot);
    vec_free(&snap.pids);
    text_list_free(&snap.request.names);
    text_list_free(&snap.request.threads);
    text_list_free(&snap.request.debug_dirs);
    return ok ? 0 : EXIT_UNREADABLE;
}
