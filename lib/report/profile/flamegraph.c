#include "report/profile/flamegraph.h"

#include "base/escape.h"
#include "lib/report/flamegraph_page.h"
#include "report/profile/call_tree.h"
#include "report/profile/title.h"

// A JSON string that shows as it would on a terminal, and that cannot end the script it is in.
static void write_text(struct buffer *out, const char *text) {
    struct buffer shown = {0}, quoted = {0};
    escape_for_terminal(&shown, text);
    escape_for_json(&quoted, buffer_string(&shown));
    vec_each (character, &quoted) {
        if (*character == '<')
            buffer_text(out, "\\u003c");
        else
            buffer_char(out, *character);
    }
    vec_free(&shown);
    vec_free(&quoted);
}

// Three numbers for each: its depth, its name's index and its total.
static void write_nodes(const struct profile *profile, struct intern_table *names,
                        struct output *output) {
    struct call_tree tree = call_tree_of(profile);
    vec_each (node, &tree) {
        uint64_t numbers[] = {node->depth, intern(names, node->name, strlen(node->name)),
                              node->total};
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            if (i || node != tree.items)
                buffer_char(&output->text, ',');
            buffer_decimal(&output->text, numbers[i]);
        }
        output_drain(output);
    }
    vec_free(&tree);
}

static void write_data(const struct profile *profile, struct output *output) {
    struct buffer *out = &output->text, title = {0};
    describe_profile(profile, &title);
    buffer_text(out, "{\"title\": ");
    write_text(out, buffer_string(&title));
    vec_free(&title);
    buffer_format(out, ", \"period_ns\": %lld,\n\"nodes\": [", (long long)profile->sampling.period);
    struct intern_table names = {0};
    write_nodes(profile, &names, output);
    buffer_text(out, "],\n\"names\": [");
    vec_each (name, &names.values) {
        buffer_text(out, name == names.values.items ? "" : ",\n");
        write_text(out, (const char *)name->data);
        output_drain(output);
    }
    buffer_text(out, "]}");
    intern_free(&names);
}

void report_flamegraph(const struct profile *profile, struct output *output) {
    buffer_text(&output->text, PAGE_BEFORE_DATA);
    write_data(profile, output);
    buffer_text(&output->text, PAGE_AFTER_DATA);
}
