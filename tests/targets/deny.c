// deny CALL[,CALL...] COMMAND...: runs a command whose named system calls fail, as in a container.
#include <errno.h>
#include <seccomp.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments) {
    if (count < 3)
        return 2;
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    for (char *name; (name = strsep(&arguments[1], ","));)
        if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), seccomp_syscall_resolve_name(name), 0))
            return 2;
    return seccomp_load(filter) || execvp(arguments[2], arguments + 2);
}
