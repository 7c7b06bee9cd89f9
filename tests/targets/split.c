// split KINDS CYCLE_US: spends 70%, 20% and 10% of each cycle in three functions.
//
// KINDS has a letter for each: c computes, s sleeps. For each line of input, it prints the
// wall-clock and CPU nanoseconds that each has had so far.
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

#define KEEP __attribute__((noinline, used))

static const char *kinds;
static int64_t cycle;
static _Atomic int64_t wall[3], cpu[3];
static volatile int sink;

static int64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

KEEP static void spend(int part, int percent) {
    static int64_t last_wall, last_cpu;
    int64_t span = cycle * percent / 100, start = now(CLOCK_MONOTONIC);
    int64_t cpu_start = now(CLOCK_THREAD_CPUTIME_ID);
    if (kinds[part] == 's')
        nanosleep(&(struct timespec){span / 1000000000, span % 1000000000}, NULL);
    while (kinds[part] == 'c' && now(CLOCK_THREAD_CPUTIME_ID) - cpu_start < span)
        for (int i = 0; i < 2000; i++)
            sink++;
    int64_t wall_now = now(CLOCK_MONOTONIC), cpu_now = now(CLOCK_THREAD_CPUTIME_ID);
    wall[part] += wall_now - (last_wall ?: start);
    cpu[part] += cpu_now - last_cpu;
    last_wall = wall_now;
    last_cpu = cpu_now;
}

#define PART(name, part, percent) \
    KEEP static void name(void) { \
        spend(part, percent);     \
        sink++;                   \
    }
PART(seventy, 0, 70)
PART(twenty, 1, 20)
PART(ten, 2, 10)

static void *work(void *unused) {
    prctl(PR_SET_NAME, "splitter");
    prctl(PR_SET_TIMERSLACK, 1);
    for (;;) {
        seventy();
        twenty();
        ten();
    }
    return unused;
}

int main(int count, char **arguments) {
    if (count != 3)
        return 2;
    kinds = arguments[1];
    cycle = 1000 * atol(arguments[2]);
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    setlinebuf(stdout);
    puts("ready");
    while (getchar() == '\n')
        printf("{\"wall\": [%ld, %ld, %ld], \"cpu\": [%ld, %ld, %ld]}\n", wall[0], wall[1], wall[2],
               cpu[0], cpu[1], cpu[2]);
}
