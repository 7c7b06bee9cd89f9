// Measures for how long the machine kept its processors from a thread that wanted one, as a
// virtual machine's host does at times. Each line of input gets the seconds so far.
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { NAP_US = 4000, USUAL_DELAY_US = 1000 };

static _Atomic int64_t stalled_us, awake_at[CPU_SETSIZE];

static int64_t now_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static void *watch(void *argument) {
    int cpu = (int)(intptr_t)argument;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
    for (int64_t last = now_us();;) {
        awake_at[cpu] = last;
        usleep(NAP_US);
        int64_t now = now_us();
        if (now - last > NAP_US + USUAL_DELAY_US)
            stalled_us += now - last - NAP_US;
        last = now;
    }
}

// A stall that is still under way has to be counted too.
static void await_all(const cpu_set_t *cpus) {
    int64_t asked_at = now_us();
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        while (CPU_ISSET(cpu, cpus) && awake_at[cpu] < asked_at)
            usleep(NAP_US);
}

int main(void) {
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    for (intptr_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && pthread_create(&(pthread_t){0}, NULL, watch, (void *)cpu))
            return 1;
    setlinebuf(stdout);
    await_all(&cpus);
    puts("ready");
    while (getchar() == '\n') {
        await_all(&cpus);
        printf("%f\n", (double)stalled_us / 1e6);
    }
}
