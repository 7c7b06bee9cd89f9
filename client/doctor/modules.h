// What each module lacks, and where to get it.
#pragma once

#include "client/doctor/verdict.h"
#include "model/snapshot.h"

void check_modules(const struct pen *pen, const struct process *process);
