#include "target/live/threads/stack_copy.h"

#include <sys/mman.h>
#include <unistd.h>

struct stack_store stack_store_new(size_t size, bool is_shared) {
    int flags = (is_shared ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS | MAP_NORESERVE;
    uint8_t *start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (start == MAP_FAILED)
        out_of_memory();
    return (struct stack_store){start, start, start + size};
}

void stack_store_free(struct stack_store *store) {
    if (store->start)
        munmap(store->start, (size_t)(store->end - store->start));
    *store = (struct stack_store){0};
}

size_t look_size(const struct look *look) {
    size_t stacks = look->anchor ? 2 : 1;
    for (size_t i = 0; i < COUNT_OF(look->other_stacks); i++)
        stacks += look->other_stacks[i] != 0;
    return stacks * look->stack_size;
}

// `mem` fails at once on a page that userfaultfd would make process_vm_readv wait for.
static ssize_t read_stack(const struct live_process *process, pid_t tid, uint64_t address,
                          void *out, size_t size) {
    if (process->mem >= 0)
        return pread(process->mem, out, size, (off_t)address);
    return process_vm_readv(tid, &(struct iovec){out, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0);
}

static void copy_range(const struct live_process *process, const struct look *look, uint64_t from,
                       struct stack_store *store, struct thread_copy *copy) {
    uint64_t start = from - process->arch->red_zone;
    size_t size = MIN(look->stack_size, (size_t)(store->end - store->next));
    // There is no mapping yet where the main stack has grown since the survey.
    const struct mapping *mapping = mappings_find(&process->mappings, from);
    if (mapping) {
        start = MAX(start, mapping->start);
        size = MIN(size, mapping->end - start);
    }
    if (from < look->stack_end && look->stack_end - start < size)
        size = look->stack_end - start;
    ssize_t copied = read_stack(process, look->tid, start, store->next, size);
    if (copied <= 0) // the red zone may lie in a guard page
        copied = read_stack(process, look->tid, start = from, store->next, size);
    if (copied <= 0)
        return;
    copy->ranges[copy->range_count++] = (struct memory_range){start, {store->next, (size_t)copied}};
    store->next += copied;
}

void add_stacks(const struct live_process *process, const struct look *look, uint64_t from,
                struct stack_store *store, struct thread_copy *copy) {
    copy_range(process, look, from, store, copy);
    for (size_t i = 0; i < COUNT_OF(look->other_stacks); i++)
        if (look->other_stacks[i])
            copy_range(process, look, look->other_stacks[i], store, copy);
}

void copy_stacks(const struct live_process *process, const struct look *look,
                 struct stack_store *store, struct thread_copy *copy) {
    copy->range_count = 0;
    add_stacks(process, look, copy->registers.values[process->arch->sp], store, copy);
}
