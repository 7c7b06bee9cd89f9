// Tells what a futex belongs to, and who holds that, from the call's arguments and the memory
// around the word. It knows the layouts of glibc (2.25 and later) and musl, and needs no symbols.
#pragma once

#include "model/memory.h"
#include "model/wait.h"

// So much memory around the word is enough.
enum { FUTEX_BYTES_BEFORE = 64, FUTEX_BYTES_AFTER = 40 };

// What the names of the innermost frames say, if there are any.
enum futex_hint { HINT_NONE, HINT_CONDITION, HINT_SEMAPHORE, HINT_NOT_LIBC };

struct futex_call {
    uint64_t address;
    uint32_t operation, expected;
    bool is_timed;
    uint8_t hint; // enum futex_hint
    uint8_t word_size;
};

enum futex_hint futex_hint_of(const char *function);

// False if the memory cannot change the answer.
bool futex_needs_memory(const struct futex_call *call);

// The owner's id is as the process sees it. HOLDER_THREAD stands for one that can only be a thread
// of the process, and HOLDER_FOREIGN for one that may be another's.
struct wait futex_identify(const struct futex_call *call, const struct memory_range *around);
