// A BPF task iterator that writes one task_record for each thread. The kernel's types are declared
// only as far as they are used: libbpf finds each member in the running kernel.
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "task_record.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct upid {
    int nr;
};

struct pid {
    unsigned level;
    struct upid numbers[1];
};

struct sched_entity {
    __u64 sum_exec_runtime;
};

struct sched_info {
    unsigned long pcount;
};

struct pt_regs {
    long unused;
};

struct task_struct {
    unsigned __state, flags;
    struct sched_entity se;
    struct sched_info sched_info;
    struct pid *thread_pid;
    unsigned long nvcsw, nivcsw;
    char comm[16];
};

// Newer kernels have narrowed this member, so it is read as a bit field.
struct task_struct___narrow {
    int on_cpu;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};
#pragma clang attribute pop

// The kernel lets only such programs read its structures.
char licence[] SEC("license") = "Dual MIT/GPL";

static __always_inline int id_at(struct pid *pid, unsigned level) {
    struct upid *id =
        (void *)pid + bpf_core_field_offset(pid->numbers) + level * bpf_core_type_size(struct upid);
    return BPF_CORE_READ(id, nr);
}

static __always_inline __u64 is_on_cpu(struct task_struct *task) {
    return BPF_CORE_READ_BITFIELD_PROBED((struct task_struct___narrow *)task, on_cpu);
}

SEC("iter/task") int write_record(struct bpf_iter__task *context);

int write_record(struct bpf_iter__task *context) {
    struct task_struct *task = context->task;
    if (!task)
        return 0;
    struct task_record record = {.flags = task->flags};
    unsigned our_level = bpf_get_current_task_btf()->thread_pid->level;
    unsigned its_level = task->thread_pid->level;
    record.tid = id_at(task->thread_pid, our_level);
    record.inner_tid = its_level > our_level ? id_at(task->thread_pid, its_level) : 0;
    bpf_probe_read_kernel(record.name, sizeof record.name, task->comm);
    // In this order, any run that could have changed the registers shows in a later reading.
    record.is_on_cpu = is_on_cpu(task);
    record.run_ns = task->se.sum_exec_runtime;
    record.times_scheduled = task->sched_info.pcount;
    record.switches = task->nvcsw + task->nivcsw;
    record.state = BPF_CORE_READ(task, __state);
    record.is_on_cpu |= is_on_cpu(task);
    __u32 size = bpf_core_type_size(struct pt_regs);
    bpf_probe_read_kernel(record.saved, size < sizeof record.saved ? size : sizeof record.saved,
                          (void *)bpf_task_pt_regs(task));
    bpf_seq_write(context->meta->seq, &record, sizeof record);
    return 0;
}
