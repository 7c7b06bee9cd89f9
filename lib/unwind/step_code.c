// Steps by what a function's instructions say about its frame. That stands in for missing CFI, and
// for the frame pointer of a parked thread, which /proc does not show.
#include "code/analysis.h"
#include "unwind/step.h"

struct code_site {
    const struct cfi_recipe *recipe; // only where there is no CFI
    int64_t fp_offset;               // from sp
    bool has_fp_offset;
    uint8_t clone_result; // the register that is zero in a new thread, or NO_CLONE
};

static const struct code_site *code_site_of(struct unwinder *unwinder, const struct frame *frame,
                                            const struct site *site) {
    struct code_site *code = map_get_pointer(&unwinder->code_sites, (uintptr_t)site);
    if (code)
        return code;
    code = ARENA_NEW(&unwinder->arena, struct code_site, 1);
    map_put_pointer(&unwinder->code_sites, (uintptr_t)site, code);
    struct loaded_module *loaded = site->loaded;
    struct code_analysis *analysis = module_code(loaded->module, &loaded->origin);
    uint64_t pc = frame->pc - loaded->bias;
    code->has_fp_offset =
        code_frame_pointer_offset(analysis, pc, frame->is_return_address, &code->fp_offset);
    struct cfi_row row;
    if (!site->recipe && code_find_row(analysis, pc, frame->is_return_address, &row))
        code->recipe = cfi_recipe_new(&unwinder->arena, loaded->module->image->arch, &row);
    code->clone_result =
        site->recipe || frame->is_return_address ? NO_CLONE : code_clone_result(analysis, pc);
    return code;
}

static bool can_be_returned_to(struct unwinder *unwinder, uint64_t address) {
    if (follows_call(unwinder, address))
        return true;
    struct frame frame = {address, .is_return_address = true};
    const struct site *site = site_of(unwinder, &frame);
    const struct cfi_recipe *recipe = site->recipe;
    if (!recipe && site->loaded && !site->pe_role)
        recipe = code_site_of(unwinder, &frame, site)->recipe;
    return site->is_planted || (recipe && recipe->is_signal_frame);
}

static bool is_refuted(struct step *step, enum step_result result) {
    return result == STEP_TAKEN && !step->caller_was_interrupted &&
           !can_be_returned_to(step->unwinder, step->caller->values[step->arch->pc]);
}

static enum step_result step_with_frame_pointer(struct step *step, const struct code_site *code) {
    struct registers registers = *step->registers;
    if (code->has_fp_offset)
        registers_set(&registers, step->arch->fp,
                      registers.values[step->arch->sp] + (uint64_t)code->fp_offset);
    return step_by_recipe(step, step->site->recipe ?: code->recipe, &registers, METHOD_CODE);
}

// The analysis assumes the C calling convention. Code that has its own, such as a JavaScript
// engine's, gives itself away by a frame pointer that is not where it should be.
static bool contradicts(const struct step *step, const struct code_site *code) {
    const struct arch *arch = step->arch;
    const uint64_t *values = step->registers->values;
    return code->has_fp_offset && registers_has(step->registers, arch->fp) &&
           values[arch->fp] != values[arch->sp] + (uint64_t)code->fp_offset;
}

enum step_result step_by_code(struct step *step) {
    if (!step->site->loaded)
        return STEP_DECLINED;
    const struct code_site *code = code_site_of(step->unwinder, &step->frame, step->site);
    if (step->site->recipe) {
        enum step_result result = step_with_frame_pointer(step, code);
        return is_refuted(step, result) ? step_ends(step, END_NEEDS_REGISTERS) : result;
    }
    if (registers_has(step->registers, code->clone_result) &&
        !step->registers->values[code->clone_result])
        return step_ends(step, END_COMPLETE);
    if (!code->recipe || contradicts(step, code))
        return STEP_DECLINED;
    enum step_result result = step_with_frame_pointer(step, code);
    return is_refuted(step, result) ? STEP_DECLINED : result;
}

void step_again_by_code(struct step *step) {
    struct registers caller;
    struct step second = *step;
    second.caller = &caller;
    const struct site *site = step->site;
    struct code_analysis *analysis = module_code(site->loaded->module, &site->loaded->origin);
    struct cfi_row row;
    if (!code_find_row(analysis, step->frame.pc - site->loaded->bias, false, &row))
        return;
    struct arena arena = {0};
    enum step_result result = step_by_recipe(&second, cfi_recipe_new(&arena, step->arch, &row),
                                             step->registers, METHOD_CODE);
    arena_free(&arena);
    if (result == STEP_TAKEN && !row.is_signal_frame && !is_refuted(&second, result)) {
        *step->caller = caller;
        step->method = METHOD_CODE;
    }
}
