#include "target/live/threads/by_proc.h"

#include <errno.h>

#include "target/live/threads/waits.h"

uint64_t read_stamp(struct live_process *process, struct thread_files *files) {
    char text[THREAD_FILE_MAX];
    uint64_t stamp = thread_file_read(process, files, FILE_SCHEDSTAT, text) ? parse_stamp(text) : 0;
    if (stamp || !thread_file_read(process, files, FILE_STATUS, text))
        return stamp;
    // Without `schedstat`. These count departures from a processor, so a thread that has only just
    // been woken shows in its state alone.
    if (*status_field(text, "State") == 'R')
        return 0;
    return 1 + status_number(text, "voluntary_ctxt_switches") +
           status_number(text, "nonvoluntary_ctxt_switches");
}

bool describe_thread(struct live_process *process, struct subject *subject) {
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

static enum sighting sight_blindly(struct live_process *process, struct subject *subject,
                                   uint64_t stamp) {
    char wchan[THREAD_FILE_MAX];
    bool is_clear = thread_file_read(process, subject->files, FILE_WCHAN, wchan) && *wchan != '0';
    if (!describe_thread(process, subject))
        return SEEN_GONE;
    if (subject->stat.state == STATE_RUNNING || read_stamp(process, subject->files) != stamp)
        return SEEN_MOVING;
    subject->blind_wait = subject->stat.state == STATE_STOPPED || wchan_restarts_unharmed(wchan)
                              ? BLIND_STOPPABLE
                          : is_clear ? BLIND_FRAGILE
                                     : BLIND_UNCLEAR;
    subject->copy.stamp = stamp;
    return SEEN_BLIND;
}

static enum sighting sight(struct live_process *process, struct subject *subject,
                           struct stack_store *store) {
    struct thread_copy *copy = &subject->copy;
    uint64_t stamp = read_stamp(process, subject->files);
    if (!describe_thread(process, subject))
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
        return errno == ESRCH ? SEEN_GONE : sight_blindly(process, subject, stamp);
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

static enum sighting glimpse_parked(struct live_process *process, struct subject *subject,
                                    const struct proc_syscall *syscall, uint64_t stamp,
                                    struct stack_store *store) {
    struct thread_copy *copy = &subject->copy;
    bool has_stack = syscall && (syscall->sp || syscall->pc);
    if (has_stack)
        take_registers(process->arch, syscall, copy);
    if (has_stack && store)
        copy_stacks(process, subject->look, store, copy);
    bool has_moved = store && (!stamp || read_stamp(process, subject->files) != stamp);
    if (!describe_thread(process, subject))
        return SEEN_GONE;
    if (copy->thread.state == STATE_RUNNING && !syscall)
        return SEEN_RUNNING;
    if (copy->thread.state == STATE_RUNNING)
        copy->thread.state = STATE_SLEEPING; // as it was a moment ago
    copy->stamp = has_moved ? 0 : stamp;
    if (has_stack)
        return has_moved ? SEEN_MOVING : SEEN_WHOLE;
    return syscall || copy->thread.state == STATE_ZOMBIE ? without_stack(copy, END_KERNEL_ONLY)
                                                         : SEEN_BLIND;
}

void glimpse(struct live_process *process, struct subject *subject, uint64_t stamp,
             struct stack_store *store) {
    char text[THREAD_FILE_MAX];
    struct proc_syscall syscall;
    subject->copy = (struct thread_copy){.thread = {subject->look->tid, .syscall = NO_SYSCALL}};
    bool is_visible = thread_file_read(process, subject->files, FILE_SYSCALL, text);
    subject->sighting =
        is_visible && !parse_syscall(text, &syscall)
            ? SEEN_RUNNING
            : glimpse_parked(process, subject, is_visible ? &syscall : NULL, stamp, store);
}

bool read_thread_name(struct live_process *process, struct thread_files *files,
                      char name[THREAD_NAME_SIZE]) {
    char text[THREAD_FILE_MAX];
    if (!thread_file_read(process, files, FILE_COMM, text) || !*text)
        return false;
    memset(name, 0, THREAD_NAME_SIZE);
    size_t length = MIN(strlen(text), THREAD_NAME_SIZE);
    memcpy(name, text, length);
    name[length - 1] = 0; // in place of the newline
    return true;
}
