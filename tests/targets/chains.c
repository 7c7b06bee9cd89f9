// Threads that print their own call chains, innermost first, as "NAME ADDRESS...", and then stay
// there. The chains are known without symbols or unwind tables.
#include <alloca.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
// Adds the function's own return address to the chain.
#define LINK(outer) (&(const struct link){__builtin_return_address(0), outer})

struct link {
    void *return_address;
    const struct link *outer;
};

static volatile int sink, size = 1500;
static sem_t announced, never;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local const char *role;

static int is(const char *name) {
    return strcmp(role, name) == 0;
}

KEEP static void announce(const struct link *link) {
    printf("%s", role);
    for (; link; link = link->outer)
        printf(" %p", link->return_address);
    putchar('\n');
    sem_post(&announced);
}

KEEP static void leaf(void) {
    while (sink >= 0)
        ;
}

// Any wait that fails with EINTR ends the program.
KEEP static void stay(const struct link *outer) {
    struct timespec now;
    announce(LINK(outer));
    if (is("spinning"))
        leaf();
    else if (is("clock"))
        while (clock_gettime(CLOCK_MONOTONIC, &now) == 0)
            ;
    else if (is("epoll") || is("timed"))
        epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, is("timed") ? 3600000 : -1);
    else if (is("mutex"))
        pthread_mutex_lock(&held);
    else if (is("raw_futex")) // as Rust waits
        syscall(SYS_futex, &size, 0, size, NULL);
    else if (is("futex"))
        sem_wait(&never);
    else
        sink = (int)read(STDIN_FILENO, &now, 1);
    if (sink >= -1)
        _exit(errno);
}

KEEP static void descend(const struct link *outer, int depth) {
    volatile char locals[40];
    locals[0] = 0;
    if (depth)
        descend(LINK(outer), depth - 1);
    else
        stay(LINK(outer));
    sink = locals[0];
}

// Leaves return addresses and frame pointers all over the stack below its caller.
KEEP static void litter(int depth) {
    if (depth)
        litter(depth - 1);
    sink = 0;
}

// Asking for its frame's address makes a function save its caller's frame pointer.
KEEP static void framed(const struct link *outer) {
    descend(LINK(outer), 1);
    sink = *(volatile char *)__builtin_frame_address(0);
}

KEEP static void over_dead_frames(const struct link *outer) {
    litter(200);
    volatile char *untouched = alloca((size_t)size);
    untouched[0] = 0;
    framed(LINK(outer));
    sink = untouched[0];
}

// The same with no function below it that would save the frame pointer.
KEEP static void bare_over_dead_frames(const struct link *outer) {
    announce(LINK(outer));
    litter(200);
    char *untouched = alloca((size_t)size);
    sink = (int)read(STDIN_FILENO, untouched, 1);
    sink = untouched[0];
}

static void on_signal(int number) {
    descend(NULL, 1);
    sink = number;
}

static void *run(void *name) {
    role = name;
    prctl(PR_SET_NAME, name);
    if (is("alloca"))
        over_dead_frames(LINK(NULL));
    else if (is("bare_alloca"))
        bare_over_dead_frames(LINK(NULL));
    else if (is("handler") || is("info_handler"))
        raise(is("handler") ? SIGUSR1 : SIGUSR2);
    else
        descend(LINK(NULL), 3);
    sink = 0;
    return NULL;
}

// Each argument is a thread's role. The main thread takes "read".
int main(int count, char **arguments) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    pthread_mutex_lock(&held);
    sem_init(&announced, 0, 0);
    sem_init(&never, 0, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_SIGINFO}, NULL);
    for (int i = 1; i < count; i++)
        if (pthread_create(&(pthread_t){0}, NULL, run, arguments[i]) || sem_wait(&announced))
            return 1;
    run("read");
    return sink;
}
