#include "report/text/goroutines.h"

#include "report/text/frames.h"
#include "report/text/kinds.h"

enum { KINDS_SHOWN = 4, IDS_SHOWN = 4 };

static const struct goroutine *goroutines_of(const struct process *process,
                                             const struct stack *stack) {
    return process->goroutines.items + stack->first_goroutine;
}

static const struct goroutine_traits *traits_of(const struct process *process,
                                                const struct stack *stack, size_t index) {
    return goroutine_traits_of(process, &goroutines_of(process, stack)[index]);
}

bool is_only_runtime(const struct process *process, const struct stack *stack) {
    for (size_t i = 0; i < stack->goroutine_count; i++)
        if (!traits_of(process, stack, i)->is_system)
            return false;
    return !stack->thread_count;
}

static struct kinds sort_into_kinds(const struct process *process, const struct stack *stack,
                                    bool (*are_alike)(const void *, const void *)) {
    struct kinds kinds = {KINDS_SHOWN};
    for (size_t i = 0; i < stack->goroutine_count; i++)
        kinds_add(&kinds, traits_of(process, stack, i), 0, are_alike);
    return kinds;
}

static const char *activity(const struct goroutine_traits *traits) {
    return traits->wait_reason ?: goroutine_state_name(traits->state);
}

static bool do_the_same(const void *left, const void *right) {
    const struct goroutine_traits *a = left, *b = right;
    return a->state == b->state && a->is_locked == b->is_locked &&
           strcmp(activity(a), activity(b)) == 0;
}

static bool have_same_creator(const void *left, const void *right) {
    const struct goroutine_traits *a = left, *b = right;
    return a->creator == b->creator;
}

static bool have_same_labels(const void *left, const void *right) {
    const struct goroutine_traits *a = left, *b = right;
    for (size_t i = 0; i < a->label_count && i < b->label_count; i++)
        if (strcmp(a->labels[i].key, b->labels[i].key) != 0 ||
            strcmp(a->labels[i].value, b->labels[i].value) != 0)
            return false;
    return a->label_count == b->label_count;
}

static void write_count(const struct pen *pen, size_t count) {
    pen_style(pen, STYLE_HEADING);
    buffer_format(pen->out, "%zu goroutine%s", count, count == 1 ? "" : "s");
    pen_style(pen, STYLE_PLAIN);
}

void write_goroutine_totals(const struct pen *pen, const struct process *process,
                            bool shows_runtime) {
    size_t in_state[GOROUTINE_STATE_COUNT] = {0}, hidden = 0;
    vec_each (stack, &process->stacks) {
        if (!shows_runtime && is_only_runtime(process, stack))
            hidden += stack->goroutine_count;
        else
            for (size_t i = 0; i < stack->goroutine_count; i++)
                in_state[traits_of(process, stack, i)->state]++;
    }
    if (!process->goroutines.count)
        return;
    write_count(pen, process->goroutines.count - hidden);
    for (enum goroutine_state state = 0; state < GOROUTINE_STATE_COUNT; state++)
        if (in_state[state])
            buffer_format(pen->out, ", %zu %s", in_state[state], goroutine_state_name(state));
    if (hidden)
        buffer_format(pen->out, "; --runtime shows %zu more", hidden);
    buffer_char(pen->out, '\n');
}

// In whole minutes as Go has it, since the start of a wait is known only roughly.
static void write_longest_wait(struct buffer *out, const struct goroutine *goroutines,
                               size_t count) {
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, goroutines[i].waited_ms / 60000);
        most = MAX(most, goroutines[i].waited_ms / 60000);
    }
    if (most)
        buffer_format(out, ", %s%zu minute%s", least < most ? "up to " : "", (size_t)most,
                      most == 1 ? "" : "s");
}

void write_goroutines_heading(const struct pen *pen, const struct process *process,
                              const struct stack *stack) {
    const struct goroutine *goroutines = goroutines_of(process, stack);
    size_t count = stack->goroutine_count;
    write_count(pen, count);
    struct kinds kinds = sort_into_kinds(process, stack, do_the_same);
    kinds_each (kind, &kinds) {
        const struct goroutine_traits *traits = kind->like;
        buffer_text(pen->out, ", ");
        if (kinds.count > 1)
            buffer_format(pen->out, "%zu ", kind->count);
        pen_write(pen, traits->state == GOROUTINE_RUNNING ? STYLE_RUNNING : STYLE_PLAIN,
                  activity(traits));
        if (traits->state == GOROUTINE_LEAKED)
            pen_write(pen, STYLE_WARNING, " (leaked)");
        buffer_text(pen->out, traits->is_locked ? " (locked to thread)" : "");
    }
    write_longest_wait(pen->out, goroutines, count);
    for (size_t i = 0; i < MIN(count, IDS_SHOWN); i++) {
        buffer_text(pen->out, i ? ", " : ": ");
        buffer_decimal(pen->out, goroutines[i].id);
        if (goroutines[i].tid)
            buffer_format(pen->out, " (thread %d)", goroutines[i].tid);
    }
    buffer_text(pen->out, count > IDS_SHOWN ? ", ...\n" : "\n");
}

static void end_line(const struct pen *pen, const struct kinds *kinds, const struct kind *kind) {
    if (kinds->count > 1)
        buffer_format(pen->out, " (x%zu)", kind->count);
    pen_style(pen, STYLE_PLAIN);
    buffer_char(pen->out, '\n');
}

static void write_creators(const struct pen *pen, const struct process *process,
                           const struct kinds *kinds) {
    kinds_each (kind, kinds) {
        const struct goroutine_traits *traits = kind->like;
        uint32_t creator = traits->creator;
        if (!creator || !process->locations.items[creator - 1].frames.count)
            continue;
        const struct source_frame *frame = process->locations.items[creator - 1].frames.items;
        pen_style(pen, STYLE_FAINT);
        buffer_text(pen->out, "  created by ");
        escape_for_terminal(pen->out, frame->function ?: "??");
        write_source_place(pen->out, frame, false);
        end_line(pen, kinds, kind);
    }
    if (kinds->left_over)
        buffer_format(pen->out, "  %zu more have other creators\n", kinds->left_over);
}

static void write_labels(const struct pen *pen, const struct kinds *kinds) {
    kinds_each (kind, kinds) {
        const struct goroutine_traits *traits = kind->like;
        for (size_t i = 0; i < traits->label_count; i++) {
            pen_style(pen, STYLE_FAINT);
            buffer_text(pen->out, i ? ", " : "  labels: ");
            escape_for_terminal(pen->out, traits->labels[i].key);
            buffer_char(pen->out, '=');
            escape_for_terminal(pen->out, traits->labels[i].value);
        }
        if (traits->label_count)
            end_line(pen, kinds, kind);
    }
    if (kinds->left_over)
        buffer_format(pen->out, "  %zu more have other labels\n", kinds->left_over);
}

void write_goroutines_footing(const struct pen *pen, const struct process *process,
                              const struct stack *stack) {
    struct kinds kinds = sort_into_kinds(process, stack, have_same_creator);
    write_creators(pen, process, &kinds);
    kinds = sort_into_kinds(process, stack, have_same_labels);
    write_labels(pen, &kinds);
}
