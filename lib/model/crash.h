// The signal for which a core file was written.
#pragma once

#include <sys/types.h>

#include "base/util.h"

struct crash {
    pid_t tid; // the thread that got it; 0 if there was none
    int32_t signal, code;
    pid_t sender; // 0 unless a process sent it
    bool has_address;
    uint64_t address; // of the fault
};

enum { SIGNAL_NAME_SIZE = 24 };

// "SIGSEGV"
const char *signal_name(int32_t signal, char name[SIGNAL_NAME_SIZE]);
// What the code says, as a phrase for people; or NULL.
const char *crash_cause(const struct crash *crash);
