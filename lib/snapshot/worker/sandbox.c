#include "snapshot/worker/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/io.h"
#include "code/analysis.h"

enum { NOBODY = 65534 };

static void limit_memory(void) {
    // If memory runs out all the same, the kernel ends us and not the target.
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    write_all(score, "1000", 4);
    close_fd(&score);
#ifndef __SANITIZE_ADDRESS__ // whose shadow memory would count
    rlim_t half = (rlim_t)sysconf(_SC_PHYS_PAGES) / 2 * (rlim_t)getpagesize();
    setrlimit(RLIMIT_DATA, &(struct rlimit){half, half});
#endif
}

static bool drop_privileges(void) {
    // These fail where root may not change its ids, as in some containers. It then stays uid 0,
    // but without capabilities like any other user.
    if (geteuid() == 0) {
        setgroups(0, NULL);
        (void)!setresgid(NOBODY, NOBODY, NOBODY);
        (void)!setresuid(NOBODY, NOBODY, NOBODY);
    }
    cap_t none = cap_init();
    bool ok = none && cap_set_proc(none) == 0;
    cap_free(none);
    // Not dumpable: another process of the same user may not read the copies that pass through.
    return ok && prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0;
}

// What is left is computing, and using the descriptors that it has or is sent. Any other call
// fails as if the kernel lacked it, which makes the C library turn from clone3 to clone.
static bool filter_calls(void) {
    static const int allowed[] = {
        SCMP_SYS(recvmsg),
        SCMP_SYS(sendmsg),
        SCMP_SYS(ppoll),
        SCMP_SYS(read),
        SCMP_SYS(pread64),
        SCMP_SYS(write),
        SCMP_SYS(lseek),
        SCMP_SYS(fstat),
        SCMP_SYS(close),
        SCMP_SYS(brk),
        SCMP_SYS(mmap),
        SCMP_SYS(munmap),
        SCMP_SYS(mremap),
        SCMP_SYS(mprotect),
        SCMP_SYS(madvise),
        SCMP_SYS(futex),
        SCMP_SYS(set_robust_list),
        SCMP_SYS(rseq),
        SCMP_SYS(rt_sigprocmask),
        SCMP_SYS(sched_getaffinity),
        SCMP_SYS(sched_yield),
        SCMP_SYS(sysinfo), // or else qsort takes memory to be short, and may take quadratic time
        SCMP_SYS(clock_gettime),
        SCMP_SYS(clock_nanosleep),
        SCMP_SYS(restart_syscall),
        SCMP_SYS(exit),
        SCMP_SYS(exit_group),
#ifdef __SANITIZE_ADDRESS__
        SCMP_SYS(gettid),
        SCMP_SYS(getpid),
        SCMP_SYS(sigaltstack),
        SCMP_SYS(prlimit64),
#endif
    };
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    bool ok = filter;
    for (size_t i = 0; ok && i < COUNT_OF(allowed); i++)
        ok = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0) == 0;
    ok = ok &&
         seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), 1,
                          SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD)) == 0 &&
         seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(newfstatat), 1, // the C library's fstat
                          SCMP_A3(SCMP_CMP_EQ, AT_EMPTY_PATH)) == 0 &&
         seccomp_load(filter) == 0; // which also sets no_new_privs
    seccomp_release(filter);
    return ok;
}

bool sandbox_enter(void) {
    code_load_decoders();
    limit_memory();
    return drop_privileges() && filter_calls();
}
