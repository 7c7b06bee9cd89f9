// The lines of the text report that say which channels and mutexes hold up the most goroutines.
#pragma once

#include "model/snapshot.h"
#include "report/common/pen.h"

void write_go_findings(const struct pen *pen, const struct process *process);
