// The Debug Adapter Protocol's messages, on standard input and output. jansson reads them, and they
// are written by hand, which is many times faster.
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"

// A zeroed one is ready.
struct conversation {
    struct buffer input, output;
    size_t taken; // of the input
    uint64_t last_seq;
};

enum arrival {
    ARRIVED,
    ARRIVED_MALFORMED, // the next one can still be found
    ENDED,
    ENDED_MALFORMED,
};

// Writes all that is to be sent before it waits. The caller releases the message.
enum arrival message_receive(struct conversation *conversation, json_t **message,
                             struct error *error);
// `body` is the members of an object, without braces. `error` is NULL for a success.
void send_response(struct conversation *conversation, json_int_t request_seq, const char *command,
                   const struct error *error, struct bytes body);
void send_event(struct conversation *conversation, const char *event, struct bytes body);
bool conversation_flush(struct conversation *conversation);

// Each appends a member, after a comma unless it is the first of its object.
void put_key(struct buffer *out, const char *key);
void put_text(struct buffer *out, const char *key, const char *text);
void put_number(struct buffer *out, const char *key, uint64_t number);
void put_address(struct buffer *out, const char *key, uint64_t address);
void put_true(struct buffer *out, const char *key);
// Opens an array as a member, or an object as the next item of one.
void open_list(struct buffer *out, const char *key);
void open_item(struct buffer *out);

// Members of a request's arguments: 0 or NULL where absent or of another type. A negative number
// counts as 0.
uint64_t get_number(const json_t *arguments, const char *key);
const char *get_text(const json_t *arguments, const char *key);
