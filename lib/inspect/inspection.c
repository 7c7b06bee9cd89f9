#include "inspect/inspection.h"

#include <inttypes.h>

#include "base/escape.h"

bool inspect_begin_function(struct inspection *inspection, const char *name, uint64_t start,
                            uint64_t end) {
    bool is_wanted = !inspection->wanted.count;
    for (size_t i = 0; i < inspection->wanted.count && name; i++)
        is_wanted |= strstr(name, inspection->wanted.items[i]) != NULL;
    if (!is_wanted || inspection->output->error)
        return false;
    inspection->shown++;
    output_drain(inspection->output);
    struct buffer *out = &inspection->output->text;
    buffer_format(out, "\nfunction 0x%" PRIx64 "-0x%" PRIx64 " ", start, end);
    escape_for_terminal(out, name ?: "??");
    buffer_char(out, '\n');
    return true;
}

void inspect_damage(struct inspection *inspection, const char *part) {
    inspection->damaged++;
    buffer_format(&inspection->output->text, "  damaged: its %s\n", part);
}
