// Stands in for task_iterator.c in a build without libbpf or clang.
#include "target/live/kernel/task_iterator.h"

int task_program_load(void) {
    return -1;
}

bool task_records_read(int program, pid_t pid, struct task_records *records) {
    (void)program, (void)pid, (void)records;
    return false;
}

void task_records_free(struct task_records *records) {
    (void)records;
}
