// The lines that `stackpeek doctor` prints.
#pragma once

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
