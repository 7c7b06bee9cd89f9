#include "model/frame.h"

const char *frame_method_name(enum frame_method method) {
    static const char *const names[METHOD_COUNT] = {
        [METHOD_REGISTERS] = "registers",         [METHOD_CFI] = "cfi",
        [METHOD_FRAME_POINTER] = "frame_pointer", [METHOD_BAD_CALL] = "bad_call",
        [METHOD_LIBUNWIND] = "libunwind",         [METHOD_CODE] = "code",
        [METHOD_GO_TABLE] = "go_table",           [METHOD_PE_TABLE] = "pe_table",
    };
    return names[method];
}

const char *frame_kind_name(enum frame_kind kind) {
    static const char *const names[FRAME_KIND_COUNT] = {
        [FRAME_GO] = "go", [FRAME_GO_RUNTIME] = "go_runtime", [FRAME_GO_WRAPPER] = "go_wrapper"};
    return names[kind];
}

#define EARLY(name) name, "[ends early: " name "]"

static const struct {
    const char *name, *frame_name, *explanation;
} ends[END_COUNT] = {
    [END_COMPLETE] = {"complete", NULL, "the outermost frame was reached"},
    [END_NO_UNWIND_INFO] = {EARLY("no_unwind_info"),
                            "this code has no unwind information and no usable frame pointer"},
    [END_BAD_UNWIND_INFO] = {EARLY("bad_unwind_info"), "this code's unwind information is damaged"},
    [END_NEEDS_REGISTERS] = {EARLY("needs_registers"),
                             "the next frame needs more registers; run as root, or use --stop "
                             "always, which can end the wait with EINTR"},
    [END_UNREADABLE_STACK] = {EARLY("unreadable_stack"),
                              "the next frame's memory could not be read"},
    [END_CORRUPT_STACK] = {EARLY("corrupt_stack"),
                           "the stack is corrupt: it loops, or returns to no code"},
    [END_FRAME_LIMIT] = {EARLY("frame_limit"), "the stack is deeper than the limit of frames"},
    [END_RUNNING] = {EARLY("running"), "it kept running and was not stopped"},
    [END_NEEDS_STOP] = {EARLY("needs_stop"),
                        "only a stop can read it without CAP_DAC_READ_SEARCH; try --stop always"},
    [END_TRACED] = {EARLY("traced"), "reading it needs ptrace, and another tracer holds it"},
    [END_EXITED] = {EARLY("exited"), "it has exited"},
    [END_TIMEOUT] = {EARLY("timeout"), "it could not be read before the timeout"},
    [END_KERNEL_ONLY] = {EARLY("kernel_only"), "it runs only in the kernel and has no user stack"},
};

const char *stack_end_name(enum stack_end end) {
    return ends[end].name;
}

const char *stack_end_explanation(enum stack_end end) {
    return ends[end].explanation;
}

const char *early_end_name(enum stack_end end) {
    return ends[end].frame_name;
}
