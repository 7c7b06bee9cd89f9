#include "report/profile/folded.h"

#include "base/escape.h"
#include "report/profile/call_tree.h"

// The format has no quoting of its own, and Rust writes semicolons into the names of arrays.
static void add_frame(struct buffer *line, const char *name, struct buffer *scratch) {
    scratch->count = 0;
    escape_for_terminal(scratch, name);
    vec_each (character, scratch) {
        if (*character == ';')
            buffer_text(line, "\\x3b");
        else
            buffer_char(line, *character);
    }
}

void report_folded(const struct profile *profile, struct output *output) {
    struct call_tree tree = call_tree_of(profile);
    struct buffer line = {0}, scratch = {0};
    VEC(size_t) ends = {0}; // of each frame in the line
    vec_each (node, &tree) {
        ends.count = node->depth;
        line.count = ends.count ? *vec_last(&ends) : 0;
        if (node->depth)
            buffer_char(&line, ';');
        add_frame(&line, node->name, &scratch);
        vec_push(&ends, line.count);
        if (!node->self)
            continue;
        buffer_add(&output->text, line.items, line.count);
        buffer_char(&output->text, ' ');
        buffer_decimal(&output->text, node->self);
        buffer_char(&output->text, '\n');
        output_drain(output);
    }
    vec_free(&ends);
    vec_free(&scratch);
    vec_free(&line);
    vec_free(&tree);
}
