// A stream of framed messages: as requests from a client, as responses from a worker, and as a
// saved snapshot.
#include <sys/socket.h>

#include "base/io.h"
#include "fuzz.h"
#include "proto/request.h"
#include "proto/response.h"
#include "proto/saved.h"
#include "report/format.h"

static void use_request(struct bytes body) {
    struct arena arena = {0};
    struct decoded_request request;
    struct error error;
    struct buffer again = {0};
    if (request_decode(body, &arena, &request, &error) && !request.is_cancel) {
        struct request copy = request_copy(&request.snapshot, &arena);
        request_encode(&copy, &again);
    }
    vec_free(&again);
    arena_free(&arena);
}

static void use_as_requests(const uint8_t *data, size_t size) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
        abort();
    (void)!send(ends[1], data, size, MSG_DONTWAIT);
    close_fd(&ends[1]);
    struct buffer body = {0};
    while (frame_receive(ends[0], REQUEST_SIZE_MAX, &body, NO_DEADLINE))
        use_request(buffer_bytes(&body));
    vec_free(&body);
    close_fd(&ends[0]);
}

static void use_as_saved(const uint8_t *data, size_t size) {
    struct buffer file = {0};
    struct snapshot snapshot = {0};
    saved_encode_head("reason", &file);
    buffer_add(&file, data, size);
    saved_decode(buffer_bytes(&file), &snapshot, NULL);
    struct output output = {.fd = OUTPUT_IN_MEMORY};
    report_snapshot(&snapshot, FORMAT_FOLDED + size % 3, &output);
    vec_free(&output.text);
    snapshot_free(&snapshot);
    vec_free(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    use_as_requests(data, size);
    use_as_saved(data, size);
    struct snapshot snapshot = {0};
    struct response_decoder decoder = {&snapshot};
    response_decode_all(&decoder, (struct bytes){data, size});
    response_decoder_free(&decoder);
    snapshot_free(&snapshot);
    return 0;
}
