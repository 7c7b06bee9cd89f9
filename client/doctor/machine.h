// What the kernel lets this user do: permissions, Yama, perf and BPF.
#pragma once

#include "client/doctor/verdict.h"

// False if there is no /proc.
bool check_machine(const struct pen *pen);
