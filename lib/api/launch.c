// A child that calls exec signals its parent when it ends, and any waitpid(-1) may collect it. So
// the server is the child of a go-between that ends at once. That one never calls exec and has no
// exit signal, which hides it from every wait without __WALL or __WCLONE.
#include "api/launch.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"

#define GO_BETWEEN_STACK_SIZE (128 * KIB)

// An installed tree may have been moved, so the prefix is taken from where this library is.
static char *find_program(void) {
    const char *named = secure_getenv("STACKPEEK_PROGRAM");
    if (named && *named)
        return alloc_format("%s", named);
    if (*BINDIR == '/')
        return alloc_format(BINDIR "/stackpeek");
    static const char here;
    Dl_info library;
    char *path = dladdr(&here, &library) ? realpath(library.dli_fname, NULL) : NULL;
    ptrdiff_t prefix = path ? path_base(path) - path - (ptrdiff_t)strlen("/" LIBDIR "/") : -1;
    char *program = prefix >= 0 && starts_with(path + prefix, "/" LIBDIR "/")
                        ? alloc_format("%.*s/" BINDIR "/stackpeek", (int)prefix, path)
                        : alloc_format(PREFIX "/" BINDIR "/stackpeek");
    free(path);
    return program;
}

struct launch {
    char *program;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    pid_t server;
    int error_number;
};

// Runs in the host's memory while the calling thread is suspended.
static int go_between(void *context) {
    struct launch *launch = context;
    launch->error_number =
        posix_spawn(&launch->server, launch->program, &launch->actions, &launch->attributes,
                    (char *[]){launch->program, "serve", NULL}, environ);
    return 0;
}

static void run_go_between(struct launch *launch) {
    char *stack = alloc_resize(NULL, GO_BETWEEN_STACK_SIZE, 1);
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual); // or the host's handlers could run in it
    pid_t child = clone(go_between, stack + GO_BETWEEN_STACK_SIZE, CLONE_VM | CLONE_VFORK, launch);
    if (child < 0)
        launch->error_number = errno;
    else
        waitpid(child, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    free(stack);
}

static void launch_on(struct launch *launch, int socket) {
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(&launch->attributes);
    posix_spawnattr_setsigdefault(&launch->attributes, &all);
    posix_spawnattr_setsigmask(&launch->attributes, &none);
    // In a session of its own, it does not get the signals of the host's terminal.
    posix_spawnattr_setflags(&launch->attributes,
                             POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_t *actions = &launch->actions;
    posix_spawn_file_actions_init(actions);
    launch->error_number =
        posix_spawn_file_actions_adddup2(actions, socket, STDIN_FILENO)
            ?: posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0)
            ?: posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO);
    if (!launch->error_number)
        run_go_between(launch);
    posix_spawn_file_actions_destroy(actions);
    posix_spawnattr_destroy(&launch->attributes);
}

int launch_server(pid_t *server, struct error *error) {
    struct launch launch = {find_program()};
    int ends[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        launch.error_number = errno;
    else
        launch_on(&launch, ends[1]);
    close_fd(&ends[1]);
    if ((errno = launch.error_number)) {
        error_set(error, ERROR_OTHER, "cannot start %s: %m", launch.program);
        close_fd(&ends[0]);
    }
    free(launch.program);
    *server = launch.server;
    return ends[0];
}

void collect_server(pid_t server) {
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    if (is_subreaper || getpid() == 1)
        TEMP_FAILURE_RETRY(waitpid(server, NULL, 0));
}
