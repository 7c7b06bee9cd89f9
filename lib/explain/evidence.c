#include "explain/evidence.h"

struct thread_evidence evidence_of(const struct arch *arch, const struct thread_copy *copy) {
    struct thread_evidence evidence = {.stamp = copy->stamp, .has_arguments = true};
    for (size_t i = 0; i < COUNT_OF(evidence.arguments); i++) {
        evidence.has_arguments &= registers_has(&copy->registers, arch->syscall_arguments[i]);
        evidence.arguments[i] = copy->registers.values[arch->syscall_arguments[i]];
    }
    struct memory stack = {copy->range_count ? copy->ranges[0] : (struct memory_range){0}};
    for (size_t i = 0; i < COUNT_OF(evidence.operands); i++)
        evidence.has_operand[i] =
            memory_read(&stack, evidence.arguments[i], evidence.operands[i], OPERAND_SIZE);
    return evidence;
}
