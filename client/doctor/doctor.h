// What the parts of `stackpeek doctor` share.
#pragma once

#include "model/snapshot.h"
#include "report/common/pen.h"

enum verdict {
    VERDICT_OK,
    VERDICT_GAP,  // snapshots are poorer or slower for it
    VERDICT_FAIL, // there are none
    VERDICT_FIX,  // for the line before
};

// One line, with anything that a target put into it made harmless.
void say(const struct pen *pen, enum verdict verdict, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// What each module lacks, and where to get it.
void check_modules(const struct pen *pen, const struct process *process);
