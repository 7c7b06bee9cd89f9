// Steps out of a call that led to no code, as through a null pointer. Nothing has run since the
// call, so its return address is on top of the stack, or in the link register.
#include "unwind/step.h"

enum step_result step_by_bad_call(struct step *step) {
    if (step->site->is_code)
        return STEP_DECLINED;
    const struct arch *arch = step->arch;
    uint64_t sp = step->registers->values[arch->sp], pc = step->registers->values[arch->link];
    if (arch->link && !registers_has(step->registers, arch->link))
        return step_ends(step, END_NEEDS_REGISTERS);
    if (!arch->link && !memory_read_word(step->memory, sp, arch->word_size, &pc))
        return step_ends(step, END_UNREADABLE_STACK);
    pc = step_strip(step, pc);
    if (!follows_call(step->unwinder, pc))
        return step_ends(step, END_CORRUPT_STACK);
    *step->caller = *step->registers;
    step->caller->known &= arch->callee_saved;
    registers_set(step->caller, arch->sp, sp + (uint64_t)arch_call_push(arch));
    registers_set(step->caller, arch->pc, pc);
    step->method = METHOD_BAD_CALL;
    return STEP_TAKEN;
}
