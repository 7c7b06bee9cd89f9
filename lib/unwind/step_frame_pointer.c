// Steps by the frame pointer, the last resort. Code without CFI may use that register for anything,
// so it is believed only while it points up the same stack and leads to code just after a call.
#include "unwind/step.h"

// Java's interpreter pushes a return address and jumps, so in generated code no call need precede.
static bool stays_in_generated_code(struct step *step, uint64_t pc) {
    const struct site *caller = site_of(step->unwinder, &(struct frame){pc});
    return !step->site->loaded && !caller->loaded && caller->is_code;
}

// With a link register, the saved pair may lie anywhere in its frame, so the end of the pair only
// bounds the caller's sp. But the caller's CFI says how far its own pair is from its sp.
static uint64_t caller_sp(struct step *step, uint64_t bound, uint64_t fp, uint64_t pc) {
    const struct arch *arch = step->arch;
    const struct cfi_recipe *recipe =
        arch->link ? site_of(step->unwinder, &(struct frame){pc, .is_return_address = true})->recipe
                   : NULL;
    if (!recipe || recipe->cfa.kind != RULE_REGISTER || recipe->cfa.base != arch->sp)
        return bound;
    for (const struct cfi_restore *at = recipe->restores; at < recipe->restores + recipe->count;
         at++)
        if (at->number == arch->fp && at->rule.kind == RULE_AT_CFA_OFFSET)
            return MAX(bound, fp - (uint64_t)at->rule.offset - (uint64_t)recipe->cfa.offset);
    return bound;
}

enum step_result step_by_frame_pointer(struct step *step) {
    // Go leaves a stale frame pointer behind where it switches stacks, and only its table says
    // where.
    const struct loaded_module *loaded = step->site->loaded;
    if (loaded && loaded->module && loaded->module->go_problem)
        return step_ends(step, END_NO_UNWIND_INFO);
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
    pc = step_strip(step, pc);
    if (!stays_in_generated_code(step, pc) && !follows_call(step->unwinder, pc))
        return step_ends(step, END_NO_UNWIND_INFO);
    step->caller->known = 0;
    registers_set(step->caller, arch->fp, saved_fp);
    registers_set(step->caller, arch->sp, caller_sp(step, fp + 2 * word, saved_fp, pc));
    registers_set(step->caller, arch->pc, pc);
    step->method = METHOD_FRAME_POINTER;
    return STEP_TAKEN;
}
