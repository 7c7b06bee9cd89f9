#include "report/json/profile.h"

#include <inttypes.h>

#include "base/escape.h"
#include "report/json/members.h"

struct ordering {
    const struct profile *profile;
    uint64_t *totals; // by stack
};

static int heaviest_stack_first(const void *left, const void *right, void *context) {
    const struct ordering *ordering = context;
    const struct profile_sample *a = left, *b = right;
    return COMPARE(ordering->totals[b->stack], ordering->totals[a->stack])
               ?: COMPARE(a->stack, b->stack) ?: COMPARE(b->count, a->count);
}

static void string_member(const struct profile *profile, struct buffer *out, const char *name,
                          uint32_t string) {
    text_member(out, name, string ? profile_string(profile, string) : NULL);
}

static void write_header(const struct profile *profile, struct buffer *out) {
    const struct sampling *sampling = &profile->sampling;
    buffer_format(out, JSON_OPENING ",\n \"recording\": {\"clock\": \"%s\"",
                  sampling->on_cpu ? "cpu" : "wall");
    time_member(out, profile->start);
    buffer_format(out,
                  ", \"duration_ns\": %" PRId64 ", \"period_ns\": %" PRId64
                  ", \"rate_reached\": %.2f, \"samples\": %" PRIu64 "},\n \"modules\": [",
                  profile->end - profile->start, sampling->period, profile_rate_reached(profile),
                  profile->total);
    vec_each (module, &profile->modules) {
        next_item(out, module == profile->modules.items, "  {\"path\": ");
        escape_for_json(out, profile_string(profile, module->path));
        string_member(profile, out, "build_id", module->build_id);
        buffer_char(out, '}');
    }
    buffer_char(out, ']');
}

static void write_thread(const struct profile *profile, const struct profile_sample *sample,
                         struct buffer *out) {
    const struct profile_labels *labels = &sample->labels;
    buffer_format(out, "{\"samples\": %" PRIu64, sample->count);
    known_number_member(out, "pid", (uint64_t)labels->pid);
    string_member(profile, out, "process", labels->process);
    known_number_member(out, "tid", (uint64_t)labels->tid);
    string_member(profile, out, "name", labels->thread);
    string_member(profile, out, "state", labels->state);
    string_member(profile, out, "syscall", labels->wait);
    buffer_char(out, '}');
}

static void write_frames(const struct profile *profile, const struct profile_stack *stack,
                         struct output *output) {
    struct buffer *out = &output->text;
    buffer_text(out, ",\n   \"frames\": [");
    for (size_t i = 0; i < stack->depth; i++) {
        const struct location *location = &profile->locations.items[stack->locations[i]].location;
        buffer_text(out, i ? "," : "");
        json_location(out, location,
                      location->module ? profile_module_name(profile, location->module) : NULL,
                      true);
        output_drain(output);
    }
    buffer_text(out, "],\n   \"end\": ");
    escape_for_json(out, stack_end_name(stack->end));
}

void report_profile_json(const struct profile *profile, struct output *output) {
    struct buffer *out = &output->text;
    size_t count = profile->samples.count;
    struct ordering ordering = {profile, NEW_ARRAY(uint64_t, profile->stacks.count)};
    struct profile_sample *samples = NEW_ARRAY(struct profile_sample, count);
    for (size_t i = 0; i < count; i++) {
        samples[i] = profile->samples.items[i];
        ordering.totals[samples[i].stack] += samples[i].count;
    }
    qsort_r(samples, count, sizeof *samples, heaviest_stack_first, &ordering);
    write_header(profile, out);
    buffer_text(out, ",\n \"stacks\": [");
    for (size_t i = 0; i < count;) {
        uint32_t stack = samples[i].stack;
        next_item(out, !i, "  ");
        buffer_format(out, "{\"samples\": %" PRIu64 ", \"threads\": [", ordering.totals[stack]);
        for (size_t first = i; i < count && samples[i].stack == stack; i++) {
            next_item(out, i == first, "    ");
            write_thread(profile, &samples[i], out);
        }
        buffer_char(out, ']');
        write_frames(profile, &profile->stacks.items[stack], output);
        buffer_char(out, '}');
    }
    buffer_text(out, "]}\n");
    free(samples);
    free(ordering.totals);
}
