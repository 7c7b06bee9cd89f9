#include "report/json/goroutines.h"

#include "base/escape.h"
#include "report/json/members.h"

static void write_creator(struct buffer *out, struct source_frames frames) {
    if (!frames.count || !frames.items->function)
        return;
    buffer_text(out, ", \"created_by\": {\"function\": ");
    escape_for_json(out, frames.items->function);
    text_member(out, "file", frames.items->file);
    known_number_member(out, "line", frames.items->line);
    buffer_char(out, '}');
}

static void write_traits(struct buffer *out, const struct process *process,
                         const struct goroutine_traits *traits) {
    text_member(out, "state", goroutine_state_name(traits->state));
    text_member(out, "wait_reason", traits->wait_reason);
    if (traits->is_system)
        flag_member(out, "system", true);
    if (traits->is_locked)
        flag_member(out, "locked", true);
    if (traits->creator)
        write_creator(out, process->locations.items[traits->creator - 1].frames);
    for (size_t i = 0; i < traits->label_count; i++) {
        buffer_text(out, i ? ", " : ", \"labels\": {");
        escape_for_json(out, traits->labels[i].key);
        buffer_text(out, ": ");
        escape_for_json(out, traits->labels[i].value);
    }
    buffer_text(out, traits->label_count ? "}" : "");
    if (traits->awaited) // each goroutine's own address completes this
        buffer_format(out, ", \"waits_for\": {\"kind\": \"%s\"",
                      goroutine_awaited_name(traits->awaited));
}

struct phrases json_goroutine_traits(const struct process *process) {
    struct phrases texts = {0};
    vec_each (traits, &process->goroutine_traits) {
        write_traits(&texts.text, process, traits);
        phrases_close(&texts);
    }
    return texts;
}

void json_goroutines(const struct process *process, const struct stack *stack,
                     const struct phrases *traits, struct output *output) {
    struct buffer *out = &output->text;
    for (size_t i = 0; i < stack->goroutine_count; i++) {
        const struct goroutine *goroutine = &process->goroutines.items[stack->first_goroutine + i];
        buffer_text(out, i ? ",\n    {\"id\": " : "\n   \"goroutines\": [\n    {\"id\": ");
        buffer_decimal(out, goroutine->id);
        phrases_copy(traits, goroutine->traits, out);
        if (goroutine_traits_of(process, goroutine)->awaited) {
            if (goroutine->wait_address && !process_hides_addresses(process))
                address_member(out, "address", goroutine->wait_address);
            buffer_char(out, '}');
        }
        known_number_member(out, "waited_ms", goroutine->waited_ms);
        known_number_member(out, "parent", goroutine->parent_id);
        known_number_member(out, "tid", (uint32_t)goroutine->tid);
        buffer_char(out, '}');
        output_drain(output);
    }
    buffer_text(out, stack->goroutine_count ? "]," : "");
}
