#include "report/text/profile.h"

#include "report/common/pen.h"
#include "report/profile/ranking.h"
#include "report/profile/title.h"

enum { FUNCTIONS_SHOWN = 15 };

static void write_ranking(const struct pen *pen, const struct profile *profile,
                          enum rank_order order) {
    struct ranking ranking = rank_functions(profile, order, false);
    buffer_char(pen->out, '\n');
    pen_write(pen, STYLE_HEADING,
              order == RANK_BY_SELF ? "  self   total  innermost functions"
                                    : "  self   total  functions with what they call");
    buffer_char(pen->out, '\n');
    for (size_t i = 0; i < MIN(ranking.count, FUNCTIONS_SHOWN); i++) {
        const struct ranked *row = &ranking.items[i];
        if (order == RANK_BY_SELF && !row->self)
            break;
        buffer_format(pen->out, "%5.1f%%  %5.1f%%  ",
                      100.0 * (double)row->self / (double)ranking.total,
                      100.0 * (double)row->total / (double)ranking.total);
        pen_write(pen, STYLE_FUNCTION, row->name);
        if (*row->module) {
            pen_write(pen, STYLE_FAINT, " (");
            pen_write(pen, STYLE_FAINT, row->module);
            pen_write(pen, STYLE_FAINT, ")");
        }
        buffer_char(pen->out, '\n');
    }
    vec_free(&ranking);
}

void report_profile_text(const struct profile *profile, struct output *output) {
    struct pen pen = {&output->text, output->has_colour};
    struct buffer title = {0};
    describe_profile(profile, &title);
    pen_write(&pen, STYLE_HEADING, buffer_string(&title));
    buffer_char(pen.out, '\n');
    vec_free(&title);
    if (!profile->total)
        return;
    write_ranking(&pen, profile, RANK_BY_SELF);
    write_ranking(&pen, profile, RANK_BY_TOTAL);
}
