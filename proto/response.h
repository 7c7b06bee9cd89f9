// Responses, between the model and the wire.
#pragma once

#include "model/snapshot.h"
#include "proto/framing.h"

// Each appends framed responses.
void response_encode_process(uint64_t id, const struct process *process, struct buffer *out);
void response_encode_error(uint64_t id, pid_t pid, const struct error *error, bool done,
                           struct buffer *out);
void response_encode_done(uint64_t id, struct buffer *out);
// One of the two above, as the last of its request. `error` may be NULL.
void response_encode_last(uint64_t id, const struct error *error, struct buffer *out);
// `kind` is the Response's body case, and `message` that body.
void response_encode_body(uint64_t id, unsigned kind, void *message, struct buffer *out);

struct Stackpeek__V1__Response;

// Gathers the responses to one request. Zero it, then set `snapshot`.
struct response_decoder {
    struct snapshot *snapshot;
    // Optional. Gets each response with another body than a process or an error, which lasts until
    // it returns.
    void (*take_other)(void *context, const struct Stackpeek__V1__Response *response);
    void *context;
    bool is_done;
    uint64_t side_id;          // if not 0, responses with this id are to another request
    VEC(const char *) strings; // of the last process
};

// `body` has no length prefix. False if it is malformed; the sender is not trusted.
bool response_decode(struct response_decoder *decoder, struct bytes body);
// The same for any number of them, each with its length.
bool response_decode_all(struct response_decoder *decoder, struct bytes responses);
void response_decoder_free(struct response_decoder *decoder);
