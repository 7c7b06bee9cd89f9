#include "target/live/capturer.h"

#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "target/live/inquiries/findings.h"
#include "target/live/kernel/files.h"
#include "target/live/recording/sampler.h"
#include "target/live/threads/ladder.h"
#include "target/live/threads/libunwind.h"
#include "target/live/threads/restamp.h"

struct service {
    const struct capturer_setup *setup;
    struct live_process *process;
    int channel;
    pthread_mutex_t send_lock;
    struct message_head head;
    struct buffer body, reply;
    struct sampler *sampler; // in a recording
};

static bool send_error(struct service *service, const struct error *error) {
    return channel_send(service->channel, ANSWER_ERROR,
                        !process_keeps_credentials(service->process), error, sizeof *error);
}

static bool send_done(struct service *service, uint64_t value) {
    return channel_send(service->channel, ANSWER_DONE, value, NULL, 0);
}

static bool serve_survey(struct service *service) {
    struct live_process *process = service->process;
    struct error error = {0};
    service->reply.count = 0;
    if (!process_list_threads(process, buffer_extend(&service->reply, THREAD_NAME_SIZE), &error))
        return send_error(service, &error);
    vec_each (files, &process->threads)
        buffer_add(&service->reply, &files->tid, sizeof files->tid);
    channel_send(service->channel, ANSWER_THREADS, 0, service->reply.items, service->reply.count);
    if (!process_read_mappings(process, &error))
        return send_error(service, &error);
    const struct mappings *mappings = &process->mappings;
    struct arch_head arch = {process->arch->elf_machine, process->arch->word_size};
    struct iovec parts[] = {{0},
                            {&arch, sizeof arch},
                            {mappings->all.items, mappings->all.count * sizeof(struct mapping)},
                            {mappings->paths.items, mappings->paths.count}};
    return channel_send_parts(service->channel, ANSWER_MAPPINGS, mappings->all.count, parts,
                              COUNT_OF(parts), NULL);
}

static bool serve_restamp(struct service *service) {
    struct buffer *body = &service->body;
    bool any_changed = restamp_threads(service->process, (struct thread_stamp *)body->items,
                                       body->count / sizeof(struct thread_stamp));
    return channel_send(service->channel, ANSWER_DONE, any_changed, body->items, body->count);
}

static void deliver(void *context, const struct thread_copy *const *copies, size_t count) {
    struct service *service = context;
    struct iovec parts[1 + DELIVERY_MAX * (1 + COPY_RANGES_MAX)], *part = parts + 1;
    for (size_t i = 0; i < count; i++) {
        *part++ = (struct iovec){(void *)copies[i], sizeof **copies};
        for (size_t range = 0; range < copies[i]->range_count; range++) {
            struct bytes bytes = copies[i]->ranges[range].bytes;
            *part++ = (struct iovec){(void *)bytes.data, bytes.size};
        }
    }
    pthread_mutex_lock(&service->send_lock);
    channel_send_parts(service->channel, ANSWER_COPIES, count, parts, (size_t)(part - parts), NULL);
    pthread_mutex_unlock(&service->send_lock);
}

static void await_thaw(void *context) {
    struct service *service = context;
    struct message_head thaw;
    if (channel_send(service->channel, ANSWER_FROZEN, 0, NULL, 0))
        socket_receive(service->channel, &thaw, sizeof thaw, NULL, NO_DEADLINE);
}

static bool are_within_limits(const struct look *looks, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (looks[i].stack_size > STACK_SIZE_MAX)
            return false;
    return true;
}

static bool serve_samples(struct service *service) {
    const struct sample_plan *plan = (const void *)service->body.items;
    if (service->body.count < sizeof *plan || plan->period < SECOND / RATE_MAX ||
        plan->period > SECOND || plan->duration < 0 || plan->duration > DURATION_MAX ||
        plan->thread_count > RECORDED_THREADS_MAX)
        return false;
    const struct look *looks = (const struct look *)(plan + 1);
    size_t count = (service->body.count - sizeof *plan) / sizeof *looks;
    if (!are_within_limits(looks, count))
        return false;
    service->sampler = service->sampler ?: sampler_new(service->process, plan);
    sampler_change_looks(service->sampler, looks, count);
    sampler_collect(service->sampler, plan, &service->reply);
    return channel_send(service->channel, ANSWER_DONE, 0, service->reply.items,
                        service->reply.count);
}

static bool serve_look(struct service *service) {
    const struct look_head *head = (const void *)service->body.items;
    if (service->body.count < sizeof *head || head->stop > STOP_FREEZE ||
        head->engine > ENGINE_LIBUNWIND)
        return false;
    struct ladder_job job = {.process = service->process,
                             .looks = (const struct look *)(head + 1),
                             .count = (service->body.count - sizeof *head) / sizeof(struct look),
                             .policy = head->stop,
                             .engine = head->engine,
                             .deadline = head->deadline,
                             .deliver = deliver,
                             .while_frozen = head->wants_thaw ? await_thaw : NULL,
                             .context = service};
    if (!are_within_limits(job.looks, job.count))
        return false;
    if (service->head.kind == ASK_STATES) {
        ladder_run_without_memory(&job);
        return send_done(service, 0);
    }
    struct error error = {0};
    if (job.engine == ENGINE_LIBUNWIND && !libunwind_load(service->process->arch, &error))
        return send_error(service, &error);
    int64_t pause = ladder_run(&job);
    // A tracer that was killed in the middle of a delivery took the lock, and the channel, with it.
    if (pthread_mutex_trylock(&service->send_lock))
        return false;
    pthread_mutex_unlock(&service->send_lock);
    return send_done(service, (uint64_t)pause);
}

static bool serve_read(struct service *service) {
    struct read_span *spans = (struct read_span *)service->body.items;
    size_t count = service->body.count / sizeof *spans, total = 0;
    service->reply.count = 0;
    vec_reserve(&service->reply, READ_SIZE_MAX);
    struct memory_read *reads = NEW_ARRAY(struct memory_read, count);
    for (size_t i = 0; i < count; total += reads[i++].size)
        reads[i] = (struct memory_read){spans[i].address, service->reply.items + total,
                                        MIN(spans[i].size, READ_SIZE_MAX - total)};
    process_read_memory(service->process, reads, count);
    if (!process_is_same_program(service->process)) { // which the worker may have no right to see
        memset(service->reply.items, 0, total);
        memset(reads, 0, count * sizeof *reads);
    }
    for (size_t i = 0; i < count; i++)
        spans[i].size = reads[i].size;
    free(reads);
    struct iovec parts[] = {{0}, {spans, count * sizeof *spans}, {service->reply.items, total}};
    return channel_send_parts(service->channel, ANSWER_DONE, 0, parts, COUNT_OF(parts), NULL);
}

static bool serve_open(struct service *service) {
    struct passed_fds files = {0};
    if (service->head.kind == ASK_OPEN_PATH) {
        enum path_scope scope = (enum path_scope)MIN(service->head.value, PATH_OF_PERF_MAP);
        open_named_files(service->process, &service->setup->debug_dirs, scope,
                         buffer_string(&service->body), &files);
    } else {
        files.fds[0] = open_mapped_file(service->process, service->head.value);
        files.count = files.fds[0] >= 0;
    }
    bool ok = channel_send_files(service->channel, 0, &files);
    passed_fds_close(&files);
    return ok;
}

// The descriptor is read-only, and bound to the program that the last survey saw.
static bool serve_memory(struct service *service) {
    const struct live_process *process = service->process;
    struct passed_fds files = {{process->mem}, process->mem >= 0};
    return channel_send_files(service->channel, (uint64_t)process_clock_lead(process), &files);
}

static bool serve_inquire(struct service *service) {
    service->reply.count = 0;
    answer_inquiries(service->process, (const struct inquiry *)service->body.items,
                     service->body.count / sizeof(struct inquiry), &service->reply);
    return channel_send(service->channel, ANSWER_DONE, 0, service->reply.items,
                        service->reply.count);
}

static bool serve_threads(struct service *service) {
    switch (service->head.kind) {
    case ASK_SURVEY:
        return serve_survey(service);
    case ASK_RESTAMP:
        return serve_restamp(service);
    case ASK_LOOK:
        return serve_look(service);
    case ASK_MEMORY:
        return serve_memory(service);
    case ASK_SAMPLES:
        return serve_samples(service);
    case ASK_SAME_PROGRAM:
        return send_done(service, process_is_same_program(service->process));
    default:
        return service->head.kind == ASK_THAW; // too late: the tracer ran out of time
    }
}

static bool serve_files(struct service *service) {
    switch (service->head.kind) {
    case ASK_STATES:
        return serve_look(service);
    case ASK_READ:
        return serve_read(service);
    case ASK_INQUIRE:
        return serve_inquire(service);
    case ASK_OPEN_MAPPING:
    case ASK_OPEN_PATH:
        return serve_open(service);
    default:
        return false;
    }
}

static void serve(struct service *service, bool (*answer)(struct service *)) {
    while (channel_receive(service->channel, &service->head, &service->body, ASK_SIZE_MAX, NULL,
                           NO_DEADLINE) &&
           answer(service))
        if (service->sampler)
            sampler_run_until_asked(service->sampler, service->channel);
}

static void *run_files_service(void *service) {
    serve(service, serve_files);
    _exit(0); // the other thread may be stuck in the target
}

void capturer_run(const struct capturer_setup *setup, const int channels[CHANNEL_COUNT]) {
    static struct live_process process;
    static struct service services[CHANNEL_COUNT];
    setgroups(0, NULL); // or root's groups would apply to files opened as the target's owner
    prctl(PR_SET_TIMERSLACK, MICROSECOND);
    process_init(&process, &setup->identity, setup->is_lasting);
    process.task_program = setup->task_program;
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        services[i] = (struct service){setup, &process, channels[i], PTHREAD_MUTEX_INITIALIZER};
    pthread_t files_thread;
    if (pthread_create(&files_thread, NULL, run_files_service, &services[CHANNEL_FILES]) == 0)
        serve(&services[CHANNEL_THREADS], serve_threads);
}
