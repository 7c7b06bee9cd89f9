#include "target/live/remote.h"

#include <errno.h>
#include <unistd.h>

#include "base/map.h"
#include "target/live/inquiries/findings.h"
#include "target/live/kernel/host.h"

// The capturer gets this long after the deadline to hand over what it has, and as long again to
// list the threads' states if it does not.
#define GRACE (50 * MILLISECOND)

static struct remote *remote_of(struct target *target) {
    return CONTAINER_OF(target, struct remote, target);
}

// The body goes to remote->answers[channel].
static bool receive(struct remote *remote, int channel, struct message_head *head,
                    struct passed_fds *fds) {
    int64_t deadline = MAX(remote->target.deadline, clock_now()) + GRACE;
    if (!remote->is_lost[channel] &&
        !channel_receive(remote->channels[channel], head, &remote->answers[channel], SIZE_MAX, fds,
                         deadline))
        remote->is_lost[channel] = true;
    return !remote->is_lost[channel];
}

static int receive_file(struct remote *remote) {
    struct message_head head;
    struct passed_fds files = {0};
    receive(remote, CHANNEL_FILES, &head, &files);
    return files.count ? files.fds[0] : -1;
}

static void receive_early_files(struct remote *remote, size_t count) {
    while (remote->early.answered < count)
        remote->early.items[remote->early.answered++].fd = receive_file(remote);
}

static void drop_early_files(struct remote *remote) {
    receive_early_files(remote, remote->early.count);
    while (remote->early.count)
        close_fd(&remote->early.items[--remote->early.count].fd);
    remote->early.answered = 0;
}

static void ask(struct remote *remote, int channel, enum message_kind kind, uint64_t value,
                const void *body, size_t size) {
    if (channel == CHANNEL_FILES)
        receive_early_files(remote, remote->early.count);
    if (!remote->is_lost[channel] &&
        !channel_send(remote->channels[channel], kind, value, body, size))
        remote->is_lost[channel] = true;
}

static bool take_error(struct remote *remote, const struct message_head *head,
                       struct error *error) {
    remote->has_new_credentials = head->value;
    if (error)
        memcpy(error, remote->answers[CHANNEL_THREADS].items, sizeof *error);
    return false;
}

static bool lost(const struct remote *remote, struct error *error) {
    if (clock_now() >= remote->target.deadline)
        return fail_as(error, ERROR_TIMEOUT, "timed out while listing the threads");
    return fail(error, "the capturer ended unexpectedly");
}

static bool survey(struct target *target, struct survey *survey, struct error *error) {
    struct remote *remote = remote_of(target);
    const struct buffer *answer = &remote->answers[CHANNEL_THREADS];
    struct message_head head;
    if (!remote->is_survey_asked)
        ask(remote, CHANNEL_THREADS, ASK_SURVEY, 0, NULL, 0);
    remote->is_survey_asked = false;
    if (!receive(remote, CHANNEL_THREADS, &head, NULL))
        return lost(remote, error);
    if (head.kind == ANSWER_ERROR)
        return take_error(remote, &head, error);
    memcpy(survey->name, answer->items, sizeof survey->name);
    struct bytes tids = bytes_from(buffer_bytes(answer), sizeof survey->name);
    vec_append(&survey->tids, tids.data, tids.size / sizeof(pid_t));
    if (!receive(remote, CHANNEL_THREADS, &head, NULL))
        return errno == ETIMEDOUT || lost(remote, error);
    if (head.kind == ANSWER_ERROR)
        return take_error(remote, &head, error);
    struct cursor cursor = cursor_at(buffer_bytes(answer), 0);
    uint16_t machine = (uint16_t)cursor_u32(&cursor);
    target->arch = arch_of_elf(machine, cursor_u32(&cursor));
    struct bytes all = cursor_bytes(&cursor, head.value * sizeof(struct mapping));
    struct bytes paths = cursor_rest(&cursor);
    vec_append(&survey->mappings.all, all.data, all.size / sizeof(struct mapping));
    vec_append(&survey->mappings.paths, paths.data, paths.size);
    survey->has_mappings = true;
    return true;
}

static bool restamp(struct target *target, struct thread_stamp *stamps, size_t count) {
    struct remote *remote = remote_of(target);
    struct message_head head;
    ask(remote, CHANNEL_THREADS, ASK_RESTAMP, 0, stamps, count * sizeof *stamps);
    if (receive(remote, CHANNEL_THREADS, &head, NULL)) {
        memcpy(stamps, remote->answers[CHANNEL_THREADS].items, count * sizeof *stamps);
        return head.value;
    }
    for (size_t i = 0; i < count; i++)
        stamps[i].stamp = 0;
    return true;
}

struct looking {
    const struct look_plan *plan;
    struct map delivered;
    bool has_called_frozen;
    int64_t pause;
};

static void hand_over(struct looking *looking, struct bytes body, size_t count) {
    const struct look_plan *plan = looking->plan;
    struct thread_copy *copies = NEW_ARRAY(struct thread_copy, count);
    struct cursor cursor = cursor_at(body, 0);
    for (size_t i = 0; i < count; i++)
        copies[i] = copy_unpack(&cursor);
    if (plan->preview)
        plan->preview(plan->context, copies, count);
    for (size_t i = 0; i < count; i++) {
        map_put(&looking->delivered, (uint64_t)copies[i].thread.tid, true);
        plan->handle(plan->context, &copies[i]);
    }
    free(copies);
}

static void call_while_frozen(struct looking *looking) {
    if (looking->plan->while_frozen && !looking->has_called_frozen)
        looking->plan->while_frozen(looking->plan->context);
    looking->has_called_frozen = true;
}

// Asks about the looks that have not been delivered yet.
static bool run_look(struct remote *remote, int channel, enum message_kind kind,
                     const struct look *looks, size_t count, struct looking *looking) {
    const struct look_plan *plan = looking->plan;
    struct look_head look_head = {remote->target.deadline, plan->stop, plan->engine,
                                  plan->while_frozen != NULL};
    struct buffer body = {0};
    buffer_add(&body, &look_head, sizeof look_head);
    for (size_t i = 0; i < count; i++)
        if (!map_get(&looking->delivered, (uint64_t)looks[i].tid))
            buffer_add(&body, &looks[i], sizeof *looks);
    ask(remote, channel, kind, 0, body.items, body.count);
    vec_free(&body);
    for (struct message_head head; receive(remote, channel, &head, NULL);) {
        if (head.kind == ANSWER_COPIES) {
            hand_over(looking, buffer_bytes(&remote->answers[channel]), head.value);
        } else if (head.kind == ANSWER_FROZEN) {
            call_while_frozen(looking);
            ask(remote, channel, ASK_THAW, 0, NULL, 0);
        } else {
            if (head.kind == ANSWER_ERROR)
                take_error(remote, &head, &remote->error);
            looking->pause = (int64_t)head.value;
            return true;
        }
    }
    return false;
}

static void keep_copy(void *context, const struct thread_copy *copy) {
    buffer_add(context, copy, sizeof *copy);
}

// The handler may use this channel for files, so it gets the states only when all have arrived.
static void look_at_states(struct remote *remote, const struct look *looks, size_t count,
                           struct looking *looking) {
    const struct look_plan *plan = looking->plan;
    struct buffer copies = {0};
    looking->plan = &(struct look_plan){.handle = keep_copy, .context = &copies};
    if (!run_look(remote, CHANNEL_FILES, ASK_STATES, looks, count, looking))
        for (size_t i = 0; i < count; i++)
            if (!map_get(&looking->delivered, (uint64_t)looks[i].tid))
                keep_copy(&copies,
                          &(struct thread_copy){.thread = {looks[i].tid, .syscall = NO_SYSCALL},
                                                .failure = END_TIMEOUT});
    looking->plan = plan;
    hand_over(looking, buffer_bytes(&copies), copies.count / sizeof(struct thread_copy));
    vec_free(&copies);
}

static int64_t look(struct target *target, const struct look *looks, size_t count,
                    const struct look_plan *plan) {
    struct remote *remote = remote_of(target);
    struct looking looking = {plan};
    if (!run_look(remote, CHANNEL_THREADS, ASK_LOOK, looks, count, &looking))
        look_at_states(remote, looks, count, &looking);
    call_while_frozen(&looking);
    drop_early_files(remote);
    map_free(&looking.delivered);
    return looking.pause;
}

static bool is_same_program(struct target *target) {
    struct remote *remote = remote_of(target);
    struct message_head head;
    ask(remote, CHANNEL_THREADS, ASK_SAME_PROGRAM, 0, NULL, 0);
    return !receive(remote, CHANNEL_THREADS, &head, NULL) || head.value;
}

// The reads come to at most READ_SIZE_MAX.
static void read_batch(struct remote *remote, struct memory_read *reads, size_t count) {
    struct read_span *spans = NEW_ARRAY(struct read_span, count);
    for (size_t i = 0; i < count; i++)
        spans[i] = (struct read_span){reads[i].address, reads[i].size};
    struct message_head head;
    ask(remote, CHANNEL_FILES, ASK_READ, 0, spans, count * sizeof *spans);
    bool ok = receive(remote, CHANNEL_FILES, &head, NULL);
    const char *answer = remote->answers[CHANNEL_FILES].items;
    for (size_t i = 0, offset = count * sizeof *spans; i < count; offset += spans[i++].size) {
        reads[i].size = ok ? ((const struct read_span *)answer)[i].size : 0;
        if (reads[i].size)
            memcpy(reads[i].out, answer + offset, reads[i].size);
    }
    free(spans);
}

static void read_in_pieces(struct remote *remote, struct memory_read *whole) {
    size_t done = 0;
    for (bool is_going = true; is_going && done < whole->size;) {
        struct memory_read piece = {whole->address + done, (char *)whole->out + done,
                                    MIN(whole->size - done, READ_SIZE_MAX)};
        read_batch(remote, &piece, 1);
        is_going = piece.size == READ_SIZE_MAX;
        done += piece.size;
    }
    whole->size = done;
}

static void read_memory(struct target *target, struct memory_read *reads, size_t count) {
    for (size_t batch; count; reads += batch, count -= batch) {
        size_t room = READ_SIZE_MAX;
        for (batch = 0; batch < count && reads[batch].size <= room; batch++)
            room -= reads[batch].size;
        if (batch)
            read_batch(remote_of(target), reads, batch);
        else
            read_in_pieces(remote_of(target), &reads[batch++]);
    }
}

static void read_directly(struct target *target, struct memory_read *reads, size_t count) {
    for (struct memory_read *read = reads; read < reads + count; read++) {
        ssize_t size =
            pread(remote_of(target)->memory, read->out, read->size, (off_t)read->address);
        read->size = (size_t)MAX(size, 0);
    }
}

static void expect_many_reads(struct target *target) {
    struct remote *remote = remote_of(target);
    struct message_head head;
    struct passed_fds files = {0};
    close_fd(&remote->memory);
    ask(remote, CHANNEL_THREADS, ASK_MEMORY, 0, NULL, 0);
    if (receive(remote, CHANNEL_THREADS, &head, &files))
        target->monotonic_time = clock_now() + (int64_t)head.value;
    remote->memory = files.count ? files.fds[0] : -1;
    target->reads_in_parallel = files.count;
    target->read = files.count ? read_directly : read_memory;
}

static void inquire(struct target *target, const struct inquiry *inquiries, size_t count,
                    struct finding *findings, struct arena *arena) {
    struct remote *remote = remote_of(target);
    struct message_head head;
    ask(remote, CHANNEL_FILES, ASK_INQUIRE, 0, inquiries, count * sizeof *inquiries);
    if (receive(remote, CHANNEL_FILES, &head, NULL))
        unpack_findings(buffer_bytes(&remote->answers[CHANNEL_FILES]), findings, count, arena);
}

static int open_mapping(struct target *target, const struct mapping *mapping) {
    struct remote *remote = remote_of(target);
    for (size_t i = 0; i < remote->early.count; i++) {
        struct early_file *early = &remote->early.items[i];
        if (early->address != mapping->start)
            continue;
        receive_early_files(remote, i + 1);
        int fd = early->fd;
        *early = (struct early_file){0, -1};
        return fd;
    }
    ask(remote, CHANNEL_FILES, ASK_OPEN_MAPPING, mapping->start, NULL, 0);
    return receive_file(remote);
}

static void expect_mappings(struct target *target, const uint64_t *addresses, size_t count) {
    struct remote *remote = remote_of(target);
    struct message_head asks[EXPECTED_MAPPINGS_MAX];
    drop_early_files(remote);
    for (size_t i = 0; i < count; i++) {
        asks[i] = (struct message_head){ASK_OPEN_MAPPING, addresses[i]};
        remote->early.items[remote->early.count++].address = addresses[i];
    }
    if (count && !remote->is_lost[CHANNEL_FILES])
        remote->is_lost[CHANNEL_FILES] =
            !socket_send(remote->channels[CHANNEL_FILES],
                         &(struct iovec){asks, count * sizeof *asks}, 1, NULL, 0);
}

static void open_path(struct target *target, enum path_scope scope, const char *path,
                      struct passed_fds *files) {
    struct message_head head;
    ask(remote_of(target), CHANNEL_FILES, ASK_OPEN_PATH, scope, path, strlen(path));
    receive(remote_of(target), CHANNEL_FILES, &head, files);
}

bool remote_sample(struct remote *remote, const struct sample_plan *plan, const struct look *looks,
                   size_t look_count, struct buffer *batch) {
    struct message_head head;
    batch->count = 0;
    buffer_add(batch, plan, sizeof *plan);
    buffer_add(batch, looks, look_count * sizeof *looks);
    ask(remote, CHANNEL_THREADS, ASK_SAMPLES, 0, batch->items, batch->count);
    if (!receive(remote, CHANNEL_THREADS, &head, NULL))
        return false;
    struct buffer spare = *batch;
    *batch = remote->answers[CHANNEL_THREADS];
    remote->answers[CHANNEL_THREADS] = spare;
    return true;
}

void remote_init(struct remote *remote, pid_t pid, const int channels[CHANNEL_COUNT],
                 int64_t deadline) {
    *remote = (struct remote){.target = {.arch = host_arch,
                                         .pid = pid,
                                         .deadline = deadline,
                                         .survey = survey,
                                         .restamp = restamp,
                                         .look = look,
                                         .is_same_program = is_same_program,
                                         .read = read_memory,
                                         .expect_many_reads = expect_many_reads,
                                         .inquire = inquire,
                                         .open_mapping = open_mapping,
                                         .expect_mappings = expect_mappings,
                                         .open_path = open_path},
                              .memory = -1};
    memcpy(remote->channels, channels, sizeof remote->channels);
}

void remote_free(struct remote *remote) {
    close_fd(&remote->memory);
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        vec_free(&remote->answers[i]);
}
