#include "explain/calls.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/net.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

enum { CLOCK_LIMIT = 16, F_SETLKW_64 = 14, CONDITIONS_READ = 4 };

enum call_form call_form_of(const char *name) {
    static const char *const names[] = {
        [FORM_FUTEX] = " futex futex_time64 ",
        [FORM_READ] = " read readv pread64 preadv preadv2 recv recvfrom recvmsg recvmmsg ",
        [FORM_WRITE] = (" write writev pwrite64 pwritev pwritev2 send sendto sendmsg sendmmsg "
                        "sendfile sendfile64 fsync fdatasync "),
        [FORM_ACCEPT] = " accept accept4 ",
        [FORM_CONNECT] = " connect ",
        [FORM_POLL] = " poll ",
        [FORM_PPOLL] = " ppoll ppoll_time64 ",
        [FORM_FLOCK] = " flock ",
        [FORM_FCNTL] = " fcntl fcntl64 ",
        [FORM_WAIT] = " wait4 waitpid ",
        [FORM_WAITID] = " waitid ",
        [FORM_SLEEP] = " nanosleep ",
        [FORM_CLOCK_SLEEP] = " clock_nanosleep ",
        [FORM_CLOCK_SLEEP_64] = " clock_nanosleep_time64 ",
        [FORM_RESTART] = " restart_syscall ",
        [FORM_SOCKETCALL] = " socketcall "};
    char word[32] = " ";
    size_t length = strnlen(name, sizeof word - 3);
    *(char *)mempcpy(word + 1, name, length) = ' ';
    for (size_t form = 1; form < COUNT_OF(names); form++)
        if (strstr(names[form], word))
            return (enum call_form)form;
    return FORM_OTHER;
}

// A timed wait that a stop has interrupted goes on under this name, with the same arguments.
static enum call_form restarted_form(const uint64_t *arguments) {
    uint32_t operation = (uint32_t)arguments[1] & ~(uint32_t)FUTEX_CLOCK_REALTIME;
    if (arguments[0] < CLOCK_LIMIT && !arguments[1] && arguments[2] > INT32_MAX)
        return FORM_CLOCK_SLEEP;
    return (operation == FUTEX_WAIT_PRIVATE || operation == FUTEX_WAIT_BITSET_PRIVATE) &&
                   arguments[3]
               ? FORM_FUTEX
               : FORM_OTHER;
}

// On i386, one call stands for all those on sockets, and points to their 32-bit arguments.
static struct waiting_call socket_call(const struct thread_evidence *evidence) {
    static const uint8_t forms[] = {
        [SYS_CONNECT] = FORM_CONNECT, [SYS_ACCEPT] = FORM_ACCEPT, [SYS_ACCEPT4] = FORM_ACCEPT,
        [SYS_SEND] = FORM_WRITE,      [SYS_SENDTO] = FORM_WRITE,  [SYS_SENDMSG] = FORM_WRITE,
        [SYS_RECV] = FORM_READ,       [SYS_RECVFROM] = FORM_READ, [SYS_RECVMSG] = FORM_READ};
    struct waiting_call call = {0};
    if (evidence->has_operand[1] && evidence->arguments[0] < COUNT_OF(forms))
        call.form = forms[evidence->arguments[0]];
    struct cursor cursor = cursor_at((struct bytes){evidence->operands[1], OPERAND_SIZE}, 0);
    for (size_t i = 0; call.form && i < (call.form == FORM_CONNECT ? 3 : 1); i++)
        call.arguments[i] = cursor_u32(&cursor);
    return call;
}

static void take_operand(struct waiting_call *call, const struct thread_evidence *evidence,
                         size_t argument, uint8_t size) {
    if (!evidence->has_operand[argument])
        return;
    memcpy(call->operand, evidence->operands[argument], call->operand_size = size);
    call->arguments[argument] = 0;
}

struct waiting_call call_make(enum call_form form, enum futex_hint hint,
                              const struct thread_evidence *evidence) {
    const uint64_t *arguments = evidence->arguments;
    if (form == FORM_SOCKETCALL)
        return socket_call(evidence);
    form = form == FORM_RESTART ? restarted_form(arguments) : form;
    struct waiting_call call = {.form = form};
    if (form == FORM_FUTEX)
        call = (struct waiting_call){
            {arguments[0], (uint32_t)arguments[1], (uint32_t)arguments[2], arguments[3] != 0},
            .hint = hint,
            .form = form};
    else if (form == FORM_READ || form == FORM_WRITE || form == FORM_ACCEPT || form == FORM_WAIT)
        call.arguments[0] = (uint32_t)arguments[0];
    else if (form == FORM_SLEEP)
        call.arguments[0] = arguments[0];
    else if (form != FORM_OTHER)
        memcpy(call.arguments, arguments, (form == FORM_PPOLL ? 2 : 3) * sizeof *arguments);
    if ((form == FORM_POLL || form == FORM_PPOLL) && arguments[1] == 1)
        take_operand(&call, evidence, 0, offsetof(struct pollfd, revents));
    else if (form == FORM_SLEEP)
        take_operand(&call, evidence, 0, OPERAND_SIZE);
    else if (form == FORM_CLOCK_SLEEP || form == FORM_CLOCK_SLEEP_64)
        take_operand(&call, evidence, 2, OPERAND_SIZE);
    return call;
}

struct item {
    const struct waiting_call *call;
    struct memory_range memory;
    bool is_like_earlier; // a condition variable, whose layout earlier ones show
    uint8_t bytes[MAX(FUTEX_BYTES_BEFORE + FUTEX_BYTES_AFTER, sizeof(struct sockaddr_un))];
};

static struct futex_call futex_of(const struct target *target, const struct waiting_call *call) {
    const uint64_t *arguments = call->arguments;
    return (struct futex_call){arguments[0], (uint32_t)arguments[1], (uint32_t)arguments[2],
                               arguments[3], (uint8_t)call->hint,    target->arch->word_size};
}

static struct memory_read memory_wanted(const struct target *target,
                                        const struct waiting_call *call, void *out) {
    const uint64_t *arguments = call->arguments;
    struct futex_call futex = futex_of(target, call);
    switch (call->form) {
    case FORM_FUTEX:
        return (struct memory_read){
            futex.address - FUTEX_BYTES_BEFORE, out,
            futex_needs_memory(&futex) ? FUTEX_BYTES_BEFORE + FUTEX_BYTES_AFTER : 0};
    case FORM_CONNECT:
        return (struct memory_read){arguments[1], out,
                                    MIN((uint32_t)arguments[2], sizeof(struct sockaddr_un))};
    case FORM_POLL:
    case FORM_PPOLL:
        return (struct memory_read){arguments[0], out,
                                    arguments[1] == 1 ? sizeof(struct pollfd) : 0};
    case FORM_SLEEP:
        return (struct memory_read){arguments[0], out, 16};
    case FORM_CLOCK_SLEEP:
    case FORM_CLOCK_SLEEP_64:
        return (struct memory_read){arguments[2], out, 16};
    default:
        return (struct memory_read){0};
    }
}

static void read_memory(struct target *target, struct item *items, size_t count) {
    struct memory_read *reads = NEW_ARRAY(struct memory_read, count);
    // A lock can be the first thing in its mapping, so a second try starts at its page.
    for (int is_second = 0; is_second <= 1; is_second++) {
        size_t used = 0;
        for (struct item *item = items; item < items + count; item++) {
            struct memory_read read = memory_wanted(target, item->call, item->bytes);
            uint64_t to_page = -read.address % (4 * KIB);
            if (!read.size || item->memory.bytes.size || item->is_like_earlier ||
                (is_second && (item->call->form != FORM_FUTEX || to_page > FUTEX_BYTES_BEFORE)))
                continue;
            reads[used++] = is_second ? (struct memory_read){read.address + to_page, read.out,
                                                             read.size - to_page}
                                      : read;
        }
        if (used)
            target->read(target, reads, used);
        for (size_t i = 0; i < used; i++)
            CONTAINER_OF(reads[i].out, struct item, bytes)->memory =
                (struct memory_range){reads[i].address, {reads[i].out, reads[i].size}};
    }
    free(reads);
}

static struct wait sleep_of(const struct target *target, const struct item *item) {
    const struct waiting_call *call = item->call;
    size_t word = call->form == FORM_CLOCK_SLEEP_64 ? 8 : target->arch->word_size;
    struct cursor cursor = cursor_at(item->memory.bytes, 0);
    uint64_t seconds = cursor_unsigned(&cursor, word);
    uint64_t fraction = (uint32_t)cursor_unsigned(&cursor, word);
    struct wait wait = {.kind = WAIT_SLEEP,
                        .duration = (int64_t)(MIN(seconds, UINT32_MAX) * SECOND + fraction)};
    if (call->form == FORM_SLEEP || !(call->arguments[1] & TIMER_ABSTIME))
        return wait;
    clockid_t clock = (clockid_t)call->arguments[0];
    wait.is_remainder = target->inquire && (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC);
    int64_t left = wait.is_remainder ? wait.duration - clock_read(clock) : 0;
    wait.duration = MAX(left, 0);
    return wait;
}

// With one descriptor it is a read or a write that has a timeout, and with none a sleep.
static struct wait poll_of(const struct item *item) {
    const uint64_t *arguments = item->call->arguments;
    struct cursor cursor = cursor_at(item->memory.bytes, 0);
    int32_t fd = (int32_t)cursor_u32(&cursor);
    uint16_t events = cursor_u16(&cursor);
    if (item->call->form == FORM_POLL && !arguments[1] && (int32_t)arguments[2] > 0)
        return (struct wait){.kind = WAIT_SLEEP, .duration = (int32_t)arguments[2] * MILLISECOND};
    if (fd < 0 || !(events & (POLLIN | POLLOUT)))
        return (struct wait){0};
    return (struct wait){.kind = events & POLLOUT ? WAIT_WRITE : WAIT_READ, .fd = fd};
}

// The kernel's tables have no peer for a Unix socket that is not connected yet.
static const char *unix_address(const struct item *item, struct arena *arena) {
    struct cursor cursor = cursor_at(item->memory.bytes, 0);
    if (cursor_u16(&cursor) != AF_UNIX || !cursor_left(&cursor))
        return NULL;
    struct bytes path = cursor_rest(&cursor);
    char *text = arena_copy(arena, path.data, path.size);
    if (!*text)
        *text = '@';
    return text;
}

// For a child, `owner` is the id that the call names, if it names one.
static struct wait wait_of(const struct target *target, const struct item *item,
                           struct arena *arena) {
    const uint64_t *arguments = item->call->arguments;
    struct futex_call futex = futex_of(target, item->call);
    int32_t first = (int32_t)arguments[0], second = (int32_t)arguments[1];
    switch (item->call->form) {
    case FORM_FUTEX:
        return futex_identify(&futex, &item->memory);
    case FORM_READ:
        return (struct wait){.kind = WAIT_READ, .fd = first};
    case FORM_WRITE:
        return (struct wait){.kind = WAIT_WRITE, .fd = first};
    case FORM_ACCEPT:
        return (struct wait){.kind = WAIT_ACCEPT, .fd = first};
    case FORM_CONNECT:
        return (struct wait){
            .texts[WAIT_PEER] = unix_address(item, arena), .kind = WAIT_CONNECT, .fd = first};
    case FORM_POLL:
    case FORM_PPOLL:
        return poll_of(item);
    case FORM_FCNTL:
        if (second != F_SETLKW && second != F_SETLKW_64 && second != F_OFD_SETLKW)
            return (struct wait){0};
        __attribute__((fallthrough));
    case FORM_FLOCK:
        return (struct wait){.kind = WAIT_FILE_LOCK, .fd = first};
    case FORM_WAIT:
        return (struct wait){.kind = WAIT_CHILD, .owner = MAX(first, 0)};
    case FORM_WAITID:
        return (struct wait){.kind = WAIT_CHILD, .owner = first == P_PID ? second : 0};
    case FORM_SLEEP:
    case FORM_CLOCK_SLEEP:
    case FORM_CLOCK_SLEEP_64:
        return sleep_of(target, item);
    default:
        return (struct wait){0};
    }
}

static void take_finding(const struct inquiry *inquiry, const struct finding *finding,
                         struct wait *wait) {
    if (inquiry->kind == INQUIRE_KERNEL_STACK) {
        wait->texts[WAIT_KERNEL_FRAMES] = finding->path;
        return;
    }
    wait->object = (uint8_t)finding->object;
    wait->texts[WAIT_PATH] = finding->path;
    wait->texts[WAIT_PEER] = wait->texts[WAIT_PEER] ?: finding->peer;
    wait->texts[WAIT_OWNER_NAME] = finding->process_name;
    wait->owner = finding->process;
    wait->holder = finding->process ? HOLDER_PROCESS : HOLDER_UNKNOWN;
}

static void ask_the_kernel(struct target *target, const struct waiting_call *calls,
                           const pid_t *tids, size_t count, struct wait *waits,
                           struct arena *arena) {
    VEC(struct inquiry) inquiries = {0};
    VEC(struct wait *) subjects = {0};
    for (size_t i = 0; i < count; i++) {
        struct wait *wait = &waits[i];
        if (wait->kind == WAIT_CHILD)
            vec_push(&inquiries, {INQUIRE_CHILD, tids[i], wait->owner});
        else if (wait_has_fd(wait))
            vec_push(&inquiries, {wait->kind == WAIT_WRITE       ? INQUIRE_WRITTEN_FD
                                  : wait->kind == WAIT_FILE_LOCK ? INQUIRE_LOCKED_FD
                                                                 : INQUIRE_FD,
                                  tids[i], wait->fd});
        if (calls[i].tid)
            vec_push(&inquiries, {INQUIRE_KERNEL_STACK, tids[i]});
        while (subjects.count < inquiries.count)
            vec_push(&subjects, wait);
    }
    struct finding *findings = NEW_ARRAY(struct finding, inquiries.count);
    if (inquiries.count)
        target->inquire(target, inquiries.items, inquiries.count, findings, arena);
    for (size_t i = 0; i < subjects.count; i++)
        take_finding(&inquiries.items[i], &findings[i], subjects.items[i]);
    free(findings);
    vec_free(&inquiries);
    vec_free(&subjects);
}

// glibc waits for the mutex afterwards with another operation.
static bool is_surely_condition(const struct waiting_call *call) {
    return call->hint == HINT_CONDITION &&
           (call->arguments[1] & (uint32_t)FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
}

void calls_identify(struct target *target, const struct waiting_call *calls, const pid_t *tids,
                    size_t count, struct wait *waits, struct arena *arena) {
    struct item *items = NEW_ARRAY(struct item, count);
    for (size_t i = 0, conditions = 0; i < count; i++) {
        items[i].call = &calls[i];
        items[i].memory.bytes = (struct bytes){calls[i].operand, calls[i].operand_size};
        items[i].is_like_earlier = is_surely_condition(&calls[i]) && ++conditions > CONDITIONS_READ;
    }
    read_memory(target, items, count);
    uint64_t word_offset = 0; // of the first of a condition variable's two futex words
    for (size_t i = 0; i < count; i++) {
        waits[i] = wait_of(target, &items[i], arena);
        uint64_t word = calls[i].arguments[0] & ~UINT64_C(7);
        if (items[i].is_like_earlier && word_offset)
            waits[i].address = word - word_offset;
        else if (is_surely_condition(&calls[i]) && waits[i].address < word)
            word_offset = word - waits[i].address;
        if (waits[i].kind == WAIT_CHILD && waits[i].owner)
            waits[i].holder = HOLDER_PROCESS;
    }
    free(items);
    if (target->inquire)
        ask_the_kernel(target, calls, tids, count, waits, arena);
}
