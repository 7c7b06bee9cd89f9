// Length-prefixed protobuf messages.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/buffer.h"

enum { FRAME_HEAD_SIZE = 4 };
#define REQUEST_SIZE_MAX MIB
#define RESPONSE_SIZE_MAX (16 * MIB)

static inline size_t frame_size(const void *head) {
    uint32_t size;
    memcpy(&size, head, sizeof size);
    return __builtin_bswap32(size);
}

// Appends the length and the message.
void frame_pack(const ProtobufCMessage *message, struct buffer *out);

// Takes the next message. False, with the cursor left in place, unless the whole of it is there.
bool frame_take(struct cursor *cursor, struct bytes *body);

// The message in `body`, allocated from `arena`; NULL if it is malformed.
void *frame_unpack(const ProtobufCMessageDescriptor *type, struct bytes body, struct arena *arena);

// Replaces `body` with the next message from a socket. On failure errno is as for socket_receive,
// or EMSGSIZE.
bool frame_receive(int socket, size_t size_max, struct buffer *body, int64_t deadline);
