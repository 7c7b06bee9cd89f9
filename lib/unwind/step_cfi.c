// Steps by DWARF call frame information.
#include "unwind/step.h"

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
    // The function's code may show where its frame pointer points.
    const struct cfi_rule *cfa = &step->site->recipe->cfa;
    bool lacks_fp = result == STEP_ENDED && step->end == END_NEEDS_REGISTERS &&
                    (cfa->kind != RULE_REGISTER || cfa->base == step->arch->fp) &&
                    !registers_has(step->registers, step->arch->fp);
    return lacks_fp ? STEP_DECLINED : result;
}
