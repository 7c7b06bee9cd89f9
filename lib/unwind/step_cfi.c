// Steps by DWARF call frame information.
#include "unwind/step.h"

// musl's entry point clears the link register and jumps to C, so that code seems to return to 0.
// It has done so only if the caller's sp is at the kernel's argc and argv.
static bool is_process_start(struct step *step) {
    size_t word = step->arch->word_size;
    uint64_t sp = step->caller->values[step->arch->sp], count, first, end;
    return memory_read_word(step->memory, sp, word, &count) && count && count <= INT32_MAX &&
           memory_read_word(step->memory, sp + word, word, &first) && first > sp + count * word &&
           memory_read_word(step->memory, sp + (count + 1) * word, word, &end) && !end;
}

enum step_result step_by_recipe(struct step *step, const struct cfi_recipe *recipe,
                                const struct registers *registers, enum frame_method method) {
    if (recipe->is_outermost)
        return step_ends(step, END_COMPLETE);
    struct cfi_context context = {registers, step->memory, step->site->loaded->bias,
                                  step->arch->word_size};
    switch (cfi_recipe_apply(recipe, step->arch, &context, step->caller)) {
    case CFI_OK:
        step->caller->values[step->arch->pc] =
            step_strip(step, step->caller->values[step->arch->pc]);
        if (!step->caller->values[step->arch->pc] && !recipe->is_signal_frame &&
            is_process_start(step))
            return step_ends(step, END_COMPLETE);
        step->method = method;
        step->caller_was_interrupted = recipe->is_signal_frame;
        return STEP_TAKEN;
    case CFI_UNKNOWN_REGISTER:
        return step_ends(step, END_NEEDS_REGISTERS);
    case CFI_UNREADABLE:
        return step_ends(step, END_UNREADABLE_STACK);
    default:
        return step_ends(step, END_BAD_UNWIND_INFO);
    }
}

enum step_result step_by_cfi(struct step *step) {
    if (step->site->is_planted)
        return step_ends(step, END_COMPLETE);
    if (step->site->has_damaged_cfi)
        return step_ends(step, END_BAD_UNWIND_INFO);
    if (!step->site->recipe)
        return STEP_DECLINED;
    enum step_result result = step_by_recipe(step, step->site->recipe, step->registers, METHOD_CFI);
    // Hand-written code may push without saying so, as glibc's does in places.
    if (result == STEP_TAKEN && !step->frame.is_return_address && !step->caller_was_interrupted &&
        !address_space_is_code(step->unwinder->space, step->caller->values[step->arch->pc] - 1))
        step_again_by_code(step);
    // The function's code may show where its frame pointer points.
    const struct cfi_rule *cfa = &step->site->recipe->cfa;
    bool lacks_fp = result == STEP_ENDED && step->end == END_NEEDS_REGISTERS &&
                    (cfa->kind != RULE_REGISTER || cfa->base == step->arch->fp) &&
                    !registers_has(step->registers, step->arch->fp);
    return lacks_fp ? STEP_DECLINED : result;
}
