#include "client/recording/started.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "client/common/cli.h"

// A recording ends a moment before its process can be collected.
#define EXIT_PATIENCE (100 * MILLISECOND)
#define TERM_PATIENCE (2 * SECOND)

pid_t start_command(char **command) {
    int news[2], problem = 0;
    pid_t parent = getpid(), child = pipe2(news, O_CLOEXEC) ? -1 : fork();
    if (child < 0) {
        complain("cannot start %s: %m", *command);
        return -1;
    }
    if (child == 0) {
        // Yama lets only ancestors look, and our capturer is a sibling.
        prctl(PR_SET_PTRACER, parent);
        execvp(*command, command);
        write_all(news[1], &errno, sizeof errno);
        _exit(EXIT_FAILURE);
    }
    close_fd(&news[1]);
    bool has_failed = TEMP_FAILURE_RETRY(read(news[0], &problem, sizeof problem)) > 0;
    close_fd(&news[0]);
    if (!has_failed)
        return child;
    waitpid(child, NULL, 0);
    complain("cannot start %s: %s", *command, strerror(problem));
    return -1;
}

static bool ends_within(pid_t pid, int64_t span, int *status) {
    struct timespec nap = timespec_of(MILLISECOND);
    for (int64_t end = clock_now() + span; waitpid(pid, status, WNOHANG) == 0;
         nanosleep(&nap, NULL))
        if (clock_now() > end)
            return false;
    return true;
}

void finish_command(pid_t pid, const char *name) {
    int status = 0;
    if (!ends_within(pid, EXIT_PATIENCE, &status)) {
        complain("the recording is over, so %s (pid %d) gets SIGTERM", name, pid);
        kill(pid, SIGTERM);
        if (!ends_within(pid, TERM_PATIENCE, &status))
            complain("%s (pid %d) is still running after SIGTERM", name, pid);
    } else if (WIFEXITED(status) && WEXITSTATUS(status)) {
        complain("%s exited with status %d", name, WEXITSTATUS(status));
    } else if (WIFSIGNALED(status) && WTERMSIG(status) != SIGINT) {
        complain("%s ended with signal %d (%s)", name, WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    }
}
