// Requests, between the model and the wire.
#pragma once

#include "base/error.h"
#include "model/request.h"
#include "proto/framing.h"

// Each appends a framed request.
void request_encode(const struct request *request, struct buffer *out);
void request_encode_finish(uint64_t id, uint64_t recording_id, struct buffer *out);

struct decoded_request {
    struct request snapshot; // its id is set even for a cancel, or for most refusals
    bool is_cancel, wants_finish;
    uint64_t cancelled_id;
    // Unless NULL, this is what is asked, and `snapshot` has the settings that both kinds share.
    const struct Stackpeek__V1__DebuggerRequest *debugger;
};

// `body` has no length prefix. What the result points to lives in `arena`.
bool request_decode(struct bytes body, struct arena *arena, struct decoded_request *request,
                    struct error *error);
