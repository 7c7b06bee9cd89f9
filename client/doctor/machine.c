#include "client/doctor/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"
#include "target/live/kernel/identity.h"
#include "target/live/kernel/procfs.h"
#include "target/live/kernel/task_iterator.h"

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

bool check_machine(const struct pen *pen) {
    // The other checks read it, and would be wrong.
    if (!proc_is_mounted(NULL)) {
        say(pen, VERDICT_FAIL, "/proc: it is not mounted, so no live process can be read");
        say(pen, VERDICT_FIX, "mount -t proc proc /proc");
        return false;
    }
    uint64_t capabilities = own_capabilities();
    check_permissions(pen, capabilities);
    check_yama(pen, capabilities >> CAP_SYS_PTRACE & 1);
    check_perf(pen);
    check_bpf(pen, capabilities);
    return true;
}
