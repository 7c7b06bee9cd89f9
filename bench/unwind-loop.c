// Unwinds one thread of a process again and again while holding it, as a debugger would. Prints a
// name and the median seconds for each way, and fails unless all find the same number of frames.
//
//   unwind-loop TID SOCKET
#include <arpa/inet.h>
#include <fcntl.h>
#include <libunwind-ptrace.h>
#include <stackpeek.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "proto/stackpeek.pb-c.h"

enum { ROUNDS = 2001, DEPTH_MAX = 256, REGISTER_COUNT = 17, SP = 7, PC = 16 };

static pid_t tid;
static stackpeek_registers registers;
static char stack[64 * 1024];
static size_t stack_size;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const char *name, size_t (*walk)(void *), void *context) {
    static double seconds[ROUNDS];
    static size_t expected;
    expected = expected ?: walk(context);
    for (size_t i = 0; i < ROUNDS; i++) {
        double start = now();
        if (walk(context) != expected)
            exit(fprintf(stderr, "%s found another number of frames\n", name));
        seconds[i] = now() - start;
    }
    qsort(seconds, ROUNDS, sizeof *seconds, ascending);
    printf("%s %.9f\n", name, seconds[ROUNDS / 2]);
}

static size_t by_library(void *space) {
    static stackpeek_frame frames[DEPTH_MAX];
    stackpeek_source source = {&registers, NULL, registers.values[SP], stack, stack_size};
    return stackpeek_unwind(space, &source, frames, NULL, DEPTH_MAX, NULL, NULL);
}

// What lies outside the copy, libunwind's tables above all, is read once and then remembered.
static int access_copy(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int is_write,
                       void *thread) {
    static struct { unw_word_t address, value; } known[1 << 16];
    size_t slot = address / 4 % (1 << 16);
    if (address - registers.values[SP] <= stack_size - sizeof *value)
        return memcpy(value, stack + (address - registers.values[SP]), sizeof *value), 0;
    if (known[slot].address != address &&
        _UPT_access_mem(space, address, &known[slot].value, is_write, thread))
        return -UNW_EINVAL;
    known[slot].address = address;
    *value = known[slot].value;
    return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int is_write, void *thread) {
    (void)space, (void)is_write, (void)thread;
    *value = registers.values[number];
    return 0;
}

static size_t by_libunwind(void *space) {
    static void *thread;
    unw_cursor_t cursor;
    size_t frames = 1;
    thread = thread ?: _UPT_create(tid);
    if (unw_init_remote(&cursor, space, thread) == 0)
        while (unw_step(&cursor) > 0)
            frames++;
    return frames;
}

static unw_addr_space_t cached_space(unw_accessors_t accessors) {
    unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
    unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
    return space;
}

struct asking {
    FILE *stream;
    Stackpeek__V1__Request *request;
};

// The time includes packing the request and unpacking the answer.
static size_t by_daemon(void *context) {
    const struct asking *asking = context;
    static uint8_t message[256 * 1024];
    size_t size = stackpeek__v1__request__pack(asking->request, message + 4), frames = 0;
    uint32_t head = htonl((uint32_t)size);
    if (write(fileno(asking->stream), memcpy(message, &head, 4), 4 + size) < 0)
        return 0;
    for (bool is_done = false; !is_done && fread(&head, 4, 1, asking->stream);) {
        size = fread(message, 1, ntohl(head), asking->stream);
        Stackpeek__V1__Response *response = stackpeek__v1__response__unpack(NULL, size, message);
        if (response->body_case == STACKPEEK__V1__RESPONSE__BODY_PROCESS)
            frames = response->process->stacks[0]->n_locations;
        is_done = response->done;
        stackpeek__v1__response__free_unpacked(response, NULL);
    }
    return frames;
}

static void measure_daemon(const char *path, pid_t pid) {
    struct sockaddr_un address = {AF_UNIX};
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address))
        exit(1);
    Stackpeek__V1__Registers given = STACKPEEK__V1__REGISTERS__INIT;
    given.known = registers.known;
    given.n_values = REGISTER_COUNT;
    given.values = registers.values;
    Stackpeek__V1__Unwind unwind = STACKPEEK__V1__UNWIND__INIT;
    unwind.registers = &given;
    Stackpeek__V1__DebuggerRequest debugger = STACKPEEK__V1__DEBUGGER_REQUEST__INIT;
    debugger.subject_case = STACKPEEK__V1__DEBUGGER_REQUEST__SUBJECT_PID;
    debugger.pid = pid;
    debugger.action_case = STACKPEEK__V1__DEBUGGER_REQUEST__ACTION_UNWIND;
    debugger.unwind = &unwind;
    Stackpeek__V1__Request request = STACKPEEK__V1__REQUEST__INIT;
    request.body_case = STACKPEEK__V1__REQUEST__BODY_DEBUGGER;
    request.debugger = &debugger;
    struct asking asking = {fdopen(fd, "r"), &request};
    measure("daemon-lines", by_daemon, &asking);
    debugger.naming = STACKPEEK__V1__DEBUGGER_REQUEST__NAMING__NONE;
    measure("daemon", by_daemon, &asking);
    fclose(asking.stream);
}

int main(int count, char **arguments) {
    struct user_regs_struct r;
    tid = count == 3 ? atoi(arguments[1]) : 0;
    if (ptrace(PTRACE_SEIZE, tid, 0, 0) || ptrace(PTRACE_INTERRUPT, tid, 0, 0) ||
        waitpid(tid, NULL, __WALL) < 0 || ptrace(PTRACE_GETREGS, tid, 0, &r))
        return 1;
    registers = (stackpeek_registers){(1 << REGISTER_COUNT) - 1,
                                      {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                                       r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip}};
    stack_size = (size_t)process_vm_readv(tid, &(struct iovec){stack, sizeof stack}, 1,
                                          &(struct iovec){(void *)r.rsp, sizeof stack}, 1, 0);
    measure("libunwind-ptrace", by_libunwind, cached_space(_UPT_accessors));
    unw_accessors_t of_copy = _UPT_accessors;
    of_copy.access_mem = access_copy;
    of_copy.access_reg = access_register;
    measure("libunwind", by_libunwind, cached_space(of_copy));
    measure("library", by_library, stackpeek_space_of_process(tid, NULL, NULL));
    measure_daemon(arguments[2], tid);
    return 0;
}
