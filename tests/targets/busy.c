// busy THREADS: each thread computes without end and makes no system call.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static _Thread_local volatile unsigned long sink;
static pthread_barrier_t started;
static _Atomic int crunching;

__attribute__((noinline)) static void crunch(void) {
    crunching++;
    while (sink != 1)
        sink += 2;
}

static void *worker(void *unused) {
    pthread_barrier_wait(&started);
    crunch();
    return unused;
}

int main(int count, char **arguments) {
    int threads = count > 1 ? atoi(arguments[1]) : 1;
    pthread_barrier_init(&started, NULL, threads + 1);
    for (int i = 0; i < threads; i++)
        if (pthread_create(&(pthread_t){0}, NULL, worker, NULL))
            return 1;
    pthread_barrier_wait(&started);
    while (crunching < threads)
        usleep(1000);
    puts("ready");
    fflush(stdout);
    pause();
}
