#include "target/live/threads/by_bpf.h"

#include "target/live/kernel/host.h"

// As in the kernel's sched.h.
enum { TASK_INTERRUPTIBLE = 1, TASK_UNINTERRUPTIBLE = 2, TASK_STOPPED = 4, TASK_TRACED = 8 };
enum { TASK_NOLOAD = 0x400 };
enum { PF_EXITING = 0x4, PF_IO_WORKER = 0x10, PF_USER_WORKER = 0x4000 };

bool record_threads(struct live_process *process, bool may_load) {
    if (process->task_program == PROGRAM_NOT_LOADED && may_load)
        process->task_program = task_program_load();
    // If the process is still there afterwards, the id was its own all along.
    if (process->task_program >= 0 &&
        task_records_read(process->task_program, process->identity.pid, &process->records) &&
        process_exists(&process->identity))
        return true;
    task_records_free(&process->records);
    return false;
}

// STATE_UNKNOWN stands for the unusual cases, which /proc explains.
static enum thread_state state_of(const struct task_record *record) {
    if (!record || record->is_on_cpu ||
        record->flags & (PF_EXITING | PF_IO_WORKER | PF_USER_WORKER))
        return STATE_UNKNOWN;
    if (record->state & (TASK_INTERRUPTIBLE | TASK_NOLOAD))
        return STATE_SLEEPING;
    if (record->state & TASK_UNINTERRUPTIBLE)
        return STATE_UNINTERRUPTIBLE;
    if (record->state & (TASK_STOPPED | TASK_TRACED))
        return record->state & TASK_STOPPED ? STATE_STOPPED : STATE_TRACED;
    return record->state ? STATE_UNKNOWN : STATE_RUNNING;
}

uint64_t recorded_stamp(const struct task_record *record) {
    return state_of(record) > STATE_RUNNING ? stamp_of(record->run_ns, record->times_scheduled) : 0;
}

static struct thread_copy copy_of(struct live_process *process, const struct look *look,
                                  const struct task_record *record, struct stack_store *store) {
    struct thread_copy copy = {.thread = {.tid = record->tid,
                                          .ns_tid = record->inner_tid,
                                          .syscall = NO_SYSCALL,
                                          .state = state_of(record),
                                          .read_by = READ_BY_BPF},
                               .stamp = recorded_stamp(record)};
    memcpy(copy.thread.name, record->name, sizeof copy.thread.name - 1);
    int32_t syscall = host_saved_registers(process->arch, record->saved, &copy.registers);
    if (copy.stamp)
        copy.thread.syscall = syscall;
    copy_stacks(process, look, store, &copy);
    return copy;
}

bool read_recorded(struct live_process *process, struct subject *subject,
                   struct stack_store *store) {
    const struct task_record *record = task_records_find(&process->records, subject->look->tid);
    if (!recorded_stamp(record))
        return false;
    uint8_t *unused = store->next;
    struct thread_copy copy = copy_of(process, subject->look, record, store);
    if (read_stamp(process, subject->files) != copy.stamp) {
        store->next = unused;
        return false;
    }
    subject->copy = copy;
    subject->sighting = SEEN_WHOLE;
    return true;
}

// `schedstat` counts a run a moment before the thread is marked as on its processor, so it cannot
// vouch for one that may be arriving there. A second record can.
void read_preempted(struct live_process *process, struct subject *subjects, size_t count,
                    struct stack_store *store) {
    struct attempt {
        struct thread_copy copy;
        uint64_t switches;
    } *attempts = NEW_ARRAY(struct attempt, count);
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        const struct look *look = subjects[i].look;
        const struct task_record *record = task_records_find(&process->records, look->tid);
        if (is_running(&subjects[i]) && state_of(record) == STATE_RUNNING) {
            attempts[i] = (struct attempt){copy_of(process, look, record, store), record->switches};
            any = true;
        }
    }
    if (any)
        record_threads(process, false);
    for (size_t i = 0; i < count; i++) {
        const struct task_record *now = task_records_find(&process->records, subjects[i].look->tid);
        if (attempts[i].copy.registers.known && now && !now->is_on_cpu &&
            now->switches == attempts[i].switches) {
            subjects[i].copy = attempts[i].copy;
            subjects[i].sighting = SEEN_WHOLE;
        }
    }
    free(attempts);
}
