// phases STEP...: does one thing after another, each for 400 ms.
//
//   compute       in this program           load LIBRARY   in its function `plug`, and unloads it
//   exec PROGRAM  with the remaining steps  fork           a child does the remaining steps
//   deep          sleeps far down           dynamic        sleeps below a frame of varying size
//   churn         in many short threads     wait           for a line of input
//   crowd         starts 300 idle threads   rouse          one of those computes
//   become UID    takes that user's id, and computes for 10 ms only
//
// With -DPLUG=NAME it is such a library, and `plug` computes in a function of that name.
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, used))

static const double step_time = 0.4;
static volatile int sink;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void spin(double span) {
    for (double end = now() + span; now() < end;)
        for (int i = 0; i < 1000; i++)
            sink++;
}

#ifdef PLUG
KEEP static void PLUG(void) {
    spin(step_time);
}

void plug(void) {
    PLUG();
    sink++;
}
#else
KEEP static void compute(void) {
    spin(step_time);
}

KEEP static void as_another_user(void) {
    spin(0.01);
}

KEEP static void load(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(void))dlsym(library, "plug"))();
    dlclose(library);
}

KEEP static void deep(int levels) {
    volatile char room[4096];
    room[0] = 0;
    if (levels)
        deep(levels - 1);
    else
        usleep((useconds_t)(step_time * 1e6));
    sink += room[0];
}

KEEP static void dynamic(size_t size) {
    volatile char *room = alloca(size);
    room[0] = 0;
    usleep((useconds_t)(step_time * 1e6));
    sink += room[0];
}

KEEP static void *brief_task(void *unused) {
    for (int i = 0; i < 3000000; i++)
        sink++;
    return unused;
}

KEEP static void churn(void) {
    pthread_t thread;
    for (double end = now() + step_time; now() < end; pthread_join(thread, NULL))
        pthread_create(&thread, NULL, brief_task, NULL);
}

static sem_t roused;

KEEP static void *dormant(void *unused) {
    sem_wait(&roused);
    compute();
    sink++;
    return unused;
}

static void start_crowd(void) {
    pthread_t thread;
    sem_init(&roused, 0, 0);
    for (int i = 0; i < 300; i++)
        pthread_create(&thread, NULL, dormant, NULL);
}

int main(int count, char **steps) {
    for (int i = 1; i < count; i++) {
        const char *step = steps[i];
        if (strcmp(step, "compute") == 0)
            compute();
        else if (strcmp(step, "load") == 0)
            load(steps[++i]);
        else if (strcmp(step, "deep") == 0)
            deep(100);
        else if (strcmp(step, "dynamic") == 0)
            dynamic(100 * (size_t)count);
        else if (strcmp(step, "churn") == 0)
            churn();
        else if (strcmp(step, "crowd") == 0)
            start_crowd();
        else if (strcmp(step, "rouse") == 0 && sem_post(&roused) == 0)
            deep(0);
        else if (strcmp(step, "become") == 0 && setuid((uid_t)atoi(steps[++i])) == 0)
            as_another_user();
        else if (strcmp(step, "exec") == 0)
            return execv(steps[i + 1], steps + i + 1);
        else if (strcmp(step, "fork") == 0 && fork())
            return wait(NULL) < 0;
        else if (strcmp(step, "wait") == 0 && (puts("ready"), fflush(stdout), getchar() < 0))
            return 1;
    }
}
#endif
