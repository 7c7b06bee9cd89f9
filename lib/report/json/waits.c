#include "report/json/waits.h"

#include "base/escape.h"
#include "report/json/members.h"

static void write_kernel_frames(struct buffer *out, const char *frames) {
    char *all = alloc_format("%s", frames), *rest;
    member_key(out, "kernel_frames");
    buffer_char(out, '[');
    size_t count = 0;
    for (char *name = strtok_r(all, "\n", &rest); name; name = strtok_r(NULL, "\n", &rest)) {
        buffer_text(out, count++ ? ", " : "");
        escape_for_json(out, name);
    }
    buffer_char(out, ']');
    free(all);
}

void write_wait_json(struct buffer *out, const struct wait *wait) {
    static const char *const holders[HOLDER_COUNT] = {
        NULL, "thread", "exited_thread", "foreign_thread", "process", "readers"};
    static const char *const keys[] = {"name", "place", "path", "peer", "owner_name"};
    if (wait->texts[WAIT_KERNEL_FRAMES])
        write_kernel_frames(out, wait->texts[WAIT_KERNEL_FRAMES]);
    if (!wait->kind)
        return;
    buffer_text(out, ", \"waits_for\": {\"kind\": ");
    escape_for_json(out, wait_kind_name(wait->kind));
    if (wait->address)
        address_member(out, "address", wait->address);
    if (wait_has_fd(wait))
        buffer_format(out, ", \"fd\": %d", wait->fd);
    text_member(out, "object", wait_object_name(wait->object));
    text_member(out, "holder", holders[wait->holder]);
    known_number_member(out, "owner", (uint32_t)wait->owner);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        text_member(out, keys[i], wait->texts[i]);
    known_number_member(out, wait->is_remainder ? "remaining_ns" : "duration_ns",
                        (uint64_t)wait->duration);
    if (wait->is_timed)
        flag_member(out, "timed", true);
    buffer_char(out, '}');
}

void write_deadlocks_json(struct buffer *out, const struct process *process) {
    if (!process->deadlocks.count)
        return;
    buffer_text(out, ",\n  \"deadlocks\": [");
    vec_each (deadlock, &process->deadlocks) {
        next_item(out, deadlock == process->deadlocks.items, "   {\"threads\": [");
        for (size_t i = 0; i < deadlock->count; i++)
            buffer_format(out, i ? ", %d" : "%d", deadlock->tids[i]);
        buffer_text(out, "]}");
    }
    buffer_char(out, ']');
}
