#include "unwind/walk.h"

#include "unwind/step.h"

// The stretches of stack walked so far. A caller may lie below its callee, on another stack, but
// never in one of these: that would be a loop.
struct trail {
    struct stretch {
        uint64_t low, high;
    } stretches[32];
    size_t count;
};

// After a known change of stack the gap is no part of the trail, since the walk may come back to
// it.
static bool trail_extend(struct trail *trail, uint64_t sp, bool may_stay, bool may_jump) {
    struct stretch *last = &trail->stretches[trail->count - 1];
    if (!may_jump && (sp > last->high || (sp == last->high && may_stay))) {
        last->high = sp;
        return true;
    }
    for (size_t i = 0; i < trail->count; i++)
        if (sp >= trail->stretches[i].low && sp <= trail->stretches[i].high)
            return false;
    if (trail->count == COUNT_OF(trail->stretches) && !may_jump)
        return false;
    trail->count %= COUNT_OF(trail->stretches);
    trail->stretches[trail->count++] = (struct stretch){sp, sp};
    return true;
}

static enum step_result take_step(struct step *step) {
    static enum step_result (*const ways[])(struct step *) = {
        step_by_go, step_by_pe, step_by_cfi, step_by_bad_call, step_by_code, step_by_frame_pointer};
    enum step_result result = STEP_DECLINED;
    step->caller_was_interrupted = step->was_injected = step->changes_stack = false;
    for (size_t i = 0; i < COUNT_OF(ways) && result == STEP_DECLINED; i++)
        result = ways[i](step);
    return result;
}

static void record_state(const struct step *step, enum step_result result,
                         struct frame_states *states) {
    vec_reserve(states, 1);
    struct frame_state *state = &states->items[states->count++];
    if (!states->needs_only_cfas)
        state->registers = *step->registers;
    state->cfa = result == STEP_TAKEN ? step->caller->values[step->arch->sp] : 0;
}

// The callers take turns in `spare`.
static enum stack_end walk_frames(struct step *step, struct registers spare[2], struct walk *walk) {
    const struct arch *arch = step->arch;
    uint64_t sp = step->registers->values[arch->sp];
    struct trail trail = {{{sp, sp}}, 1};
    struct frame *frame = &step->frame;
    *frame = (struct frame){step->registers->values[arch->pc], METHOD_REGISTERS,
                            walk->starts_after_call};
    size_t limit = MIN(walk->frame_limit ?: FRAMES_MAX, FRAMES_MAX);
    while (walk->frames.count < limit) {
        step->site = site_of(step->unwinder, frame);
        walk->met_unknown_code |= !step->site->is_code;
        if (!step->site->is_code && frame->is_return_address)
            return END_CORRUPT_STACK;
        step->caller = &spare[walk->frames.count % 2];
        enum step_result result = take_step(step);
        // Such frames are entered at their first instruction, not after a call.
        frame->is_signal = result == STEP_TAKEN && step->caller_was_interrupted;
        frame->is_return_address &= !frame->is_signal && !step->site->is_planted;
        vec_push(&walk->frames, *frame);
        walk->last_sp = step->registers->values[arch->sp];
        if (walk->states)
            record_state(step, result, walk->states);
        if (result != STEP_TAKEN)
            return step->end;
        // Only a function with its return address in a register can have no frame.
        bool is_linked = arch->link && registers_has(step->registers, arch->link);
        bool may_stay = (!frame->is_return_address || is_linked) && !frame->is_signal;
        if (!trail_extend(&trail, step->caller->values[arch->sp], may_stay, step->changes_stack))
            return END_CORRUPT_STACK;
        step->registers = step->caller;
        *frame = (struct frame){step->caller->values[arch->pc], step->method,
                                !step->caller_was_interrupted && !step->was_injected};
    }
    return END_FRAME_LIMIT;
}

void walk_stack(struct unwinder *unwinder, const struct registers *registers, struct memory *memory,
                struct walk *walk) {
    struct step step = {.unwinder = unwinder,
                        .arch = unwinder->space->target->arch,
                        .memory = memory,
                        .registers = registers};
    walk->frames.count = 0;
    if (walk->states)
        walk->states->count = 0;
    walk->met_unknown_code = false;
    struct registers spare[2];
    walk->end = walk_frames(&step, spare, walk);
}
