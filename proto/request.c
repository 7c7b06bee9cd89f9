#include "proto/request.h"

#include "proto/debugger.h"

static ProtobufCBinaryData *encode_texts(struct arena *arena, struct text_list texts,
                                         size_t *count) {
    ProtobufCBinaryData *encoded = ARENA_NEW(arena, ProtobufCBinaryData, texts.count);
    for (size_t i = 0; i < texts.count; i++)
        encoded[i] = wire_bytes(texts.items[i]);
    *count = texts.count;
    return encoded;
}

static Stackpeek__V1__RecordRequest encode_recording(const struct recording *recording,
                                                     Stackpeek__V1__SnapshotRequest *targets) {
    Stackpeek__V1__RecordRequest record = STACKPEEK__V1__RECORD_REQUEST__INIT;
    record.targets = targets;
    record.rate_hz = recording->rate;
    record.duration_ms = (uint64_t)howmany(recording->duration, MILLISECOND);
    record.interval_ms = (uint32_t)(recording->interval / MILLISECOND);
    record.on_cpu = recording->on_cpu;
    record.children = recording->follows_children;
    return record;
}

void request_encode(const struct request *request, struct buffer *out) {
    struct arena arena = {0};
    Stackpeek__V1__SnapshotRequest body = STACKPEEK__V1__SNAPSHOT_REQUEST__INIT;
    body.pids = (pid_t *)request->pids;
    body.n_pids = request->pid_count;
    body.names = encode_texts(&arena, request->names, &body.n_names);
    body.threads = encode_texts(&arena, request->threads, &body.n_threads);
    body.debug_dirs = encode_texts(&arena, request->debug_dirs, &body.n_debug_dirs);
    body.stop = (int)request->stop;
    body.engine = (int)request->engine;
    body.no_source = request->no_source;
    body.with_inventory = request->with_inventory;
    body.with_usage = request->with_usage;
    Stackpeek__V1__Request message = STACKPEEK__V1__REQUEST__INIT;
    message.id = request->id;
    message.timeout_ms = (uint32_t)howmany(request->timeout, MILLISECOND);
    message.body_case = STACKPEEK__V1__REQUEST__BODY_SNAPSHOT;
    message.snapshot = &body;
    Stackpeek__V1__RecordRequest record = encode_recording(&request->recording, &body);
    if (request->recording.rate) {
        message.body_case = STACKPEEK__V1__REQUEST__BODY_RECORD;
        message.record = &record;
    }
    frame_pack(&message.base, out);
    arena_free(&arena);
}

void request_encode_finish(uint64_t id, uint64_t recording_id, struct buffer *out) {
    Stackpeek__V1__CancelRequest body = STACKPEEK__V1__CANCEL_REQUEST__INIT;
    body.id = recording_id;
    body.finish = true;
    Stackpeek__V1__Request message = STACKPEEK__V1__REQUEST__INIT;
    message.id = id;
    message.body_case = STACKPEEK__V1__REQUEST__BODY_CANCEL;
    message.cancel = &body;
    frame_pack(&message.base, out);
}

static struct recording decode_recording(const Stackpeek__V1__RecordRequest *record) {
    return (struct recording){
        .rate = record->rate_hz ?: DEFAULT_RATE,
        .duration = (int64_t)MIN(record->duration_ms, INT64_MAX / MILLISECOND) * MILLISECOND,
        .interval = record->interval_ms ? record->interval_ms * MILLISECOND : DEFAULT_INTERVAL,
        .on_cpu = record->on_cpu,
        .follows_children = record->children};
}

static struct text_list decode_texts(struct arena *arena, const ProtobufCBinaryData *texts,
                                     size_t count) {
    struct text_list list = {ARENA_NEW(arena, char *, count), count};
    for (size_t i = 0; i < count; i++)
        list.items[i] = arena_copy(arena, texts[i].data, texts[i].len);
    return list;
}

static int64_t timeout_of(const Stackpeek__V1__Request *message) {
    return message->timeout_ms ? message->timeout_ms * MILLISECOND : DEFAULT_TIMEOUT;
}

bool request_decode(struct bytes body, struct arena *arena, struct decoded_request *request,
                    struct error *error) {
    *request = (struct decoded_request){0};
    const Stackpeek__V1__Request *message =
        frame_unpack(&stackpeek__v1__request__descriptor, body, arena);
    if (!message)
        return fail_as(error, ERROR_BAD_REQUEST,
                       "malformed request: it is not a stackpeek.v1.Request");
    request->snapshot.id = message->id;
    request->is_cancel = message->body_case == STACKPEEK__V1__REQUEST__BODY_CANCEL;
    if (request->is_cancel) {
        request->cancelled_id = message->cancel->id;
        request->wants_finish = message->cancel->finish;
        return true;
    }
    if (message->body_case == STACKPEEK__V1__REQUEST__BODY_DEBUGGER) {
        request->debugger = message->debugger;
        request->snapshot.timeout = timeout_of(message);
        request->snapshot.debug_dirs =
            decode_texts(arena, message->debugger->debug_dirs, message->debugger->n_debug_dirs);
        return debugger_request_decode(message->debugger, &request->snapshot, error);
    }
    bool is_recording = message->body_case == STACKPEEK__V1__REQUEST__BODY_RECORD;
    if (message->body_case != STACKPEEK__V1__REQUEST__BODY_SNAPSHOT && !is_recording)
        return fail_as(error, ERROR_BAD_REQUEST, "the request has no body that this version knows");
    const Stackpeek__V1__SnapshotRequest *snapshot =
        is_recording ? message->record->targets : message->snapshot;
    if (!snapshot)
        return fail_as(error, ERROR_BAD_REQUEST, "the recording has no targets");
    request->snapshot = (struct request){
        .id = message->id,
        .timeout = timeout_of(message),
        .pids = snapshot->pids,
        .pid_count = snapshot->n_pids,
        .names = decode_texts(arena, snapshot->names, snapshot->n_names),
        .threads = decode_texts(arena, snapshot->threads, snapshot->n_threads),
        .debug_dirs = decode_texts(arena, snapshot->debug_dirs, snapshot->n_debug_dirs),
        .stop = (enum stop_policy)snapshot->stop,
        .engine = (enum engine)snapshot->engine,
        .with_inventory = snapshot->with_inventory,
        .with_usage = snapshot->with_usage,
        .no_source = snapshot->no_source};
    if (is_recording)
        request->snapshot.recording = decode_recording(message->record);
    return request_check(&request->snapshot, error);
}
