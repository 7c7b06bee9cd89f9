// Frames, and the closed lists of how one is found and why a walk ends.
#pragma once

#include "base/util.h"

// The numbers are those of the wire's Method.
enum frame_method {
    METHOD_REGISTERS,     // the innermost frame
    METHOD_CFI,           // the callee's call frame information
    METHOD_FRAME_POINTER, // the callee's saved frame pointer
    METHOD_BAD_CALL,      // the return address of a call that led to no code
    METHOD_LIBUNWIND,
    METHOD_CODE,     // the callee's frame size, worked out from its instructions
    METHOD_GO_TABLE, // the callee's frame size, from Go's function table
    METHOD_PE_TABLE, // the callee's Windows unwind information
    METHOD_COUNT,
};

// The numbers are those of the wire's End.
enum stack_end {
    END_COMPLETE,
    END_NO_UNWIND_INFO,
    END_BAD_UNWIND_INFO,
    END_NEEDS_REGISTERS,
    END_UNREADABLE_STACK,
    END_CORRUPT_STACK,
    END_FRAME_LIMIT,
    END_RUNNING,
    END_NEEDS_STOP,
    END_TRACED,
    END_EXITED,
    END_TIMEOUT,
    END_KERNEL_ONLY,
    END_COUNT,
};

// More than an 8 MiB stack can hold.
enum { FRAMES_MAX = 1000000 };

// A physical frame, as a walk finds it.
struct frame {
    uint64_t pc;
    uint8_t method;         // enum frame_method
    bool is_return_address; // false if the frame was interrupted at `pc`
    bool is_signal;         // the kernel's trampoline between a handler and the interrupted code
};

// The address that stands for a frame in unwind, symbol and line tables. A return address follows
// its call, and may already belong to the next line or function.
static inline uint64_t frame_lookup_pc(const struct frame *frame) {
    return frame->pc - frame->is_return_address;
}

// The numbers are those of the wire's Frame.Kind.
enum frame_kind {
    FRAME_NATIVE,
    FRAME_GO,
    FRAME_GO_RUNTIME, // these two are left out of Go's own tracebacks
    FRAME_GO_WRAPPER,
    FRAME_KIND_COUNT,
};

// One function's part in a physical frame. Each member is NULL or 0 where it is unknown.
struct source_frame {
    const char *function, *file;
    uint32_t line;
    uint32_t start_line; // where the function begins
    uint8_t kind;        // enum frame_kind
};

// What an address stands for: innermost first, each inlined into the next.
struct source_frames {
    const struct source_frame *items;
    size_t count;
};

// The same, while it is being built with vec_push.
struct source_frame_list {
    struct source_frame *items;
    size_t count, capacity;
};

// The names used in JSON.
const char *frame_method_name(enum frame_method method);
const char *frame_kind_name(enum frame_kind kind); // NULL for native code
const char *stack_end_name(enum stack_end end);
// A phrase for people.
const char *stack_end_explanation(enum stack_end end);

// The frame that stands in a profile for the missing outer part of a stack; NULL if it is complete.
const char *early_end_name(enum stack_end end);
