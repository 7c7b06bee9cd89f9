// Something to take a snapshot of: a small service whose workers wait behind one slow request.
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static int backend[2];
static volatile unsigned long checksum;

static inline __attribute__((always_inline)) void read_reply(void) {
    char reply;
    checksum += (unsigned long)read(backend[0], &reply, 1);
}

KEEP static void refresh_cache(void) {
    pthread_mutex_lock(&cache_lock);
    read_reply();
    pthread_mutex_unlock(&cache_lock);
    checksum++;
}

KEEP static void *handle_request(void *unused) {
    refresh_cache();
    return unused;
}

KEEP static void *compress_logs(void *unused) {
    while (checksum != 1)
        checksum = checksum * 30 + 2;
    return unused;
}

static void start(void *(*run)(void *), const char *name) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, NULL) == 0)
        pthread_setname_np(thread, name);
}

int main(void) {
    prctl(PR_SET_PTRACER, getppid()); // lets the example work under Yama without root
    if (pipe(backend))
        return 1;
    for (int i = 0; i < 8; i++)
        start(handle_request, "worker");
    start(compress_logs, "compressor");
    usleep(50000);
    puts("ready");
    fflush(stdout);
    pause();
}
