// The daemon's log is its standard error. A reader that has stalled loses lines, and is told how
// many, rather than holding up the daemon.
#pragma once

// Anything in it that a target or a caller chose is made harmless.
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

// The same at a limited rate, since anyone can cause one and must not be able to fill a disk.
void log_refusal(const char *format, ...) __attribute__((format(printf, 1, 2)));
