// A short run through awkward code, to be single-stepped: lazy binding, the vDSO, a signal handler,
// a realigned and a variable-length frame, a callback from libc, a thread, vfork and exit.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile int sink, size = 40;

static int compare(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

// Not clock_gettime: it starts over at each timer tick, so it may never end when stepped.
static void handler(int signal) {
    struct timespec resolution;
    // NOLINTNEXTLINE(bugprone-signal-handler)
    sink += signal + clock_getres(CLOCK_MONOTONIC, &resolution) + (time(NULL) > 0);
}

KEEP static void realigned(int seed) {
    _Alignas(64) volatile char block[128];
    char text[size];
    block[seed] = (char)snprintf(text, sizeof text, "%d %f", seed, 0.5);
    sink += block[seed] + (int)strlen(text);
}

static void *in_thread(void *unused) {
    realigned(1);
    return unused;
}

static void at_end(void) {
    sink++;
}

int main(void) {
    pthread_t thread;
    atexit(at_end);
    int numbers[] = {5, 3, 4, 1, 2};
    qsort(numbers, 5, sizeof *numbers, compare);
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    if (pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL))
        return 1;
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (!child)
        _exit(0);
    return waitpid(child, NULL, 0) != child;
}
