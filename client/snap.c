// stackpeek snap: the stacks of live processes, or of a core file.
#include <ctype.h>
#include <unistd.h>

#include "client/common/debuginfod.h"
#include "client/common/output_file.h"
#include "client/common/selection.h"
#include "explain/progress.h"
#include "snapshot/connection.h"
#include "snapshot/core.h"
#include "snapshot/local.h"

#define LOOK_INTERVAL (200 * MILLISECOND)
enum { LOOKS_MAX = 10000 };

struct snap {
    struct selection selection;
    struct destination destination;
    struct core_paths core;
    bool freeze;
    long looks;
    int64_t interval;
    int64_t fetch_timeout; // 0 without --debuginfod
};

static long parse_looks(const char *text) {
    char *end;
    long looks = strtol(text, &end, 10);
    if (*end || looks < 1 || looks > LOOKS_MAX)
        usage_error("--repeat takes a number from 1 to %d, not \"%s\"", LOOKS_MAX, text);
    return looks;
}

static void take_sysroot(struct snap *snap, const char *path) {
    char *debug_dir = alloc_format("%s/usr/lib/debug", path);
    if (access(path, X_OK))
        usage_error("--sysroot %s: %m", path);
    if (access(debug_dir, X_OK) == 0)
        add_debug_dir(&snap->selection.request.debug_dirs, debug_dir);
    free(debug_dir);
    snap->core.sysroot = path;
}

static bool is_file(const char *argument) {
    return !isdigit((unsigned char)*argument) && access(argument, F_OK) == 0;
}

// gdb takes the two without options.
static void refuse_bare_executable(const struct snap *snap, int count, char **operands) {
    if (count == (snap->core.core ? 1 : 2) && is_file(operands[0]) && is_file(operands[count - 1]))
        usage_error("give a core file and its executable as --core CORE --exe EXE");
}

static void check_core_options(const struct snap *snap) {
    const struct request *request = &snap->selection.request;
    if (!snap->core.core && snap->core.executable)
        usage_error("--exe names the executable of a --core");
    if (snap->core.core && (request->pid_count || request->names.count))
        usage_error("give either --core or live processes");
    if (snap->interval && snap->looks < 2)
        usage_error("--interval is the time between the looks of --repeat");
    if (snap->core.core && snap->looks > 1)
        usage_error("--repeat needs a live process");
    if (snap->core.core && request->engine != ENGINE_NATIVE)
        usage_error("--engine libunwind needs a live process");
}

enum {
    CORE = FIRST_OWN_OPTION,
    EXE,
    SYSROOT,
    FORMAT,
    RUNTIME,
    DEBUGINFOD,
    FREEZE,
    ENGINE,
    REPEAT,
    INTERVAL
};

static void take_option(struct snap *snap, int option) {
    struct request *request = &snap->selection.request;
    switch (option) {
    case REPEAT:
        snap->looks = parse_looks(optarg);
        request->with_usage = snap->looks > 1;
        break;
    case INTERVAL:
        snap->interval = parse_duration("--interval", optarg);
        break;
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
    case DEBUGINFOD:
        snap->fetch_timeout = parse_debuginfod(optarg);
        break;
    case FORMAT:
        snap->destination.format = parse_format(optarg);
        break;
    case 'o':
        snap->destination.path = optarg;
        break;
    case RUNTIME:
        snap->destination.shows_go_runtime = true;
        break;
    case FREEZE:
        snap->freeze = true;
        break;
    case ENGINE:
        request->engine =
            parse_choice("--engine", optarg, (const char *const[]){"native", "libunwind", NULL});
        break;
    default:
        selection_take_option(&snap->selection, option);
    }
}

static void parse_arguments(struct snap *snap, int count, char **arguments) {
    static const struct option options[] = {
        SELECTION_OPTIONS,
        {"repeat", required_argument, NULL, REPEAT},
        {"interval", required_argument, NULL, INTERVAL},
        {"core", required_argument, NULL, CORE},
        {"exe", required_argument, NULL, EXE},
        {"sysroot", required_argument, NULL, SYSROOT},
        {"format", required_argument, NULL, FORMAT},
        {"output", required_argument, NULL, 'o'},
        {"runtime", no_argument, NULL, RUNTIME},
        {"debuginfod", optional_argument, NULL, DEBUGINFOD},
        {"freeze", no_argument, NULL, FREEZE},
        {"engine", required_argument, NULL, ENGINE},
        {0},
    };
    for (int option; (option = next_option(count, arguments, "o:", options)) != -1;)
        take_option(snap, option);
    refuse_bare_executable(snap, count - optind, arguments + optind);
    selection_take_pids(&snap->selection, count, arguments);
    if (snap->freeze && snap->selection.request.stop == STOP_NEVER)
        usage_error("--freeze stops threads, and --stop never forbids that");
    if (snap->freeze)
        snap->selection.request.stop = STOP_FREEZE;
    destination_settle(&snap->destination);
    check_core_options(snap);
    struct error error;
    if (!(snap->core.core ? request_check_options : request_check)(&snap->selection.request,
                                                                   &error))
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
    struct request request = snap->selection.request;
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
    const struct request *request = &snap->selection.request;
    struct daemon_choices daemons = selection_daemons(&snap->selection);
    struct failure failure = {0};
    if (daemons.is_named) {
        if (!daemon_snapshot(*daemons.paths, false, request, snapshot, &failure.error))
            vec_push(&snapshot->failures, failure);
        return true;
    }
    bool is_served = false;
    for (size_t i = 0; i < daemons.count && !is_served; i++)
        is_served = daemon_snapshot(daemons.paths[i], true, request, snapshot, NULL);
    retry_refused(snap, snapshot);
    return is_served;
}

// Returns the front, if the work was done here.
static struct local_front *take_snapshot(const struct snap *snap, struct snapshot *snapshot) {
    if (snap->core.core)
        core_snapshot(&snap->core, &snap->selection.request, snapshot);
    else if (!ask_daemon(snap, snapshot))
        return local_snapshot(&snap->selection.request, snapshot);
    return NULL;
}

// Only a snapshot shows which files are needed, and only a worker may read them: so a second one
// is taken. The first stands if a process has gone meanwhile.
static void retake_with_fetched_files(struct snap *snap, struct snapshot *snapshot) {
    if (!debuginfod_fetch_missing(snapshot, &snap->selection.request, snap->fetch_timeout))
        return;
    struct snapshot second = {0};
    local_finish(take_snapshot(snap, &second));
    bool is_whole = second.processes.count >= snapshot->processes.count;
    snapshot_free(is_whole ? snapshot : &second);
    if (is_whole)
        *snapshot = second;
}

// Replaces the first look with the last that found a process.
static void look_again_and_again(const struct snap *snap, struct snapshot *snapshot) {
    struct history history = {0};
    history_add(&history, snapshot);
    while (history.looks < snap->looks && snapshot->processes.count) {
        struct timespec pause = timespec_of(snap->interval ?: LOOK_INTERVAL);
        nanosleep(&pause, NULL);
        struct snapshot next = {0};
        local_finish(take_snapshot(snap, &next));
        if (!next.processes.count) {
            complain("nothing was left to look at after %u of %ld looks", history.looks,
                     snap->looks);
            snapshot_free(&next);
            break;
        }
        snapshot_free(snapshot);
        *snapshot = next;
        history_add(&history, snapshot);
    }
    history_finish(&history, snapshot);
}

int command_snap(int count, char **arguments) {
    struct snap snap = {selection_for_snapshot()};
    parse_arguments(&snap, count, arguments);
    struct snapshot snapshot = {0};
    struct local_front *front = take_snapshot(&snap, &snapshot);
    if (snap.fetch_timeout || snap.looks > 1) {
        local_finish(front);
        front = NULL;
    }
    if (snap.fetch_timeout)
        retake_with_fetched_files(&snap, &snapshot);
    if (snap.looks > 1)
        look_again_and_again(&snap, &snapshot);
    snap.destination.merges_processes = snap.selection.request.names.count;
    snapshot_sort(&snapshot, snap.selection.pids.items, snap.selection.pids.count);
    bool ok = print_snapshot(&snap.destination, &snapshot) && !snapshot.failures.count;
    complain_of_failures(&snapshot);
    local_finish(front);
    snapshot_free(&snapshot);
    selection_free(&snap.selection);
    return ok ? 0 : EXIT_UNREADABLE;
}
