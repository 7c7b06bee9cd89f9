// Steps by the frame pointer, the last resort. Code without CFI may use that register for anything,
// so it is believed only while it points up the same stack and leads to code just after a call.
#include "unwind/step.h"

// Java's interpreter pushes a return address and jumps, so in generated code no call need precede.
static bool stays_in_generated_code(struct step *step, uint64_t pc) {
    const struct site *caller = site_of(step->unwinder, &(struct frame){pc});
    return !step->site->loaded && !caller->loaded && caller->is_code;
}

enum step_result step_by_frame_pointer(struct step *step) {
    const struct arch *arch = step->arch;
    if (!registers_has(step->registers, arch->fp))
        return step_ends(step, END_NEEDS_REGISTERS);
    uint64_t sp = step->registers->values[arch->sp], fp = step->registers->values[arch->fp];
    uint64_t word = arch->word_size, saved_fp, pc;
    const struct mapping *stack = mappings_find(&step->unwinder->space->mappings, sp);
    if (!stack || fp < sp || fp > stack->end - 2 * word || fp % word)
        return step_ends(step, END_NO_UNWIND_INFO);
    if (!memory_read_word(step->memory, fp, word, &saved_fp) ||
        !memory_read_word(step->memory, fp + word, word, &pc))
        return step_ends(step, END_UNREADABLE_STACK);
    if (!stays_in_generated_code(step, pc) && !follows_call(step->unwinder, pc))
        return step_ends(step, END_NO_UNWIND_INFO);
    step->caller->known = 0;
    registers_set(step->caller, arch->fp, saved_fp);
    registers_set(step->caller, arch->sp, fp + 2 * word);
    registers_set(step->caller, arch->pc, pc);
    step->method = METHOD_FRAME_POINTER;
    return STEP_TAKEN;
}
