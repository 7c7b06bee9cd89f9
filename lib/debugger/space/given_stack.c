#include "debugger/space/given_stack.h"

// Saved registers lie just below the return address, which is read first.
enum { WINDOW_SIZE = 8 * KIB, LOOK_BEHIND = 256, SMALLEST_PAGE = 4096 };

struct live_memory {
    struct memory memory;
    struct target *target;
    uint8_t window[WINDOW_SIZE];
};

static bool read_live(struct memory *memory, uint64_t address, void *out, size_t size) {
    struct live_memory *live = CONTAINER_OF(memory, struct live_memory, memory);
    struct memory_read read = {address - MIN(address % SMALLEST_PAGE, LOOK_BEHIND), live->window,
                               sizeof live->window};
    live->target->read(live->target, &read, 1);
    memory->window = (struct memory_range){read.address, {live->window, read.size}};
    return range_holds(&memory->window, address, size) && memory_read(memory, address, out, size);
}

bool survey_anew(struct process_view *view, struct error *error) {
    unwinder_forget_generated_code(&view->unwinder);
    if (!view_survey(view, error))
        return false;
    if (view->target->expect_many_reads) // after an exec, memory must be opened again
        view->target->expect_many_reads(view->target);
    return true;
}

bool walk_given_stack(struct process_view *view, const struct registers *registers,
                      struct memory *memory, struct walk *walk, struct error *error) {
    const struct arch *arch = view->target->arch;
    if (!registers_has(registers, arch->pc) || !registers_has(registers, arch->sp))
        return fail_as(error, ERROR_BAD_REQUEST,
                       "unwinding needs the registers %s (number %d) and %s (number %d)",
                       arch->register_names[arch->pc], arch->pc, arch->register_names[arch->sp],
                       arch->sp);
    struct live_memory live;
    live.memory = (struct memory){.read = read_live};
    live.target = view->target;
    walk_stack(&view->unwinder, registers, memory ?: &live.memory, walk);
    bool is_doubtful = walk->met_unknown_code || walk->end == END_NO_UNWIND_INFO ||
                       (walk->end == END_UNREADABLE_STACK && !memory);
    if (!is_doubtful || !view->target->pid)
        return true;
    // A copy can be walked even if its process has gone.
    if (!survey_anew(view, memory ? NULL : error))
        return memory;
    walk_stack(&view->unwinder, registers, memory ?: &live.memory, walk);
    return true;
}
