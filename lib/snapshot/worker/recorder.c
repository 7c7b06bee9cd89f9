#include "snapshot/worker/recorder.h"

#include <poll.h>

#include "snapshot/stacks/assemble.h"
#include "snapshot/worker/tally.h"

// Samples are fetched sooner at first, since a program may end before its files have been opened.
#define FIRST_SLICE (10 * MILLISECOND)
#define SLICE (100 * MILLISECOND)
// A library can take another's place unnoticed, so surveys go on. They cost a microsecond or two
// for each mapping and thread, and are spaced to match.
#define PAUSE_PER_ENTRY (2 * MILLISECOND)
#define BETWEEN_SURVEYS_MAX (2 * SECOND)

struct recorder {
    const struct recorder_setup *setup;
    struct tally tally;
    struct sample_plan plan;
    struct sampling sampling; // of the part under way
    int64_t part_time;        // its start, since the Unix epoch
    int64_t report_at, survey_at;
    size_t modules_reported;
    bool has_told_of_stops, has_stopped_threads, is_unheard, has_failed_survey;
    struct buffer batch;
};

static void allow(struct recorder *recorder, int64_t span) {
    const struct recorder_setup *setup = recorder->setup;
    setup->remote->target.deadline = clock_now() + span + setup->request->timeout;
}

static void report(struct recorder *recorder, bool is_last) {
    const struct recorder_setup *setup = recorder->setup;
    allow(recorder, 0);
    struct process *part =
        tally_take(&recorder->tally, setup->is_bare ? NO_NAMES : setup->remote->target.deadline);
    part->time = recorder->part_time;
    part->sampling = recorder->sampling;
    if (recorder->has_stopped_threads && !recorder->has_told_of_stops &&
        setup->request->stop == STOP_AUTO) {
        vec_push(&part->notes, "threads were paused with ptrace for their samples; CAP_PERFMON or "
                               "--stop never avoids that");
        recorder->has_told_of_stops = true;
    }
    recorder->is_unheard |= !setup->report(setup->context, part, is_last);
    recorder->part_time += recorder->sampling.duration;
    recorder->sampling.duration = 0;
    recorder->sampling.ticks = 0;
    recorder->modules_reported = setup->view->space.loaded.count;
    recorder->report_at = clock_now() + setup->request->recording.interval;
}

// What has been counted is named by the mappings that it was walked with.
static bool survey(struct recorder *recorder, struct error *error) {
    struct process_view *view = recorder->setup->view;
    struct survey survey = {0};
    bool ok = view->target->survey(view->target, &survey, error);
    int64_t entries = (int64_t)(survey.mappings.all.count + survey.tids.count);
    recorder->survey_at = clock_now() + MIN(entries * PAUSE_PER_ENTRY, BETWEEN_SURVEYS_MAX);
    if (ok && !survey.has_mappings)
        ok = fail_as(error, ERROR_TIMEOUT, "timed out while reading its mappings");
    if (ok && recorder->tally.counts.count &&
        !address_space_has_same_code(&view->space, &survey.mappings))
        report(recorder, false);
    if (ok)
        view_adopt_survey(view, &survey);
    unwinder_forget_generated_code(&view->unwinder);
    survey_free(&survey);
    recorder->has_failed_survey |= !ok;
    return ok;
}

static enum sampler_state take_batch(struct recorder *recorder) {
    struct cursor cursor = cursor_at(buffer_bytes(&recorder->batch), 0);
    struct sample_batch batch;
    memcpy(&batch, cursor_bytes(&cursor, sizeof batch).data, sizeof batch);
    bool may_survey = true, has_copies = false;
    while (cursor_left(&cursor)) {
        struct sample sample;
        struct thread_copy copy;
        memcpy(&sample, cursor_bytes(&cursor, sizeof sample).data, sizeof sample);
        if (sample_has_copy(sample))
            copy = copy_unpack(&cursor);
        has_copies |= sample_has_copy(sample);
        while (!tally_add(&recorder->tally, sample, sample_has_copy(sample) ? &copy : NULL,
                          may_survey)) {
            survey(recorder, NULL);
            may_survey = false;
        }
    }
    recorder->sampling.duration += batch.duration;
    recorder->sampling.ticks += batch.ticks;
    recorder->has_stopped_threads |= batch.has_stopped_threads;
    if (has_copies && !batch.state && clock_now() > recorder->survey_at)
        survey(recorder, NULL);
    return batch.state;
}

static struct sample_plan plan_of(const struct request *request) {
    const struct recording *recording = &request->recording;
    struct sample_plan plan = {.period = SECOND / recording->rate,
                               .duration = recording->duration,
                               .stop = request->stop,
                               .on_cpu = recording->on_cpu,
                               .thread_count = (uint8_t)request->threads.count};
    for (size_t i = 0; i < request->threads.count; i++)
        memcpy(plan.threads[i], request->threads.items[i],
               strnlen(request->threads.items[i], THREAD_NAME_SIZE));
    return plan;
}

static bool fetch_batch(struct recorder *recorder, int64_t slice) {
    const struct recorder_setup *setup = recorder->setup;
    struct tally *tally = &recorder->tally;
    recorder->plan.until = clock_now() + slice;
    recorder->plan.is_last =
        recorder->is_unheard || recorder->has_failed_survey ||
        ppoll(&(struct pollfd){setup->front, POLLIN}, 1, &(struct timespec){0}, NULL) > 0;
    allow(recorder, slice);
    bool ok = remote_sample(setup->remote, &recorder->plan, tally->changed_looks.items,
                            tally->changed_looks.count, &recorder->batch);
    tally->changed_looks.count = 0;
    return ok;
}

static enum recording_end record(struct recorder *recorder, struct error *error) {
    const struct recorder_setup *setup = recorder->setup;
    for (int64_t slice = FIRST_SLICE;; slice = MIN(2 * slice, SLICE)) {
        if (!fetch_batch(recorder, slice)) {
            report(recorder, true);
            error_set(error, ERROR_TIMEOUT, "the recording ended early: reading the process hung");
            return RECORDING_FAILED;
        }
        enum sampler_state state = take_batch(recorder);
        // A new module's debug files are opened now, while the process is there to show them.
        if (state || clock_now() >= recorder->report_at ||
            setup->view->space.loaded.count > recorder->modules_reported)
            report(recorder, state);
        if (state)
            return state == SAMPLER_PROGRAM_CHANGED || recorder->has_failed_survey
                       ? RECORDING_MUST_RESTART
                       : RECORDING_OVER;
    }
}

enum recording_end recorder_run(const struct recorder_setup *setup, struct error *error) {
    struct recorder recorder = {setup, {setup->view, setup->request}, plan_of(setup->request)};
    recorder.sampling = sampling_of(setup->request);
    allow(&recorder, 0);
    enum recording_end end = RECORDING_FAILED;
    if (survey(&recorder, error)) {
        recorder.part_time = clock_read(CLOCK_REALTIME);
        end = record(&recorder, error);
    } else if (setup->remote->has_new_credentials) {
        end = RECORDING_MUST_RESTART;
    }
    tally_free(&recorder.tally);
    vec_free(&recorder.batch);
    return end;
}
