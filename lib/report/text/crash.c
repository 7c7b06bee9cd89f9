#include "report/text/crash.h"

#include <inttypes.h>

void write_crash_text(const struct pen *pen, const struct process *process) {
    const struct crash *crash = &process->crash;
    char name[SIGNAL_NAME_SIZE];
    if (!crash->tid)
        return;
    pen_style(pen, STYLE_WARNING);
    buffer_format(pen->out, "Thread %d got %s", crash->tid, signal_name(crash->signal, name));
    if (crash->has_address)
        buffer_format(pen->out, " at address 0x%" PRIx64, crash->address);
    if (crash->sender == process->pid)
        buffer_text(pen->out, " from its own process");
    else if (crash->sender)
        buffer_format(pen->out, " from process %d", crash->sender);
    if (crash_cause(crash))
        buffer_format(pen->out, ": %s", crash_cause(crash));
    pen_style(pen, STYLE_PLAIN);
    buffer_char(pen->out, '\n');
}
