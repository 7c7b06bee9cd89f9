// The runtime's records of a goroutine (g), a thread (m) and a wait (sudog), as its types lay
// them out.
#pragma once

#include "go/binary.h"
#include "model/goroutine.h"

// A field that this version lacks reads as 0.
struct g_record {
    uint64_t stack_low, stack_high;
    uint64_t sp, pc; // where it will resume; sp is 0 while it runs
    uint64_t link;   // its link register then, if the function has not saved that yet
    uint64_t syscall_sp, syscall_pc; // where it entered a system call or C
    uint64_t self;
    uint64_t status;
    uint64_t id, parent_id;
    uint64_t m, locked_m;
    uint64_t wait_reason;   // a number, or up to Go 1.10 the address of a string...
    uint64_t reason_length; // ...and its length
    uint64_t waiting_since; // set by the first collection to see it wait, cleared when it runs
    uint64_t run_count;     // modulo 256
    uint64_t start_pc, creator_pc;
    uint64_t labels;
    uint64_t waiting; // its sudog, in a wait on a channel
};

struct m_record {
    uint64_t g0; // stands for the thread's own stack
    uint64_t g;  // the goroutine that it runs
    uint64_t locked_g;
    uint64_t c_calls; // how many it has made
    uint64_t tid;
    uint64_t next;
};

struct sudog_record {
    uint64_t g, element, channel;
};

enum { RECORD_FIELDS_MAX = sizeof(struct g_record) / sizeof(uint64_t) };

struct record_layout {
    uint32_t size; // how much to read
    uint32_t count;
    struct record_field {
        uint64_t offset, mask;
    } fields[RECORD_FIELDS_MAX];
};

struct record_layouts {
    struct record_layout g, m, sudog; // the size of the last is 0 if it is not understood
    bool has_run_count, has_reason_strings;
};

bool record_layouts_read(struct go_binary *binary, struct record_layouts *layouts);

// Fills the g_record, m_record or sudog_record at `record`. False, and all zeros, if `bytes` is too
// short.
bool record_parse(const struct record_layout *layout, struct bytes bytes, void *record);

// False for a g that is not in use.
bool g_is_alive(const struct g_record *g);
enum goroutine_state g_state(const struct g_record *g);
void g_set_running(struct g_record *g);

// The runtime makes no stack of 4 GiB, so such limits are damaged.
static inline bool g_stack_holds(const struct g_record *g, uint64_t address) {
    return address >= g->stack_low && address < g->stack_high &&
           g->stack_high - g->stack_low <= UINT32_MAX;
}
