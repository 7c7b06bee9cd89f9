#include "report/text/wait_phrase.h"

#include <inttypes.h>

#include "base/clock.h"

void write_duration(struct buffer *out, int64_t duration) {
    static const struct {
        const char *name;
        int64_t span, from;
    } units[] = {{"days", 86400 * SECOND, 2}, {"h", 3600 * SECOND, 1},
                 {"min", 60 * SECOND, 2},     {"s", SECOND, 1},
                 {"ms", MILLISECOND, 1},      {"us", MICROSECOND, 0}};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && duration < units[unit].span * units[unit].from)
        unit++;
    int64_t tenths = duration / (units[unit].span / 10);
    buffer_format(out, "%" PRId64, tenths / 10);
    if (tenths < 100 && tenths % 10)
        buffer_format(out, ".%" PRId64, tenths % 10);
    buffer_format(out, " %s", units[unit].name);
}

static void write_variable(const struct pen *pen, const struct wait *wait, const char *noun) {
    const char *name = wait->texts[WAIT_NAME] ?: wait->texts[WAIT_PLACE];
    buffer_format(pen->out, " %s %s", name || wait->address ? "the" : "a", noun);
    if (name) {
        buffer_text(pen->out, wait->texts[WAIT_NAME] ? " " : " at ");
        pen_write(pen, STYLE_FUNCTION, name);
    } else if (wait->address) {
        buffer_format(pen->out, " at 0x%" PRIx64, wait->address);
    }
}

static void write_descriptor(const struct pen *pen, const struct wait *wait) {
    const char *name = wait->texts[WAIT_PEER] ?: wait->texts[WAIT_PATH];
    buffer_char(pen->out, ' ');
    bool is_fifo = wait->object == OBJECT_PIPE && name && *name == '/';
    if (is_fifo)
        buffer_text(pen->out, wait->kind == WAIT_WRITE ? "the full pipe " : "the empty pipe ");
    if (wait->object == OBJECT_PIPE && !is_fifo)
        buffer_text(pen->out, wait->kind == WAIT_WRITE ? "a full pipe" : "an empty pipe");
    else if (name && !starts_with(name, "socket:["))
        pen_write(pen, STYLE_FUNCTION, name);
    else if (wait->object)
        buffer_format(pen->out, "a %s", wait_object_name(wait->object));
    buffer_format(pen->out, name || wait->object ? " (fd %d)" : "fd %d", wait->fd);
}

void write_wait_phrase(const struct pen *pen, const struct wait *wait, bool is_plural) {
    static const struct {
        const char *verb, *noun;
    } words[WAIT_KIND_COUNT] = {
        [WAIT_UNKNOWN] = {"wait%s in the kernel"},
        [WAIT_MUTEX] = {"wait%s for", "mutex"},
        [WAIT_RWLOCK] = {"wait%s for", "rwlock"},
        [WAIT_JOIN] = {"wait%s for the end of"},
        [WAIT_CONDITION] = {"wait%s on", "condition variable"},
        [WAIT_POSIX_SEMAPHORE] = {"wait%s on", "semaphore"},
        [WAIT_FUTEX] = {"wait%s on", "futex"},
        [WAIT_CHILD] = {"wait%s for a child"},
        [WAIT_FILE_LOCK] = {"wait%s for a lock on"},
        [WAIT_READ] = {"wait%s to read from"},
        [WAIT_WRITE] = {"wait%s to write to"},
        [WAIT_ACCEPT] = {"wait%s for a connection on"},
        [WAIT_CONNECT] = {"wait%s to connect to"},
        [WAIT_SLEEP] = {"sleep%s"},
    };
    buffer_format(pen->out, words[wait->kind].verb, is_plural ? "" : "s");
    if (words[wait->kind].noun)
        write_variable(pen, wait, words[wait->kind].noun);
    else if (wait_has_fd(wait))
        write_descriptor(pen, wait);
    else if (wait->kind == WAIT_JOIN && wait->holder != HOLDER_THREAD)
        buffer_text(pen->out, " a thread");
    const char *frames = wait->kind ? NULL : wait->texts[WAIT_KERNEL_FRAMES];
    if (frames) {
        char *innermost = alloc_format(", in %.*s", (int)strcspn(frames, "\n"), frames);
        escape_for_terminal(pen->out, innermost);
        free(innermost);
    }
    if (wait->duration) {
        buffer_text(pen->out, wait->is_remainder ? " for another " : " for ");
        write_duration(pen->out, wait->duration);
    }
    if (wait->is_timed && wait->kind != WAIT_JOIN)
        buffer_text(pen->out, " with a timeout");
}

const char *wait_holder_link(const struct wait *wait) {
    return wait->kind == WAIT_JOIN    ? " "
           : wait->kind == WAIT_CHILD ? ", "
           : wait->kind == WAIT_WRITE ? ", whose reader is "
                                      : ", held by ";
}

void write_other_holder(const struct pen *pen, const struct wait *wait) {
    if (wait->holder == HOLDER_UNKNOWN)
        return;
    buffer_text(pen->out, wait_holder_link(wait));
    if (wait->holder == HOLDER_READERS)
        return buffer_text(pen->out, "readers");
    buffer_format(pen->out, wait->owner ? "%s %d" : "a %s",
                  wait->holder == HOLDER_PROCESS ? "process" : "thread", wait->owner);
    if (wait->texts[WAIT_OWNER_NAME]) {
        buffer_text(pen->out, " (");
        escape_for_terminal(pen->out, wait->texts[WAIT_OWNER_NAME]);
        buffer_char(pen->out, ')');
    }
    if (wait->holder == HOLDER_EXITED)
        buffer_text(pen->out, ", which has exited or was left behind by fork");
    else if (wait->holder == HOLDER_FOREIGN)
        buffer_text(pen->out, " of another process");
}
