// A snapshot that a worker keeps, with the registers and memory that a debugger may ask for later.
#pragma once

#include "debugger/worker/kept_memory.h"
#include "snapshot/stacks/view.h"
#include "target/core/core.h"

// A thread or a goroutine.
struct kept_walker {
    struct stack_span memory;
    struct frame_states states; // a goroutine's are worked out when they are first asked for
    uint64_t pc;                // these two only for a goroutine
    struct go_crossing crossing;
};

// It may not move.
struct retained {
    uint64_t handle;
    struct process *process;
    struct process_view view;
    struct target target;  // a live process's, from the end of the capture on
    struct target *source; // the one that it was taken from; NULL for a core
    struct keeper keeper;
    struct kept_memory memory;
    bool keeps_memory, has_pages;
    VEC(struct kept_walker) walkers;
    struct map by_tid, by_goroutine;             // to an index + 1 among the walkers
    struct map stack_by_tid, stack_by_goroutine; // to a stack of the process; made on first use
    struct map tid_by_goroutine;
};

// Each gives NULL on failure. The source and the cache must outlive the result.
struct retained *retain_process(struct target *source, struct module_cache *modules,
                                const struct request *request, unsigned rights, int64_t deadline,
                                struct error *error);
struct retained *retain_core(struct core *core, int fd, struct module_cache *modules,
                             const struct request *request, struct error *error);
void retained_free(struct retained *retained);
// An estimate of the memory in use.
size_t retained_size(const struct retained *retained);

// The frames of one thread or goroutine.
struct retained_stack {
    const struct stack *stack;
    const struct frame_state *states; // of the innermost; of the others only the address is known
    size_t state_count;
    struct stack_span memory;
};

// `tid` counts only if `goroutine` is 0.
bool retained_find(struct retained *retained, pid_t tid, uint64_t goroutine,
                   struct retained_stack *found, struct error *error);
struct frame_state retained_state(const struct retained *retained,
                                  const struct retained_stack *stack, size_t index);

// Returns how many bytes the snapshot has from `address` on.
size_t retained_read(struct retained *retained, struct stack_span preferred, uint64_t address,
                     void *out, size_t size);

// The same as the memory that a walk or an expression reads.
struct retained_memory {
    struct memory memory;
    struct retained *retained;
    struct stack_span preferred;
};

struct retained_memory retained_memory_of(struct retained *retained, struct stack_span preferred);
