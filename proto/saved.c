#include "proto/saved.h"

#include "base/escape.h"
#include "proto/response.h"

#define MAGIC "stackpeek snapshot "
// New fields need no new version: a reader skips those that it does not know.
#define VERSION "1"
enum { LINE_SIZE_MAX = 4096 };

void saved_encode_head(const char *reason, struct buffer *out) {
    buffer_text(out, MAGIC VERSION "\n");
    escape_for_terminal(out, reason);
    buffer_char(out, '\n');
}

static void take_line(struct cursor *cursor, char line[LINE_SIZE_MAX]) {
    size_t length = 0;
    while (length < LINE_SIZE_MAX - 1 && cursor_left(cursor) &&
           (line[length] = (char)cursor_u8(cursor)) != '\n')
        length++;
    line[length] = 0;
}

static bool read_responses(struct cursor *cursor, struct snapshot *snapshot, struct error *error) {
    struct response_decoder decoder = {snapshot};
    bool ok = true;
    for (struct bytes body; ok && !decoder.is_done;)
        ok = (frame_take(cursor, &body) || fail(error, "the saved snapshot is cut short")) &&
             (response_decode(&decoder, body) || fail(error, "the saved snapshot is damaged"));
    response_decoder_free(&decoder);
    return ok;
}

bool saved_decode(struct bytes file, struct snapshot *snapshot, struct error *error) {
    struct cursor cursor = cursor_at(file, 0);
    char line[LINE_SIZE_MAX];
    take_line(&cursor, line);
    if (!starts_with(line, MAGIC))
        return fail(error, "not a snapshot that stackpeek saved");
    if (strcmp(line + strlen(MAGIC), VERSION) != 0)
        return fail(error,
                    "its format has version %.20s, and this stackpeek reads version " VERSION,
                    line + strlen(MAGIC));
    take_line(&cursor, line);
    bool ok = read_responses(&cursor, snapshot, error);
    vec_each (process, &snapshot->processes)
        if (*line)
            vec_push(&(*process)->notes, arena_text(&(*process)->arena, line));
    return ok;
}
