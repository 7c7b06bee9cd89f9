#include "proto/request.h"

#include "proto/stackpeek.pb-c.h"

static ProtobufCBinaryData *encode_texts(struct arena *arena, struct text_list texts,
                                         size_t *count) {
    ProtobufCBinaryData *encoded = ARENA_NEW(arena, ProtobufCBinaryData, texts.count);
    for (size_t i = 0; i < texts.count; i++)
        encoded[i] = (ProtobufCBinaryData){strlen(texts.items[i]), (uint8_t *)texts.items[i]};
    *count = texts.count;
    return encoded;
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
    Stackpeek__V1__Request message = STACKPEEK__V1__REQUEST__INIT;
    message.id = request->id;
    message.timeout_ms = (uint32_t)howmany(request->timeout, MILLISECOND);
    message.body_case = STACKPEEK__V1__REQUEST__BODY_SNAPSHOT;
    message.snapshot = &body;
    frame_pack(&message.base, out);
    arena_free(&arena);
}

static struct text_list decode_texts(struct arena *arena, const ProtobufCBinaryData *texts,
                                     size_t count) {
    struct text_list list = {ARENA_NEW(arena, char *, count), count};
    for (size_t i = 0; i < count; i++)
        list.items[i] = arena_copy(arena, texts[i].data, texts[i].len);
    return list;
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
        return true;
    }
    if (message->body_case != STACKPEEK__V1__REQUEST__BODY_SNAPSHOT)
        return fail_as(error, ERROR_BAD_REQUEST, "the request has no body that this version knows");
    const Stackpeek__V1__SnapshotRequest *snapshot = message->snapshot;
    request->snapshot = (struct request){
        .id = message->id,
        .timeout = message->timeout_ms ? message->timeout_ms * MILLISECOND : DEFAULT_TIMEOUT,
        .pids = snapshot->pids,
        .pid_count = snapshot->n_pids,
        .names = decode_texts(arena, snapshot->names, snapshot->n_names),
        .threads = decode_texts(arena, snapshot->threads, snapshot->n_threads),
        .debug_dirs = decode_texts(arena, snapshot->debug_dirs, snapshot->n_debug_dirs),
        .stop = (enum stop_policy)snapshot->stop,
        .engine = (enum engine)snapshot->engine,
        .no_source = snapshot->no_source};
    return request_check(&request->snapshot, error);
}
