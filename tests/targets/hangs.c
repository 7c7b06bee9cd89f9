// hangs SCENE [ARGUMENT]: named threads that wait in known ways.
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

pthread_mutex_t first, second, cache_lock, gate = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER, index_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t wakeup = PTHREAD_COND_INITIALIZER;
pthread_cond_t wakeups[12];
sem_t tokens;
static pthread_barrier_t both;
static pthread_t partners[2];
static const char *argument;
static int pipes[2][2];
static volatile long counter;
static _Atomic int have_met;

struct role {
    const char *name;
    void (*play)(void);
};

static void *enter(void *context) {
    const struct role *role = context;
    prctl(PR_SET_NAME, role->name);
    role->play();
    return NULL;
}

static pthread_t spawn(const char *name, void (*play)(void)) {
    pthread_t thread;
    struct role *role = malloc(sizeof *role);
    *role = (struct role){name, play};
    pthread_create(&thread, NULL, enter, role);
    return thread;
}

#define ROLE(name, ...)                         \
    __attribute__((noinline)) void name(void) { \
        __VA_ARGS__;                            \
        counter++;                              \
    }
#define SPAWN(role) spawn(#role, role)
#define LOCK(mutex) pthread_mutex_lock(&(mutex))
#define UNLOCK(mutex) pthread_mutex_unlock(&(mutex))
#define MEET() (pthread_barrier_wait(&both), have_met = 1)

static void await_meeting(void) {
    while (!have_met)
        usleep(1000);
}

static int local_socket(int (*attach)(int, const struct sockaddr *, socklen_t), int port) {
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    return attach(fd, (struct sockaddr *)&address, sizeof address) ? -1 : fd;
}

static int unix_client(void) {
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argument);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    return connect(fd, (struct sockaddr *)&address, sizeof address) ? -1 : fd;
}

static void await_byte(int fd) {
    char byte;
    counter += read(fd, &byte, 1);
}

static pid_t child_that_waits(void) {
    pid_t child = fork();
    if (!child)
        pause();
    return child;
}

ROLE(forward, LOCK(first); MEET(); LOCK(second))
ROLE(backward, LOCK(second); MEET(); LOCK(first))
ROLE(bystander, LOCK(first))
ROLE(twice, LOCK(first); LOCK(first))
ROLE(leaver, LOCK(first))
ROLE(writer, pthread_rwlock_wrlock(&table_lock); MEET(); LOCK(first))
ROLE(reader, LOCK(first); MEET(); pthread_rwlock_rdlock(&table_lock))
ROLE(next_writer, pthread_rwlock_wrlock(&table_lock))
ROLE(joiner, LOCK(first); MEET(); MEET(); pthread_join(partners[0], NULL))
ROLE(joined, MEET(); partners[0] = pthread_self(); MEET(); LOCK(first))
ROLE(patient, LOCK(second); MEET();
     pthread_mutex_timedlock(&first, &(struct timespec){time(NULL) + 999}))
ROLE(holder, LOCK(cache_lock); MEET(); await_byte(local_socket(connect, atoi(argument))))
ROLE(worker, LOCK(cache_lock))
ROLE(condition, LOCK(gate); pthread_cond_wait(&wakeup, &gate))
ROLE(own_condition, LOCK(gate); pthread_cond_wait(&wakeups[counter++], &gate))
ROLE(semaphore, sem_wait(&tokens))
ROLE(excluded, pthread_rwlock_wrlock(&index_lock))
ROLE(sleeper, sleep(5000))
ROLE(parent, waitpid(child_that_waits(), NULL, 0))
ROLE(drinker, await_byte(pipes[0][0]))
ROLE(poller, poll(&(struct pollfd){pipes[0][0], POLLIN}, 1, 999999))
ROLE(pourer, for (;;) counter += write(pipes[1][1], pipes, sizeof pipes))
ROLE(acceptor, int fd = local_socket(bind, 0); listen(fd, 1); counter += accept(fd, NULL, NULL))
ROLE(unix_reader, await_byte(unix_client()))
ROLE(caller, while (local_socket(connect, atoi(argument)) >= 0) counter++)
ROLE(flocker, flock(open(argument, O_RDWR), LOCK_EX))
ROLE(ranger, counter += lockf(open(argument, O_RDWR), F_LOCK, 0))
// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
ROLE(vforker, if (!vfork()) pause())
ROLE(spinner, for (;;) counter++)
ROLE(ticker, for (;;) usleep(20000))

// The locks are always taken in one order, so this never deadlocks.
static void contend(void) {
    for (unsigned round = 0;; round++) {
        LOCK(first);
        if (round % 3)
            UNLOCK(first);
        (round % 2 ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&table_lock);
        LOCK(second);
        if (round % 4 == 0)
            sched_yield();
        UNLOCK(second);
        pthread_rwlock_unlock(&table_lock);
        if (round % 3 == 0)
            UNLOCK(first);
    }
}

ROLE(passer_by, LOCK(first); sched_yield(); UNLOCK(first))
ROLE(churn, for (;;) pthread_join(SPAWN(passer_by), NULL))

static void init_mutexes(const char *type) {
    pthread_mutexattr_t how;
    pthread_mutexattr_init(&how);
    if (!strcmp(type, "recursive"))
        pthread_mutexattr_settype(&how, PTHREAD_MUTEX_RECURSIVE);
    if (!strcmp(type, "errorcheck"))
        pthread_mutexattr_settype(&how, PTHREAD_MUTEX_ERRORCHECK);
    if (!strcmp(type, "robust"))
        pthread_mutexattr_setrobust(&how, PTHREAD_MUTEX_ROBUST);
    if (!strcmp(type, "inherit"))
        pthread_mutexattr_setprotocol(&how, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&first, &how);
    pthread_mutex_init(&second, strcmp(type, "inherit") ? &how : NULL);
}

#define SCENE(name) if (!strcmp(arguments[1], name))

int main(int count, char **arguments) {
    argument = count > 2 ? arguments[2] : "";
    init_mutexes(argument);
    pthread_barrier_init(&both, NULL, 2);
    sem_init(&tokens, 0, 0);
    pthread_rwlock_rdlock(&index_lock);
    if (pipe(pipes[0]) || pipe(pipes[1]))
        return 1;
    SCENE("cycle") SPAWN(forward), SPAWN(backward), await_meeting(), SPAWN(bystander);
    SCENE("self") SPAWN(twice);
    SCENE("exited") pthread_join(SPAWN(leaver), NULL), SPAWN(bystander);
    SCENE("rwlock") SPAWN(writer), SPAWN(reader), await_meeting(), SPAWN(next_writer);
    SCENE("join") SPAWN(joiner), SPAWN(joined);
    SCENE("timed") SPAWN(forward), SPAWN(patient);
    SCENE("slow") {
        SPAWN(holder), MEET();
        for (int i = 0; i < 212; i++)
            SPAWN(worker);
    }
    SCENE("kinds") {
        SPAWN(condition), SPAWN(semaphore), SPAWN(excluded), SPAWN(sleeper), SPAWN(parent);
        SPAWN(drinker), SPAWN(poller), SPAWN(pourer), SPAWN(acceptor);
    }
    SCENE("conditions") {
        for (int i = 0; i < 12; i++)
            SPAWN(own_condition);
    }
    SCENE("unix") SPAWN(unix_reader);
    SCENE("connect") SPAWN(caller);
    SCENE("files") SPAWN(flocker), SPAWN(ranger);
    SCENE("vfork") SPAWN(vforker);
    SCENE("mixed") SPAWN(spinner), SPAWN(ticker), SPAWN(sleeper);
    SCENE("contention") {
        for (int i = 0; i < 8; i++)
            SPAWN(contend);
        SPAWN(churn);
    }
    puts("ready");
    fflush(stdout);
    pause();
}
