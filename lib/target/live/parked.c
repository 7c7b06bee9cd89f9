#include "target/live/parked.h"

#include <errno.h>

uint64_t read_stamp(struct live_process *process, struct thread_files *files) {
    char text[THREAD_FILE_MAX];
    uint64_t stamp =
        thread_file_read(process, files, FILE_SCHEDSTAT, text) ? parse_schedstat(text) : 0;
    if (stamp || !thread_file_read(process, files, FILE_STATUS, text))
        return stamp;
    // Without `schedstat`. These count departures from a processor, so a thread that has only just
    // been woken shows in its state alone.
    if (*status_field(text, "State") == 'R')
        return 0;
    return 1 + status_number(text, "voluntary_ctxt_switches") +
           status_number(text, "nonvoluntary_ctxt_switches");
}

static bool describe(struct live_process *process, struct subject *subject) {
    char text[THREAD_FILE_MAX];
    if (!thread_file_read(process, subject->files, FILE_STAT, text) ||
        !parse_stat(text, &subject->stat))
        return false;
    struct thread *thread = &subject->copy.thread;
    memcpy(thread->name, subject->stat.name, sizeof thread->name);
    thread->state = subject->stat.state;
    if (process->identity.is_nested && thread_file_read(process, subject->files, FILE_STATUS, text))
        thread->ns_tid = status_inner_id(text);
    return true;
}

static void take_registers(const struct arch *arch, const struct proc_syscall *syscall,
                           struct thread_copy *copy) {
    copy->thread.syscall = syscall->number;
    copy->thread.read_by = READ_BY_PROC;
    registers_set(&copy->registers, arch->sp, syscall->sp);
    registers_set(&copy->registers, arch->pc, syscall->pc);
    // CFI may name these: vfork keeps its return address in one.
    for (size_t i = 0; syscall->number != NO_SYSCALL && i < COUNT_OF(syscall->arguments); i++)
        registers_set(&copy->registers, arch->syscall_arguments[i], syscall->arguments[i]);
}

static enum sighting without_stack(struct thread_copy *copy, enum stack_end reason) {
    copy->failure = reason;
    return SEEN_NO_STACK;
}

static enum sighting sight(struct live_process *process, struct subject *subject,
                           struct stack_store *store) {
    struct thread_copy *copy = &subject->copy;
    uint64_t stamp = read_stamp(process, subject->files);
    if (!describe(process, subject))
        return SEEN_GONE;
    if (copy->thread.state == STATE_ZOMBIE) {
        copy->stamp = stamp;
        return without_stack(copy, END_EXITED);
    }
    if (copy->thread.state == STATE_RUNNING)
        return SEEN_RUNNING;
    char text[THREAD_FILE_MAX];
    struct proc_syscall syscall;
    if (!thread_file_read(process, subject->files, FILE_SYSCALL, text))
        return errno == ESRCH || (errno == ENOENT && !describe(process, subject)) ? SEEN_GONE
                                                                                  : SEEN_BLIND;
    if (!parse_syscall(text, &syscall))
        return SEEN_MOVING;
    if (!syscall.sp && !syscall.pc) // an io_uring worker, or a thread on its way out
        return without_stack(copy, END_KERNEL_ONLY);
    take_registers(process->arch, &syscall, copy);
    if (!store)
        return SEEN_WHOLE;
    uint8_t *unused = store->next;
    copy_stacks(process, subject->look, store, copy);
    if (stamp && read_stamp(process, subject->files) == stamp) {
        copy->stamp = stamp;
        return SEEN_WHOLE;
    }
    store->next = unused;
    return SEEN_MOVING;
}

void read_parked(struct live_process *process, struct subject *subject, struct stack_store *store) {
    struct thread_copy *copy = &subject->copy;
    *copy = (struct thread_copy){.thread = {.tid = subject->look->tid,
                                            .tracer = copy->thread.tracer,
                                            .syscall = NO_SYSCALL}};
    subject->sighting = sight(process, subject, store);
    if (subject->sighting == SEEN_MOVING) {
        copy->thread.state = STATE_RUNNING;
        copy->thread.syscall = NO_SYSCALL;
        copy->thread.read_by = READ_BY_NOTHING;
        copy->registers.known = 0;
        copy->range_count = 0;
    }
}
