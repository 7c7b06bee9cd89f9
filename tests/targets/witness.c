// witness ROLE...: does work that a careless observer would disturb, and counts what it notices.
// Each line on standard input gets the counts as one line of JSON.
//
//   pipe      1 MiB blocking writes to a pipe, checked at the other end
//   socket    the same over a socket, whose reader has a timeout
//   timer     epoll_wait with a timeout of 200 ms
//   signals   numbered real-time signals, sent to a thread that computes
//   churn     threads that start and end
//   paced     the roles after it rest now and then, and leave most of the machine to others
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { WORDS = 128 * 1024, TIMER_MS = 200 };

static atomic_long writes, short_writes, bad_words, interrupted, ticks, latest_tick_ms;
static atomic_long sent, received, out_of_turn, threads_ended;

static atomic_int unbegun; // roles that a look would not yet find at work
static volatile int rest_us;

static void start(void *(*run)(void *), long argument, const char *name) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, (void *)argument))
        abort();
    pthread_setname_np(thread, name);
}

static void note_failure(long result) {
    if (result < 0 && errno == EINTR)
        interrupted++;
}

static void *write_numbers(void *fd) {
    uint64_t block[WORDS];
    for (uint64_t next = 0;; writes++) {
        if (rest_us)
            usleep(rest_us);
        for (size_t i = 0; i < WORDS; i++)
            block[i] = next++;
        for (size_t done = 0; done < sizeof block;) {
            ssize_t size = write((int)(long)fd, (char *)block + done, sizeof block - done);
            note_failure(size);
            done += size > 0 ? size : 0;
            short_writes += size > 0 && done < sizeof block;
        }
    }
}

static void *check_numbers(void *fd) {
    uint64_t block[WORDS];
    for (uint64_t next = 0;;) {
        for (size_t done = 0; done < sizeof block;) {
            ssize_t size = read((int)(long)fd, (char *)block + done, sizeof block - done);
            note_failure(size);
            done += size > 0 ? size : 0;
        }
        for (size_t i = 0; i < WORDS; i++)
            if (block[i] != next++)
                bad_words++;
    }
}

static long now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static void *keep_time(void *epoll) {
    for (;; ticks++) {
        long start = now_ms();
        note_failure(epoll_wait((int)(long)epoll, &(struct epoll_event){0}, 1, TIMER_MS));
        long late = now_ms() - start - TIMER_MS;
        if (late > latest_tick_ms)
            latest_tick_ms = late;
    }
}

static void on_signal(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)context;
    out_of_turn += (long)info->si_value.sival_ptr != received++;
}

static void *compute(void *unused) {
    for (volatile unsigned sum = 0; sum != 1; sum += 2)
        if (rest_us && sum % (1 << 16) == 0)
            usleep(rest_us);
    return unused;
}

static void *send_signals(void *unused) {
    pthread_t receiver;
    sigaction(SIGRTMIN,
              &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    if (pthread_create(&receiver, NULL, compute, NULL))
        return unused;
    for (unbegun--;; usleep(50 + rest_us / 10))
        while (sent - received < 32 &&
               pthread_sigqueue(receiver, SIGRTMIN, (union sigval){.sival_ptr = (void *)+sent}) ==
                   0)
            sent++;
}

static void *live_briefly(void *unused) {
    usleep(200 + rest_us / 10);
    return unused;
}

static void *churn(void *unused) {
    unbegun--;
    for (pthread_t thread; pthread_create(&thread, NULL, live_briefly, NULL) == 0; threads_ended++)
        pthread_join(thread, NULL);
    return unused;
}

static void start_role(const char *role) {
    int ends[2];
    if (strcmp(role, "paced") == 0)
        return (void)(rest_us = 10000);
    if (strcmp(role, "timer") == 0)
        return start(keep_time, epoll_create1(0), role);
    unbegun += strcmp(role, "signals") == 0 || strcmp(role, "churn") == 0;
    if (strcmp(role, "signals") == 0)
        return start(send_signals, 0, role);
    if (strcmp(role, "churn") == 0)
        return start(churn, 0, role);
    if (strcmp(role, "pipe") == 0 ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
        abort();
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){60}, sizeof(struct timeval));
    start(write_numbers, ends[1], "writer");
    start(check_numbers, ends[0], "reader");
}

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++)
        start_role(arguments[i]);
    while (unbegun)
        usleep(1000);
    setlinebuf(stdout);
    puts("ready");
    for (char line[16]; fgets(line, sizeof line, stdin);)
        printf("{\"writes\": %ld, \"short_writes\": %ld, \"bad_words\": %ld, \"interrupted\": %ld, "
               "\"ticks\": %ld, \"latest_tick_ms\": %ld, \"sent\": %ld, \"received\": %ld, "
               "\"out_of_turn\": %ld, \"threads_ended\": %ld}\n",
               +writes, +short_writes, +bad_words, +interrupted, +ticks, +latest_tick_ms, +sent,
               +received, +out_of_turn, +threads_ended);
}
