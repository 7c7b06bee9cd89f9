// stack_cases [spin]: one thread for each odd kind of stack. They park, or with `spin` compute.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
enum { STACK_SIZE = 256 * 1024 };

static volatile int sink, spins;
static _Atomic int arrived;
static void (*volatile null_pointer)(void);
static _Thread_local char *own_stack;

KEEP static _Noreturn void stay(void) {
    arrived++;
    for (;;)
        if (!spins)
            pause();
}

KEEP static void stay_and_return(void) {
    if (sink >= 0)
        stay();
}

KEEP static void handler(int signal) {
    stay_and_return();
    sink += signal;
}

KEEP static void on_other_stack(char *stack) {
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK_SIZE}, NULL);
    raise(SIGUSR1);
    sink++;
}

KEEP static void alt_above(void) {
    on_other_stack(own_stack + 2 * STACK_SIZE);
    sink += 2;
}

KEEP static void alt_below(void) {
    on_other_stack(own_stack - 2 * STACK_SIZE);
    sink += 3;
}

KEEP static void last_call(void) {
    sink++;
    stay(); // the last instruction
}

KEEP static void null_call(void) {
    null_pointer();
    sink++;
}

KEEP static void realigned(void) {
    _Alignas(128) volatile char block[128];
    volatile char more[sink % 8 + 8];
    block[0] = more[0] = 1;
    stay_and_return();
    sink += block[0] + more[0];
}

KEEP static void fiber_entry(void) {
    stay_and_return();
    sink += 4;
}

KEEP static void fiber(void) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = own_stack + 2 * STACK_SIZE, .ss_size = STACK_SIZE};
    context.uc_link = NULL;
    makecontext(&context, fiber_entry, 0);
    setcontext(&context);
}

KEEP static void smashed(void) {
    ((void *volatile *)__builtin_frame_address(0))[1] = (void *)0x4141414141;
    stay_and_return();
    sink++;
}

// Its saved frame pointer and return address lead back to itself.
KEEP static void loop_back(void) {
    void *volatile *outer = *(void **)__builtin_frame_address(0);
    outer[0] = (void *)outer;
    outer[1] = __builtin_return_address(0);
    stay_and_return();
    sink++;
}

KEEP static void looping(void) {
    volatile char more[sink % 8 + 8];
    more[0] = 1;
    loop_back();
    sink += more[0];
}

static struct role {
    const char *name;
    void (*run)(void);
    char *stack;
} roles[] = {{"alt_above", alt_above}, {"alt_below", alt_below}, {"last_call", last_call},
             {"null_call", null_call}, {"realigned", realigned}, {"fiber", fiber},
             {"smashed", smashed},     {"looping", looping}};

KEEP static void *play(void *argument) {
    const struct role *role = argument;
    own_stack = role->stack;
    pthread_setname_np(pthread_self(), role->name);
    role->run();
    sink++;
    return NULL;
}

// Three stacks with a gap between each two. The thread's own is the middle one.
static void start(struct role *role) {
    char *memory = mmap(NULL, 5 * STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 5; i += 2)
        mprotect(memory + i * STACK_SIZE, STACK_SIZE, PROT_READ | PROT_WRITE);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, role->stack = memory + 2 * STACK_SIZE, STACK_SIZE);
    if (pthread_create(&(pthread_t){0}, &attributes, play, role))
        abort();
}

int main(int count, char **arguments) {
    (void)arguments;
    spins = count > 1;
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
    int total = sizeof roles / sizeof *roles;
    for (int i = 0; i < total; i++)
        start(&roles[i]);
    while (arrived < total)
        usleep(1000);
    puts("ready");
    fflush(stdout);
    pause();
}
