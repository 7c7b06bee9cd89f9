// A timed epoll_wait below a frame whose size only its frame pointer tells.
#include <stdio.h>
#include <sys/epoll.h>

static volatile int count = 64;

__attribute__((noinline)) static int wait_for_events(int epoll) {
    struct epoll_event events[count];
    return epoll_wait(epoll, events, count, 1000000);
}

int main(void) {
    int epoll = epoll_create1(0);
    puts("ready");
    fflush(stdout);
    return wait_for_events(epoll) != 0;
}
