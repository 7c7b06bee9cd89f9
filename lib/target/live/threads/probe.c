#include "target/live/threads/probe.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target/live/kernel/host.h"

// A record's size has 16 bits. A first sample takes half, so that a later one, made a little deeper
// in the stack, still reaches an anchor just beyond the first.
enum { RING_SIZE = 64 * KIB, LARGE_SAMPLE = RING_SIZE - KIB, SMALL_SAMPLE = LARGE_SAMPLE / 2 };
#define SAMPLE_DELAY (20 * MICROSECOND)
// Where only user code may be sampled, the timer keeps firing for as long as a system call lasts.
#define USER_SAMPLE_PERIOD (50 * MICROSECOND)

static size_t ring_size(void) {
    return (size_t)getpagesize() + RING_SIZE;
}

static int open_event(struct perf_event_attr *event, pid_t tid, int processor) {
    event->size = sizeof *event;
    event->exclude_hv = true;
    return (int)syscall(SYS_perf_event_open, event, tid, processor, -1, PERF_FLAG_FD_CLOEXEC);
}

static void open_clock(struct probe *probe, pid_t tid, int processor, uint32_t stack_size) {
    bool follows_thread = processor == ANY_PROCESSOR;
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .config = follows_thread ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = SAMPLE_DELAY,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = host_perf_register_mask,
        .sample_stack_user = stack_size,
        .disabled = true,
        .wakeup_events = 1};
    *probe = (struct probe){open_event(&event, follows_thread ? tid : -1, processor), -1,
                            .delay = SAMPLE_DELAY};
    if (probe->clock >= 0 || errno != EACCES || !follows_thread)
        return;
    event.exclude_kernel = true;
    event.sample_period = USER_SAMPLE_PERIOD;
    *probe = (struct probe){open_event(&event, tid, processor), -1};
}

static int open_watchpoint(const struct look *look) {
    struct perf_event_attr event = {.type = PERF_TYPE_BREAKPOINT,
                                    .bp_type = HW_BREAKPOINT_RW,
                                    .bp_addr = look->anchor,
                                    .bp_len = HW_BREAKPOINT_LEN_1,
                                    .exclude_kernel = true}; // or our own copy would count
    return open_event(&event, look->tid, ANY_PROCESSOR);
}

static bool start(struct probe *probe) {
    void *ring = mmap(NULL, ring_size(), PROT_READ | PROT_WRITE, MAP_SHARED, probe->clock, 0);
    probe->ring = ring == MAP_FAILED ? NULL : ring;
    if (probe->ring && ioctl(probe->clock, PERF_EVENT_IOC_REFRESH, 1) == 0) // one, and no more
        return true;
    probe_close(probe);
    errno = ENOBUFS; // rings count as locked memory
    return false;
}

bool probe_open(struct probe *probe, const struct look *look, int processor) {
    open_clock(probe, look->tid, processor, look->anchor ? LARGE_SAMPLE : SMALL_SAMPLE);
    if (probe->clock >= 0 && look->anchor)
        probe->watchpoint = open_watchpoint(look);
    return probe->clock >= 0 && start(probe);
}

bool probe_open_large(struct probe *probe, pid_t tid) {
    open_clock(probe, tid, ANY_PROCESSOR, LARGE_SAMPLE);
    return probe->clock >= 0 && start(probe);
}

static uint64_t ring_head(const struct probe *probe) {
    return __atomic_load_n(&probe->ring->data_head, __ATOMIC_ACQUIRE);
}

bool probe_rearm(struct probe *probe, int64_t delay) {
    // It disables itself a moment after its sample, which could otherwise undo what follows.
    ioctl(probe->clock, PERF_EVENT_IOC_DISABLE, 0);
    __atomic_store_n(&probe->ring->data_tail, ring_head(probe), __ATOMIC_RELEASE);
    delay = MAX(delay, SAMPLE_DELAY);
    if (probe->delay && probe->delay != delay &&
        ioctl(probe->clock, PERF_EVENT_IOC_PERIOD, &delay) == 0)
        probe->delay = delay;
    return ioctl(probe->clock, PERF_EVENT_IOC_REFRESH, 1) == 0;
}

void probe_close(struct probe *probe) {
    if (probe->ring)
        munmap(probe->ring, ring_size());
    probe->ring = NULL;
    close_fd(&probe->clock);
    close_fd(&probe->watchpoint);
}

bool probe_has_fired(const struct probe *probe) {
    return ring_head(probe) != probe->ring->data_tail;
}

// -1 on failure.
static int64_t count_of(int event) {
    int64_t count;
    return read(event, &count, sizeof count) == sizeof count ? count : -1;
}

int64_t probe_run_time(const struct probe *probe) {
    return count_of(probe->clock);
}

// The thread has run on since the sample, so memory read now may belong to other frames. But a
// function reads its saved words as it returns: while the anchor is untouched, the frame that holds
// it and all further out are as they were.
static void copy_from_anchor(const struct probe *probe, struct live_process *process,
                             const struct look *look, struct stack_store *store,
                             struct thread_copy *copy) {
    size_t sampled = copy->range_count;
    add_stacks(process, look, look->anchor, store, copy);
    if (count_of(probe->watchpoint) != 0)
        copy->range_count = sampled;
}

// Copies from the ring, in which a record may wrap around, and moves `at` on.
static void take(const struct probe *probe, uint64_t *at, void *out, size_t size) {
    const char *data = (const char *)probe->ring + getpagesize();
    size_t first = MIN(size, RING_SIZE - *at % RING_SIZE);
    memcpy(mempcpy(out, data + *at % RING_SIZE, first), data, size - first);
    *at += size;
}

// Leaves `at` after its header.
static bool find_sample(const struct probe *probe, uint64_t *at) {
    struct perf_event_header header;
    for (uint64_t next = probe->ring->data_tail; next < ring_head(probe); next += header.size) {
        *at = next;
        take(probe, at, &header, sizeof header);
        if (header.type == PERF_RECORD_SAMPLE || !header.size)
            return header.size;
    }
    return false;
}

bool probe_read(const struct probe *probe, struct live_process *process, struct subject *subject,
                struct stack_store *store) {
    struct {
        pid_t pid, tid;
        uint64_t abi;
    } whose;
    uint64_t at, values[64], room, filled = 0;
    if (!find_sample(probe, &at))
        return false;
    take(probe, &at, &whose, sizeof whose);
    if (whose.pid != process->identity.pid || whose.tid != subject->look->tid ||
        whose.abi == PERF_SAMPLE_REGS_ABI_NONE)
        return false;
    take(probe, &at, values, sizeof *values * __builtin_popcountll(host_perf_register_mask));
    take(probe, &at, &room, sizeof room);
    if (room)
        take(probe, &(uint64_t){at + room}, &filled, sizeof filled);
    size_t size = MIN(MIN(filled, LARGE_SAMPLE), (size_t)(store->end - store->next));
    take(probe, &at, store->next, size);
    struct thread_copy *copy = &subject->copy;
    host_perf_registers(process->arch, values, &copy->registers);
    copy->thread.state = STATE_RUNNING;
    copy->thread.read_by = READ_BY_PERF;
    copy->ranges[0] =
        (struct memory_range){copy->registers.values[process->arch->sp], {store->next, size}};
    copy->range_count = 1;
    store->next += size;
    if (probe->watchpoint >= 0)
        copy_from_anchor(probe, process, subject->look, store, copy);
    subject->sighting = SEEN_WHOLE;
    return true;
}
