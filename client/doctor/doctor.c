// stackpeek doctor: what would stop a full snapshot here, and how to fix it.
#include <unistd.h>

#include "client/common/selection.h"
#include "client/doctor/machine.h"
#include "client/doctor/modules.h"
#include "snapshot/local.h"
#include "symbolize/perf_map.h"

// False if one that was named does not serve us.
static bool check_daemon(const struct pen *pen, const struct selection *selection,
                         struct snapshot *snapshot) {
    struct daemon_choices daemons = selection_daemons(selection);
    for (size_t i = 0; i < daemons.count; i++) {
        const char *path = daemons.paths[i];
        struct error error;
        if (!daemons.is_named && access(path, F_OK))
            continue;
        if (daemon_snapshot(path, !daemons.is_named, &selection->request, snapshot, &error)) {
            say(pen, VERDICT_OK, "daemon: it answers at %s", path);
            return true;
        }
        say(pen, daemons.is_named ? VERDICT_FAIL : VERDICT_GAP, "daemon: %s", error.message);
    }
    if (daemons.is_named) {
        say(pen, VERDICT_FIX, "start `stackpeekd --socket %s`, or use --no-daemon", *daemons.paths);
    } else if (daemons.count) {
        say(pen, VERDICT_GAP,
            "daemon: none serves you, which only makes repeated snapshots slower");
        say(pen, VERDICT_FIX, "start stackpeekd");
    }
    return !daemons.is_named;
}

static void check_stacks(const struct pen *pen, const struct process *process) {
    size_t ending[END_COUNT] = {0}, short_ones = 0;
    vec_each (stack, &process->stacks)
        ending[stack->end] += stack->thread_count + stack->goroutine_count;
    ending[END_COMPLETE] = ending[END_EXITED] = ending[END_KERNEL_ONLY] = 0;
    for (enum stack_end end = 0; end < END_COUNT; short_ones += ending[end++])
        if (ending[end])
            say(pen, VERDICT_GAP, "stacks: %zu cut short: %s", ending[end],
                stack_end_explanation(end));
    if (!short_ones)
        say(pen, VERDICT_OK, "stacks: all are complete");
    vec_each (note, &process->notes) {
        bool lacks_map = starts_with(*note, PERF_MAP_MISSING);
        say(pen, VERDICT_GAP, "%s", lacks_map ? PERF_MAP_MISSING : *note);
        if (lacks_map)
            say(pen, VERDICT_FIX, PERF_MAP_ADVICE);
    }
}

static bool check_process(const struct pen *pen, const struct request *request,
                          struct snapshot *snapshot) {
    if (!snapshot->processes.count) {
        vec_each (failure, &snapshot->failures)
            if (failure->error.code == ERROR_PERMISSION)
                say(pen, VERDICT_GAP, "daemon: %s", failure->error.message);
        snapshot_free(snapshot);
        local_finish(local_snapshot(request, snapshot));
    }
    vec_each (failure, &snapshot->failures)
        say(pen, VERDICT_FAIL, "process %d: %s", *request->pids, failure->error.message);
    vec_each (process, &snapshot->processes) {
        say(pen, VERDICT_OK, "process %d (%s): it can be read", (*process)->pid, (*process)->name);
        check_stacks(pen, *process);
        check_modules(pen, *process);
    }
    return !snapshot->failures.count;
}

int command_doctor(int count, char **arguments) {
    static const struct option options[] = {
        {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
        {"timeout", required_argument, NULL, OPTION_TIMEOUT},
        {"socket", required_argument, NULL, OPTION_SOCKET},
        {"no-daemon", no_argument, NULL, OPTION_NO_DAEMON},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct selection selection = selection_for_snapshot();
    struct request *request = &selection.request;
    for (int option; (option = next_option(count, arguments, "", options)) != -1;)
        selection_take_option(&selection, option);
    selection_take_pids(&selection, count, arguments);
    if (request->pid_count > 1)
        usage_error("doctor takes one process at a time");
    pid_t own = getpid(); // something to ask a daemon about
    request->with_inventory = request->pid_count;
    request->pids = request->pid_count ? request->pids : &own;
    request->pid_count = 1;
    request->no_source = request->is_rare = true;
    selection_check(&selection);

    struct output output = standard_output();
    struct pen pen = {&output.text, output.has_colour};
    struct snapshot snapshot = {0};
    bool ok = check_machine(&pen);
    ok &= check_daemon(&pen, &selection, &snapshot);
    if (request->with_inventory)
        ok &= check_process(&pen, request, &snapshot);
    snapshot_free(&snapshot);
    selection_free(&selection);
    return finish_output(&output, "standard output") && ok ? 0 : EXIT_UNREADABLE;
}
