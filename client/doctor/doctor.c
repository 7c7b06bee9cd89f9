// stackpeek doctor: what would stop a full snapshot here, and how to fix it.
#include "client/doctor/doctor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"
#include "client/common/selection.h"
#include "snapshot/local.h"
#include "target/live/kernel/procfs.h"
#include "target/live/kernel/task_iterator.h"

void say(const struct pen *pen, enum verdict verdict, const char *format, ...) {
    static const char *const marks[] = {"ok    ", "gap   ", "FAIL  ", "      fix: "};
    pen_write(pen, verdict == VERDICT_OK ? STYLE_RUNNING : STYLE_WARNING, marks[verdict]);
    va_list arguments;
    va_start(arguments, format);
    escape_message(pen->out, format, arguments);
    va_end(arguments);
}

static long setting(const char *path, long if_absent) {
    struct buffer text = {0};
    long value =
        read_file_at(AT_FDCWD, path, &text) ? strtol(buffer_string(&text), NULL, 10) : if_absent;
    vec_free(&text);
    return value;
}

static uint64_t own_capabilities(void) {
    struct buffer status = {0};
    read_file_at(AT_FDCWD, "/proc/self/status", &status);
    uint64_t all = status_mask(buffer_string(&status), "CapEff");
    vec_free(&status);
    return all;
}

static void check_permissions(const struct pen *pen, uint64_t capabilities) {
    bool may_read = capabilities >> CAP_DAC_READ_SEARCH & 1 || capabilities >> CAP_DAC_OVERRIDE & 1;
    if (!(capabilities >> CAP_SYS_PTRACE & 1)) {
        say(pen, VERDICT_GAP,
            "permissions: without CAP_SYS_PTRACE you can read only your own processes, and those "
            "that a daemon grants");
        say(pen, VERDICT_FIX,
            geteuid() ? "sudo stackpeek PID" : "start the container with --cap-add SYS_PTRACE");
    } else if (!may_read) {
        say(pen, VERDICT_GAP,
            "permissions: other users' threads can be read only by pausing them, so those in "
            "epoll_wait or on a socket are left out");
        say(pen, VERDICT_FIX, "add CAP_DAC_READ_SEARCH, as with --cap-add DAC_READ_SEARCH");
    } else {
        say(pen, VERDICT_OK, "permissions: you can read the processes of every user");
    }
}

static void check_yama(const struct pen *pen, bool may_trace) {
    long scope = setting("/proc/sys/kernel/yama/ptrace_scope", 0);
    if (scope >= 3) {
        say(pen, VERDICT_FAIL,
            "Yama: kernel.yama.ptrace_scope is 3, which forbids reading even to root");
        say(pen, VERDICT_FIX, "set a lower value in /etc/sysctl.d, and reboot");
    } else if (scope && !may_trace) {
        say(pen, VERDICT_GAP,
            "Yama: kernel.yama.ptrace_scope is %ld, which keeps you from your own processes too",
            scope);
        say(pen, VERDICT_FIX, "sudo stackpeek PID, or sudo sysctl kernel.yama.ptrace_scope=0");
    } else {
        say(pen, VERDICT_OK, "Yama: it is not in your way");
    }
}

static void check_perf(const struct pen *pen) {
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .disabled = true,
                                    .exclude_kernel = true,
                                    .exclude_hv = true};
    int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0) {
        close_fd(&fd);
        return say(pen, VERDICT_OK, "perf: running threads can be read without a pause");
    }
    int refusal = errno;
    say(pen, VERDICT_GAP, "perf: %s, so running threads are paused for some microseconds",
        strerror(refusal));
    say(pen, VERDICT_FIX,
        refusal == EACCES  ? "sudo stackpeek PID, or sudo sysctl kernel.perf_event_paranoid=2"
        : refusal == EPERM ? "start the container with --cap-add PERFMON"
                           : "use a kernel that was built with CONFIG_PERF_EVENTS");
}

static void check_bpf(const struct pen *pen, uint64_t capabilities) {
    enum { PERFMON = 38, BPF = 39 }; // older headers lack them
    int program = task_program_load();
    if (program >= 0) {
        close_fd(&program);
        return say(pen, VERDICT_OK,
                   "BPF: all registers of waiting threads can be read without a pause");
    }
    say(pen, VERDICT_GAP,
        "BPF: it cannot be used, so the few stacks that need more registers take a pause or end "
        "early");
    bool is_permitted = capabilities >> CAP_SYS_ADMIN & 1 ||
                        (capabilities >> PERFMON & 1 && capabilities >> BPF & 1);
    say(pen, VERDICT_FIX,
        !is_permitted ? "sudo stackpeek PID, or add CAP_BPF and CAP_PERFMON"
        : access("/sys/kernel/btf/vmlinux", R_OK)
            ? "use a kernel that was built with CONFIG_DEBUG_INFO_BTF"
            : "use Linux 6.1 or later, and build stackpeek with clang and libbpf-dev installed");
}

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
    vec_each (note, &process->notes)
        say(pen, VERDICT_GAP, "%s", *note);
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
    uint64_t capabilities = own_capabilities();
    check_permissions(&pen, capabilities);
    check_yama(&pen, capabilities >> CAP_SYS_PTRACE & 1);
    check_perf(&pen);
    check_bpf(&pen, capabilities);
    bool ok = check_daemon(&pen, &selection, &snapshot);
    if (request->with_inventory)
        ok &= check_process(&pen, request, &snapshot);
    snapshot_free(&snapshot);
    selection_free(&selection);
    return finish_output(&output, "standard output") && ok ? 0 : EXIT_UNREADABLE;
}
