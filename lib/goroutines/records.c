#include "goroutines/records.h"

#include "go/types.h"

enum { RECORD_SIZE_MAX = 16 * 1024, MEMBER_SIZE = sizeof(uint64_t) };

struct wanted_field {
    size_t member;
    const char *path;
    bool is_optional;
};

#define G(member) offsetof(struct g_record, member) / MEMBER_SIZE
#define M(member) offsetof(struct m_record, member) / MEMBER_SIZE
#define SUDOG(member) offsetof(struct sudog_record, member) / MEMBER_SIZE

static const struct wanted_field g_fields[] = {
    {G(stack_low), "stack.lo"},
    {G(stack_high), "stack.hi"},
    {G(sp), "sched.sp"},
    {G(pc), "sched.pc"},
    {G(link), "sched.lr", true},
    {G(self), "sched.g"},
    {G(syscall_sp), "syscallsp"},
    {G(syscall_pc), "syscallpc"},
    {G(status), "atomicstatus"},
    {G(id), "goid"},
    {G(parent_id), "parentGoid", true},
    {G(m), "m"},
    {G(locked_m), "lockedm"},
    {G(wait_reason), "waitreason"},
    {G(waiting_since), "waitsince"},
    {G(run_count), "trackingSeq", true},
    {G(start_pc), "startpc"},
    {G(creator_pc), "gopc"},
    {G(labels), "labels", true},
    {G(waiting), "waiting", true},
};

static const struct wanted_field m_fields[] = {
    {M(g0), "g0"},      {M(g), "curg"},       {M(locked_g), "lockedg"}, {M(c_calls), "ncgocall"},
    {M(tid), "procid"}, {M(next), "alllink"},
};

static uint64_t mask_of(size_t size) {
    return UINT64_MAX >> 8 * (MEMBER_SIZE - MIN(size, MEMBER_SIZE));
}

// Since Go 1.26 two of these are wrapped, with a copy that the collector does not clear.
static const struct wanted_field sudog_fields[] = {
    {SUDOG(g), "g"},
    {SUDOG(element), "elem"},
    {SUDOG(channel), "c"},
    {SUDOG(element), "elem.vu", true},
    {SUDOG(channel), "c.maybeTraceablePtr.vu", true},
};

static bool read_layout(struct go_binary *binary, uint64_t type, const struct wanted_field *wanted,
                        size_t count, struct record_layout *layout) {
    for (; count--; wanted++) {
        struct go_field field;
        if (!go_type_field(binary, type, wanted->path, &field)) {
            if (wanted->is_optional)
                continue;
            return false;
        }
        if (!field.size || field.offset > RECORD_SIZE_MAX)
            return false;
        layout->fields[wanted->member] = (struct record_field){field.offset, mask_of(field.size)};
        layout->size = MAX(layout->size, (uint32_t)field.offset + 2 * MEMBER_SIZE);
    }
    return true;
}

bool record_layouts_read(struct go_binary *binary, struct record_layouts *layouts) {
    *layouts = (struct record_layouts){.g.count = sizeof(struct g_record) / MEMBER_SIZE,
                                       .m.count = sizeof(struct m_record) / MEMBER_SIZE,
                                       .sudog.count = sizeof(struct sudog_record) / MEMBER_SIZE};
    uint64_t g = go_type_element(binary, go_pointer_type(binary, "*runtime.g"));
    struct go_field m, reason, waiting;
    if (!go_type_field(binary, g, "m", &m) || !go_type_field(binary, g, "waitreason", &reason) ||
        !read_layout(binary, g, g_fields, COUNT_OF(g_fields), &layouts->g) ||
        !read_layout(binary, go_type_element(binary, m.type), m_fields, COUNT_OF(m_fields),
                     &layouts->m))
        return false;
    if (!go_type_field(binary, g, "waiting", &waiting) ||
        !read_layout(binary, go_type_element(binary, waiting.type), sudog_fields,
                     COUNT_OF(sudog_fields), &layouts->sudog))
        layouts->sudog.size = 0;
    size_t word = binary->data.word;
    layouts->has_run_count = layouts->g.fields[G(run_count)].mask;
    layouts->has_reason_strings = reason.size == 2 * word;
    if (layouts->has_reason_strings) {
        layouts->g.fields[G(wait_reason)] = (struct record_field){reason.offset, mask_of(word)};
        layouts->g.fields[G(reason_length)] =
            (struct record_field){reason.offset + word, mask_of(word)};
    }
    return true;
}

bool record_parse(const struct record_layout *layout, struct bytes bytes, void *record) {
    if (bytes.size < layout->size) {
        memset(record, 0, layout->count * sizeof(uint64_t));
        return false;
    }
    for (size_t i = 0; i < layout->count; i++) {
        uint64_t value;
        memcpy(&value, bytes.data + layout->fields[i].offset, sizeof value);
        value &= layout->fields[i].mask;
        memcpy((char *)record + i * sizeof value, &value, sizeof value);
    }
    return true;
}

// The runtime's numbers, which have only ever been added to.
enum {
    STATUS_IDLE = 0,
    STATUS_RUNNABLE = 1,
    STATUS_RUNNING = 2,
    STATUS_SYSCALL = 3,
    STATUS_WAITING = 4,
    STATUS_DEAD = 6,
    STATUS_MOVING_STACK = 8,
    STATUS_PREEMPTED = 9,
    STATUS_LEAKED = 10,
    STATUS_SPARE = 11,        // kept for a C thread to call Go with
    STATUS_SCANNING = 0x1000, // added to another while the collector reads the stack
};

bool g_is_alive(const struct g_record *g) {
    uint64_t status = g->status & ~(uint64_t)STATUS_SCANNING;
    return status != STATUS_IDLE && status != STATUS_DEAD && status != STATUS_SPARE;
}

void g_set_running(struct g_record *g) {
    g->status = STATUS_RUNNING;
}

enum goroutine_state g_state(const struct g_record *g) {
    switch (g->status & ~(uint64_t)STATUS_SCANNING) {
    case STATUS_RUNNABLE:
        return GOROUTINE_RUNNABLE;
    case STATUS_RUNNING:
    case STATUS_MOVING_STACK:
        return GOROUTINE_RUNNING;
    case STATUS_SYSCALL:
        return GOROUTINE_SYSCALL;
    case STATUS_WAITING:
        return GOROUTINE_WAITING;
    case STATUS_PREEMPTED:
        return GOROUTINE_PREEMPTED;
    case STATUS_LEAKED:
        return GOROUTINE_LEAKED;
    default:
        return GOROUTINE_UNKNOWN;
    }
}
