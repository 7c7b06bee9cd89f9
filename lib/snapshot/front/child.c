#include "snapshot/front/child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "snapshot/worker/sandbox.h"
#include "snapshot/worker/worker.h"

enum { FIRST_KEPT_FD = 3 };

// Moves `kept` to the lowest numbers and closes the rest, which belong to the front and its
// clients.
static void keep_only(int *kept, int count) {
    for (int i = 0; i < count; i++)
        kept[i] = fcntl(kept[i], F_DUPFD, FIRST_KEPT_FD + count);
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd < FIRST_KEPT_FD; fd++)
        dup2(null, fd);
    for (int i = 0; i < count; i++)
        kept[i] = dup2(kept[i], FIRST_KEPT_FD + i);
    closefrom(FIRST_KEPT_FD + count);
}

static void become_child(const char *name, int *kept, int count) {
    static const int handled[] = {SIGHUP, SIGINT, SIGTERM, SIGCHLD, SIGALRM};
    for (size_t i = 0; i < COUNT_OF(handled); i++)
        signal(handled[i], SIG_DFL);
    prctl(PR_SET_NAME, name);
    keep_only(kept, count);
}

// Forks with `count` socket pairs between the two. Each side gets its own ends in `ends`.
static pid_t fork_connected(int *ends, int count, struct error *error) {
    int pairs[CHANNEL_COUNT][2], made = 0;
    while (made < count && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pairs[made]) == 0)
        made++;
    pid_t child = made == count ? fork() : -1;
    if (child < 0)
        error_set(error, ERROR_LIMIT, "cannot start a helper process: %m");
    for (int i = 0; i < made; i++) {
        close_fd(&pairs[i][child != 0]);
        if (child < 0)
            close_fd(&pairs[i][0]);
        ends[i] = pairs[i][child == 0];
    }
    return child;
}

pid_t child_start_capturer(const struct capturer_setup *setup, int channels[CHANNEL_COUNT],
                           struct error *error) {
    pid_t child = fork_connected(channels, CHANNEL_COUNT, error);
    if (child)
        return child;
    int kept[] = {channels[CHANNEL_THREADS], channels[CHANNEL_FILES], setup->identity.directory,
                  setup->task_program};
    become_child("stackpeek-capt", kept, COUNT_OF(kept) - (setup->task_program < 0));
    struct capturer_setup own = *setup;
    own.identity.directory = kept[CHANNEL_COUNT];
    own.task_program = kept[CHANNEL_COUNT + 1];
    capturer_run(&own, kept);
    _exit(0);
}

static pid_t start_helper(bool is_sandboxed, void (*run)(int front, const void *context),
                          const void *context, int *socket, struct error *error) {
    pid_t child = fork_connected(socket, 1, error);
    if (child)
        return child;
    become_child(is_sandboxed ? "stackpeek-work" : "stackpeek-help", socket, 1);
    if (!is_sandboxed || sandbox_enter())
        run(*socket, context);
    _exit(0);
}

pid_t child_start_sandboxed(void (*run)(int front, const void *context), const void *context,
                            int *socket, struct error *error) {
    return start_helper(true, run, context, socket, error);
}

pid_t child_start_trusted(void (*run)(int front, const void *context), const void *context,
                          int *socket, struct error *error) {
    return start_helper(false, run, context, socket, error);
}

static void run_worker(int front, const void *cache_limit) {
    worker_run(front, *(const size_t *)cache_limit);
}

pid_t child_start_worker(size_t cache_limit, int *socket, struct error *error) {
    return child_start_sandboxed(run_worker, &cache_limit, socket, error);
}

void child_kill(struct graveyard *graveyard, pid_t pid, bool may_be_stuck) {
    kill(pid, SIGKILL);
    vec_push(&graveyard->graves, {pid, may_be_stuck});
}

void graveyard_collect(struct graveyard *graveyard, bool should_wait) {
    size_t left = 0;
    vec_each (grave, &graveyard->graves)
        if (waitpid(grave->pid, NULL, should_wait && !grave->may_be_stuck ? 0 : WNOHANG) == 0)
            graveyard->graves.items[left++] = *grave;
    graveyard->graves.count = left;
}
