#include "report/crash.h"

#include <inttypes.h>

#include "report/json_members.h"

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

void write_crash_json(struct buffer *out, const struct process *process) {
    const struct crash *crash = &process->crash;
    char name[SIGNAL_NAME_SIZE];
    if (process->is_core)
        flag_member(out, "core", true);
    if (!crash->tid)
        return;
    buffer_format(out, ",\n  \"crash\": {\"tid\": %d, \"code\": %d", crash->tid, crash->code);
    text_member(out, "signal", signal_name(crash->signal, name));
    if (crash->has_address)
        address_member(out, "address", crash->address);
    known_number_member(out, "sender", (uint32_t)crash->sender);
    buffer_char(out, '}');
}
