// Windows code under Wine.
#pragma once

#include "model/frame.h"

enum pe_role {
    PE_NONE, // the site is not in a PE file
    PE_FUNCTION,
    PE_LEAF,            // it has no unwind information, so it should have no frame
    PE_DISPATCHER,      // its caller did not call it, but met an exception
    PE_CALLBACK,        // the Unix side entered it from a system call
    PE_MAY_START_FIBER, // a return address of zero says that it did
    PE_ENTRY,           // of a thread
};

struct site;
struct unwinder;

// Fills in the site's recipe and role.
void examine_pe(struct unwinder *unwinder, const struct frame *frame, struct site *site);
