// The ways to get from a frame to its caller. Each lives in a file of its own.
#pragma once

#include "unwind/site.h"

struct step {
    struct unwinder *unwinder;
    const struct arch *arch;
    struct memory *memory;
    struct frame frame;
    const struct site *site;
    const struct registers *registers;

    // The outcome: the caller and how it was found, or why there is none.
    struct registers *caller;
    enum frame_method method;
    bool caller_was_interrupted;
    bool changes_stack;
    bool was_injected; // the caller was interrupted by a call that a signal handler made up
    enum stack_end end;
};

enum step_result {
    STEP_TAKEN,
    STEP_ENDED,
    STEP_DECLINED, // this way knows nothing about the frame
};

static inline enum step_result step_ends(struct step *step, enum stack_end end) {
    step->end = end;
    return STEP_ENDED;
}

// Takes the signature off a return address. It fills the bits that no address of the process uses.
static inline uint64_t step_strip(const struct step *step, uint64_t address) {
    const struct mappings *mappings = &step->unwinder->space->mappings;
    if (!step->arch->signs_returns || !mappings->all.count)
        return address;
    return address & UINT64_MAX >> __builtin_clzll((vec_last(&mappings->all)->end - 1) | 1);
}

enum step_result step_by_go(struct step *step);
enum step_result step_by_pe(struct step *step);
enum step_result step_by_cfi(struct step *step);
enum step_result step_by_bad_call(struct step *step);
enum step_result step_by_code(struct step *step);
// Replaces a step that has been taken, if the function's code gives a believable one.
void step_again_by_code(struct step *step);
enum step_result step_by_frame_pointer(struct step *step);

// Applies a recipe to `registers`, for any way that can put its knowledge in that form.
enum step_result step_by_recipe(struct step *step, const struct cfi_recipe *recipe,
                                const struct registers *registers, enum frame_method method);
