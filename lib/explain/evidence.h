// What is kept of a thread's copy, to explain its wait for as long as it does not run.
#pragma once

#include "target/target.h"

enum { OPERAND_SIZE = 16 };

struct thread_evidence {
    uint64_t arguments[4]; // of its system call
    uint64_t stamp;        // as in its thread_copy
    // What the first three arguments point to, if that is on the stack, as a time to sleep
    // mostly is. It saves a read for each thread.
    uint8_t operands[3][OPERAND_SIZE];
    bool has_operand[3];
    bool has_arguments;
};

struct thread_evidence evidence_of(const struct arch *arch, const struct thread_copy *copy);
