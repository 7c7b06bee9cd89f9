#include "debugger/space/given_stack.h"

#include "snapshot/stacks/live_memory.h"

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
    struct memory no_copy = {0};
    live_memory_init(&live, &no_copy, view->target, 0, UINT64_MAX);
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
