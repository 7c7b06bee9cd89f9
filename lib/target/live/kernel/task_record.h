// What tasks.bpf.c writes for each thread. Both sides include this.
#pragma once

#include <linux/types.h>

struct task_record {
    __s32 tid, inner_tid; // in the reader's PID namespace, and in its own if that is another
    __u32 state, flags;   // the kernel's TASK_* and PF_*
    __u64 run_ns, times_scheduled; // as in `schedstat`
    __u64 switches;                // how often it has left a processor
    __u64 is_on_cpu;
    char name[16];
    __u64 saved[40]; // its pt_regs, which mean nothing while it is on a processor
};
