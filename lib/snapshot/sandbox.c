#include "snapshot/sandbox.h"

#include <grp.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static bool drop_capabilities(void) {
    cap_t none = cap_init();
    bool ok = none && cap_set_proc(none) == 0;
    cap_free(none);
    return ok;
}

bool sandbox_enter(void) {
    // These fail where root may not change its ids, as in some containers. It then stays uid 0,
    // but without capabilities like any other user.
    if (geteuid() == 0) {
        setgroups(0, NULL);
        (void)!setresgid(NOBODY, NOBODY, NOBODY);
        (void)!setresuid(NOBODY, NOBODY, NOBODY);
    }
    // Not dumpable: another process of the same user may not read the copies that pass through.
    return drop_capabilities() && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0;
}
