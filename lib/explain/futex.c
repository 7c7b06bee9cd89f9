#include "explain/futex.h"

#include <errno.h>
#include <linux/futex.h>

enum { LOCK_PI2 = 13, TID_LIMIT = 1 << 22 };

struct site {
    const struct futex_call *call;
    struct memory memory;
    uint32_t command;
    bool is_private;
};

// At `offset` from the futex word. What cannot be read is all ones, which no check accepts.
static uint64_t number_at(struct site *site, int offset, size_t size) {
    uint64_t value;
    return memory_read_word(&site->memory, site->call->address + (uint64_t)offset, size, &value)
               ? value
               : UINT64_MAX;
}

static uint32_t int_at(struct site *site, int offset) {
    return (uint32_t)number_at(site, offset, 4);
}

static bool found(struct wait *wait, enum wait_kind kind, int offset, uint32_t owner,
                  bool is_shared) {
    wait->kind = kind;
    wait->address += (uint64_t)offset;
    if (owner && owner < TID_LIMIT) {
        wait->owner = (pid_t)owner;
        wait->holder = is_shared ? HOLDER_FOREIGN : HOLDER_THREAD;
    }
    return true;
}

// The kernel itself goes by the id in the word.
static bool is_inheriting_mutex(struct site *site, struct wait *wait) {
    return (site->command == FUTEX_LOCK_PI || site->command == LOCK_PI2) &&
           found(wait, WAIT_MUTEX, 0, int_at(site, 0) & FUTEX_TID_MASK, !site->is_private);
}

// struct __pthread_mutex_s: lock, count, owner, and then users and kind in either order.
static bool is_glibc_mutex(struct site *site, struct wait *wait) {
    enum { TYPE = 3, RECURSIVE = 1, ROBUST = 16, SHARED = 128, ELISION = 256 | 512 };
    bool is_wide = site->call->word_size == 8;
    uint32_t lock = int_at(site, 0), count = int_at(site, 4), owner = int_at(site, 8);
    uint32_t users = int_at(site, is_wide ? 12 : 16), kind = int_at(site, is_wide ? 16 : 12);
    if ((site->command != FUTEX_WAIT && !site->call->is_timed) || !users || users >= TID_LIMIT ||
        kind & ~(uint32_t)(TYPE | ROBUST | SHARED | ELISION) ||
        site->is_private == !!(kind & SHARED))
        return false;
    if (kind & ROBUST)
        return site->call->expected & FUTEX_WAITERS && (lock & FUTEX_TID_MASK) == owner &&
               found(wait, WAIT_MUTEX, 0, owner, true);
    bool is_in_no_list = !is_wide || (!number_at(site, 24, 8) && !number_at(site, 32, 8));
    return site->call->expected == 2 && lock - 1 <= 1 && owner && owner < TID_LIMIT &&
           !count == ((kind & TYPE) != RECURSIVE) && is_in_no_list &&
           found(wait, WAIT_MUTEX, 0, owner, kind & SHARED);
}

// struct __pthread_rwlock_arch_t: readers, writers, two futexes and two words of padding.
static bool is_glibc_rwlock_at(struct site *site, int start, struct wait *wait) {
    enum { WRITE_PHASE = 1, WRITE_LOCKED = 2, READERS_WAIT = 4, READER = 8 };
    size_t word = site->call->word_size;
    uint32_t expected = site->call->expected, state = int_at(site, start);
    uint32_t phase = int_at(site, start + 8), writing = int_at(site, start + 12);
    uint32_t writer = int_at(site, start + (word == 8 ? 24 : 28));
    bool is_expected = start ? expected == 3 || (start == -8 && expected == 2)
                             : expected & READERS_WAIT && expected == state;
    if (!is_expected || (site->call->address + (uint64_t)start) % word || !(state & WRITE_LOCKED) ||
        state / READER >= TID_LIMIT || phase > 3 || (phase & 1) != (state & WRITE_PHASE) ||
        (writing | 2) != 3 || number_at(site, start + 16, 8))
        return false;
    if (state & WRITE_PHASE)
        return found(wait, WAIT_RWLOCK, start, writer, !site->is_private);
    if (writer || state < READER)
        return false;
    wait->holder = HOLDER_READERS;
    return found(wait, WAIT_RWLOCK, start, 0, false);
}

static bool is_glibc_rwlock(struct site *site, struct wait *wait) {
    return is_glibc_rwlock_at(site, -8, wait) || is_glibc_rwlock_at(site, -12, wait) ||
           is_glibc_rwlock_at(site, 0, wait);
}

// The word is the id in struct pthread. The head of its list of robust mutexes follows, and points
// to itself.
static bool is_glibc_join(struct site *site, struct wait *wait) {
    int word = site->call->word_size;
    uint32_t tid = site->call->expected;
    if (site->is_private || !tid || int_at(site, 0) != tid)
        return false;
    for (int at = word; at <= 3 * word; at += word)
        if (number_at(site, at, (size_t)word) == site->call->address + (uint64_t)at)
            return found(wait, WAIT_JOIN, 0, tid, false);
    return false;
}

// The word is the detach state in struct pthread, which starts with a pointer to itself and has
// the id two ints earlier.
static bool is_musl_join(struct site *site, struct wait *wait) {
    int word = site->call->word_size;
    if (!site->is_private || site->command != FUTEX_WAIT || site->call->expected != 2)
        return false;
    for (int at = -8 - 4 * word; at >= -8 - 7 * word; at -= word)
        if (number_at(site, at, (size_t)word) == site->call->address + (uint64_t)at)
            return found(wait, WAIT_JOIN, 0, int_at(site, -8), false);
    return false;
}

// Type, lock and waiters. A mutex of the default type holds EBUSY in place of its owner.
static bool is_musl_mutex(struct site *site, struct wait *wait) {
    enum { TYPE = 15, SHARED = 128 };
    uint32_t type = int_at(site, -4), owner = int_at(site, 0) & FUTEX_TID_MASK;
    uint32_t waiters = int_at(site, 4);
    if (site->command != FUTEX_WAIT || !(site->call->expected & FUTEX_WAITERS) ||
        type & ~(uint32_t)(TYPE | SHARED) || site->is_private == !!(type & SHARED) || !waiters ||
        waiters >= TID_LIMIT || (site->call->address - 4) % site->call->word_size)
        return false;
    if (type & TYPE)
        return owner < TID_LIMIT && found(wait, WAIT_MUTEX, -4, owner, type & SHARED);
    return owner == EBUSY && found(wait, WAIT_MUTEX, -4, 0, false);
}

// Lock, waiters, and whether it is shared. Only a writer's value is unlike anything else.
static bool is_musl_rwlock(struct site *site, struct wait *wait) {
    return site->command == FUTEX_WAIT && site->call->expected == UINT32_MAX &&
           int_at(site, 4) - 1 < TID_LIMIT && int_at(site, 8) == (site->is_private ? 0 : 128) &&
           site->call->hint == HINT_NONE && found(wait, WAIT_RWLOCK, 0, 0, false);
}

// Before glibc 2.41: the word is one of two at offset 40, and counts of the waiters precede it.
static bool is_old_glibc_condition(struct site *site, struct wait *wait) {
    int start = -40 - (int)(site->call->address % 8);
    uint32_t in_group = int_at(site, -24) >> 1, waiters = int_at(site, start + 36) >> 3;
    return site->command == FUTEX_WAIT_BITSET && !site->call->expected && in_group &&
           in_group <= waiters && waiters < TID_LIMIT &&
           number_at(site, start, 8) >> 1 >= waiters &&
           found(wait, WAIT_CONDITION, start, 0, false);
}

// Since then, and where that fix was backported, it is at offset 32. It never gets ahead of the
// start of the older group of waiters, which is behind the count of all that have come.
static bool is_glibc_condition(struct site *site, struct wait *wait) {
    int start = -32 - (int)(site->call->address % 8);
    uint64_t arrivals = number_at(site, start, 8) >> 1, group = number_at(site, start + 8, 8);
    uint32_t waiters = int_at(site, start + 28) >> 3;
    return site->command == FUTEX_WAIT_BITSET && waiters - 1 < TID_LIMIT && waiters <= arrivals &&
           group < arrivals && (int32_t)(site->call->expected - (uint32_t)group) <= 0 &&
           (uint32_t)group - site->call->expected < TID_LIMIT &&
           found(wait, WAIT_CONDITION, start, 0, false);
}

enum futex_hint futex_hint_of(const char *function) {
    function += strspn(function, "_");
    if (starts_with(function, "pthread_cond_"))
        return HINT_CONDITION;
    if (starts_with(function, "sem_") || starts_with(function, "new_sem_"))
        return HINT_SEMAPHORE;
    return strcmp(function, "syscall") == 0 || starts_with(function, "runtime.") ? HINT_NOT_LIBC
                                                                                 : HINT_NONE;
}

static uint32_t command_of(const struct futex_call *call) {
    return call->operation & (uint32_t)FUTEX_CMD_MASK;
}

bool futex_needs_memory(const struct futex_call *call) {
    return call->hint != HINT_NOT_LIBC && call->hint != HINT_SEMAPHORE;
}

struct wait futex_identify(const struct futex_call *call, const struct memory_range *around) {
    static bool (*const tests[])(struct site *, struct wait *) = {
        is_inheriting_mutex, is_glibc_mutex,         is_glibc_join,
        is_glibc_rwlock,     is_musl_join,           is_musl_mutex,
        is_musl_rwlock,      is_old_glibc_condition, is_glibc_condition};
    struct site site = {call, {*around}, command_of(call), call->operation & FUTEX_PRIVATE_FLAG};
    struct wait wait = {.address = call->address, .is_timed = call->is_timed};
    for (size_t i = 0; i < COUNT_OF(tests) && futex_needs_memory(call); i++)
        if (tests[i](&site, &wait))
            return wait;
    wait.kind = call->hint == HINT_CONDITION   ? WAIT_CONDITION
                : call->hint == HINT_SEMAPHORE ? WAIT_POSIX_SEMAPHORE
                                               : WAIT_FUTEX;
    return wait;
}
