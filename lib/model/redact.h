// The one step that takes from a process what a caller may not see. It comes before the wire and
// every formatter, so a member that is added to the model must be considered here.
#pragma once

#include "model/rights.h"
#include "model/snapshot.h"

// An address that is removed becomes 0.
void process_redact(struct process *process, unsigned rights);
