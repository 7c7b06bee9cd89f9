// Steps by Go's table of frame sizes, and through the assembly that changes stacks.
#include "go/machine.h"
#include "unwind/step.h"

static enum step_result step_from(struct step *step, uint64_t sp) {
    struct registers registers = *step->registers;
    registers.values[step->arch->sp] = sp;
    step->changes_stack = true;
    return step_by_recipe(step, step->site->recipe, &registers, METHOD_GO_TABLE);
}

static enum step_result step_plainly(struct step *step) {
    return step_by_recipe(step, step->site->recipe, step->registers, METHOD_GO_TABLE);
}

// The assembly that changes stacks is called directly, so whether a step from it found its caller
// or some other stack's contents shows in the code before the return address.
static bool found_caller(struct step *step, enum step_result result) {
    if (result != STEP_TAKEN)
        return false;
    struct frame caller = {step->caller->values[step->arch->pc], .is_return_address = true};
    const struct go_rule *rule = site_of(step->unwinder, &caller)->go;
    return rule && rule->callee_role == step->site->go->role;
}

static enum step_result checked(struct step *step, enum step_result result) {
    return found_caller(step, result) ? STEP_TAKEN : step_ends(step, END_UNREADABLE_STACK);
}

static enum step_result resume_goroutine(struct step *step, const struct go_crossing *crossing) {
    if (!crossing->sp)
        return step_ends(step, END_UNREADABLE_STACK);
    step->changes_stack = true;
    step->caller->known = 0;
    registers_set(step->caller, step->arch->sp, crossing->sp);
    registers_set(step->caller, step->arch->pc, crossing->pc);
    if (step->arch->link && crossing->link)
        registers_set(step->caller, step->arch->link, crossing->link);
    step->method = METHOD_GO_TABLE;
    return checked(step, STEP_TAKEN);
}

// The goroutine's stack may move during the call, so its sp is kept as a depth. Without a
// goroutine it is kept as it is.
static enum step_result return_from_c(struct step *step, const struct go_crossing *crossing) {
    size_t word = step->arch->word_size;
    const struct go_rule *rule = step->site->go;
    uint64_t sp = step->registers->values[step->arch->sp], depth, g;
    if (!memory_read_word(step->memory, sp + rule->depth_offset, word, &depth) ||
        !memory_read_word(step->memory, sp + rule->g_offset, word, &g) || (g && g != crossing->g))
        return step_ends(step, END_UNREADABLE_STACK);
    return step_from(step, g ? crossing->stack_high - depth : depth);
}

static enum step_result change_stack(struct step *step, const struct go_walk *walk) {
    uint8_t role = step->site->go->role;
    const struct go_crossing *crossing = &walk->crossing;
    bool is_suspended = role == GO_ROLE_SUSPEND || role == GO_ROLE_GROW_STACK;
    if (is_suspended && walk->has_left_scheduler)
        return step_ends(step, END_COMPLETE);
    if (role == GO_ROLE_CALL_C && walk->callee && !walk->callee->go)
        return return_from_c(step, crossing);
    if (found_caller(step, step_plainly(step)))
        return STEP_TAKEN;
    if (step->frame.method == METHOD_REGISTERS && step->arch->link &&
        !registers_has(step->registers, step->arch->link))
        return step_ends(step, END_NEEDS_REGISTERS);
    // The thread's own stack starts here, whether or not a goroutine is still waiting for it.
    if (role == GO_ROLE_NEW_THREAD || (role == GO_ROLE_SUSPEND && !crossing->sp))
        return step_ends(step, END_COMPLETE);
    return is_suspended ? resume_goroutine(step, crossing)
                        : checked(step, crossing->sp ? step_from(step, crossing->sp) : STEP_ENDED);
}

// It has a frame on each stack, and its frame pointer stays with the one that C called.
static enum step_result return_to_c(struct step *step, struct go_walk *walk) {
    const struct go_rule *callee = walk->callee ? walk->callee->go : NULL;
    if (!callee || callee->role != GO_ROLE_CALLBACK_BODY)
        return step_plainly(step);
    walk->goroutine_sp = step->registers->values[step->arch->sp];
    if (go_machine_of(step->arch)->chains_callbacks) {
        uint64_t *next = &walk->crossing.callback_sp, sp = *next;
        return sp && memory_read_word(step->memory, sp, step->arch->word_size, next)
                   ? step_from(step, sp)
                   : step_ends(step, END_UNREADABLE_STACK);
    }
    if (!registers_has(step->registers, step->arch->fp))
        return step_ends(step, END_NEEDS_REGISTERS);
    return step_from(step,
                     step->registers->values[step->arch->fp] - (uint64_t)step->site->go->fp_offset);
}

// Whether the frame before this one is of the function that this one called.
static bool follows_callee(const struct step *step, const struct site *callee) {
    const struct site *site = step->site;
    return !site->go->callee || !callee ||
           (callee->go && callee->loaded == site->loaded && callee->go->entry == site->go->callee);
}

static enum step_result step_by_role(struct step *step, struct go_walk *walk) {
    if (!follows_callee(step, walk->callee))
        return step_ends(step, END_CORRUPT_STACK);
    switch ((enum go_role)step->site->go->role) {
    case GO_ROLE_GOROUTINE_END:
        walk->goroutine_sp = step->registers->values[step->arch->sp];
        return step_ends(step, END_COMPLETE);
    case GO_ROLE_THREAD_START:
        return step_ends(step, END_COMPLETE);
    case GO_ROLE_JUMP:
        return step_ends(step, END_NO_UNWIND_INFO);
    case GO_ROLE_NEW_THREAD:
    case GO_ROLE_SYSTEM_STACK:
    case GO_ROLE_SUSPEND:
    case GO_ROLE_GROW_STACK:
    case GO_ROLE_CALL_C:
        return change_stack(step, walk);
    case GO_ROLE_CALLBACK:
        return return_to_c(step, walk);
    case GO_ROLE_SCHEDULER:
        walk->has_left_scheduler = true;
        return step_plainly(step);
    case GO_ROLE_SIGNAL_RETURN:
        step->changes_stack = true;
        return step_plainly(step);
    case GO_ROLE_INJECTED:
        step->was_injected = true;
        return step_plainly(step);
    default:
        return step_plainly(step);
    }
}

enum step_result step_by_go(struct step *step) {
    struct go_walk *walk = &step->unwinder->go;
    if (step->frame.method == METHOD_REGISTERS)
        *walk = (struct go_walk){walk->crossing};
    enum step_result result = step->site->go ? step_by_role(step, walk) : STEP_DECLINED;
    walk->callee = step->site;
    return result;
}
