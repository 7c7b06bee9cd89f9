// Staying awake for a moment after a debugger's request. Waking an idle processor takes longer than
// unwinding a stack, and a request would otherwise wake four: twice the front's, the worker's, and
// the caller's.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Gives the time at which it ends.
int64_t vigil_begin(void);
// Lets other processes run, and says whether to look for a message once more before sleeping.
bool vigil_goes_on(int64_t end);
