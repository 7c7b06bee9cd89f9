// How to leave the frame at one address of Go code.
#pragma once

#include "cfi/row.h"
#include "go/binary.h"

// The functions whose callers a frame's size does not lead to, or not in the usual way.
enum go_role {
    GO_ROLE_PLAIN,
    GO_ROLE_GOROUTINE_END, // goexit, where a goroutine's first function returns to
    GO_ROLE_THREAD_START,
    GO_ROLE_NEW_THREAD, // clone: the parent returns from it, and the child starts in it
    GO_ROLE_SCHEDULER,  // the goroutine that led here has given up the thread
    GO_ROLE_INJECTED,   // entered by a signal handler's doing, so its caller was interrupted
    GO_ROLE_SIGNAL_RETURN,
    GO_ROLE_SYSTEM_STACK,  // calls a function on the thread's own stack, and comes back
    GO_ROLE_SUSPEND,       // leaves the goroutine's place in its g, and goes to the thread's stack
    GO_ROLE_GROW_STACK,    // the same, to move the goroutine to a larger stack
    GO_ROLE_ENTER_C,       // where a goroutine stands while it is in C...
    GO_ROLE_CALL_C,        // ...having gone to the thread's stack by this
    GO_ROLE_FROM_C,        // saves the registers that C expects to get back
    GO_ROLE_CALLBACK,      // goes from the thread's stack to the goroutine's...
    GO_ROLE_CALLBACK_BODY, // ...to call this
    GO_ROLE_JUMP,          // sets sp in a way that cannot be followed
};

struct go_rule {
    uint8_t role; // enum go_role
    uint64_t entry;
    // Offsets from the frame's sp.
    int32_t fp_offset; // of where its frame pointer points
    uint32_t depth_offset,
        g_offset; // for GO_ROLE_CALL_C: of its depth in its g's stack, and that g
    // For a return address that follows a direct call.
    uint8_t callee_role;
    uint64_t
        callee; // the entry of the function whose frame must come before this one; 0 if unknown
};

// `row` says where the caller's registers are, if the frame is on the same stack as its caller.
enum go_found go_rule_at(const struct go_binary *binary, uint64_t pc, bool is_return_address,
                         struct go_rule *rule, struct cfi_row *row);
