#include "snapshot/front/family.h"

#include <fcntl.h>
#include <unistd.h>

#include "target/live/kernel/procfs.h"

enum { STRANGER = 1, MEMBER };
// With more new ids than this, listing all processes is quicker than trying each.
enum { IDS_TRIED_MAX = 512, RETRIED_AFTER_LISTING = 16 };

struct search {
    struct family *family;
    VEC(struct process_identity) others;
};

void family_add(struct family *family, pid_t pid) {
    map_put(&family->members, (uint64_t)pid, MEMBER);
}

static bool is_member(const struct family *family, pid_t pid) {
    return map_get(&family->members, (uint64_t)pid) == MEMBER;
}

// The last field of /proc/loadavg. 0 if it is not there.
static pid_t last_id_given(void) {
    struct buffer text = {0};
    read_file_at(AT_FDCWD, "/proc/loadavg", &text);
    pid_t id = (pid_t)strtol(strrchr(buffer_string(&text), ' ') ?: "", NULL, 10);
    vec_free(&text);
    return id;
}

static void consider(void *context, pid_t id) {
    struct search *search = context;
    struct process_identity process;
    if (is_member(search->family, id) || !process_identify(id, &process, NULL))
        return;
    close_fd(&process.directory);
    // Our own helpers, as our descendants, would each get helpers in turn.
    if (process.pid == id && id != getpid() && process.parent != getpid())
        vec_push(&search->others, process);
}

void family_grow(struct family *family, struct pid_list *found) {
    struct search search = {family};
    pid_t first = family->last_id + 1, last = last_id_given();
    if (first > 1 && last >= first - 1 && last - first < IDS_TRIED_MAX) {
        // An id is given out a moment before its process shows, so the last ones are tried again.
        for (pid_t id = family->retry_from; id <= last; id++) {
            if (id >= first && is_member(family, id))
                map_put(&family->members, (uint64_t)id, STRANGER);
            consider(&search, id);
        }
        family->retry_from = first;
    } else {
        each_process(consider, &search);
        family->retry_from = MAX(last - RETRIED_AFTER_LISTING, 1);
    }
    family->last_id = last;
    for (size_t before = SIZE_MAX; before != found->count;) {
        before = found->count;
        vec_each (other, &search.others)
            if (is_member(family, other->parent) && !is_member(family, other->pid)) {
                family_add(family, other->pid);
                vec_push(found, other->pid);
            }
    }
    vec_free(&search.others);
}

void family_free(struct family *family) {
    map_free(&family->members);
}
