// Says which of the kernel's rules refused access to a process, and how to satisfy it.
#pragma once

#include "base/error.h"

// What the rules look at.
struct access_facts {
    unsigned our_uid, our_gid;
    bool has_ptrace_capability;
    unsigned target_uids[3], target_gids[3]; // real, effective, saved
    bool target_is_dumpable, target_has_more_capabilities;
    int yama_scope; // 0 without Yama
};

// `directory` is the process's /proc/PID.
struct access_facts gather_access_facts(int directory);
void explain_refusal(const struct access_facts *facts, struct error *error);
