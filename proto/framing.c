#include "proto/framing.h"

#include <errno.h>

#include "base/io.h"

void frame_pack(const ProtobufCMessage *message, struct buffer *out) {
    size_t size = protobuf_c_message_get_packed_size(message);
    uint32_t head = __builtin_bswap32((uint32_t)size);
    buffer_add(out, &head, sizeof head);
    protobuf_c_message_pack(message, buffer_extend(out, size));
}

bool frame_take(struct cursor *cursor, struct bytes *body) {
    struct cursor ahead = *cursor;
    struct bytes head = cursor_bytes(&ahead, FRAME_HEAD_SIZE);
    *body = cursor_bytes(&ahead, ahead.failed ? 0 : frame_size(head.data));
    if (!ahead.failed)
        *cursor = ahead;
    return !ahead.failed;
}

// Unpacking can take some fifty times the size of its input.
#define UNPACK_BUDGET (128 * MIB)

static void *take(void *context, size_t size) {
    struct arena *arena = context;
    return size > UNPACK_BUDGET || arena->total > UNPACK_BUDGET - size
               ? NULL
               : arena_alloc(arena, 1, size);
}

static void keep(void *context, void *memory) {
    (void)context, (void)memory;
}

void *frame_unpack(const ProtobufCMessageDescriptor *type, struct bytes body, struct arena *arena) {
    return protobuf_c_message_unpack(type, &(ProtobufCAllocator){take, keep, arena}, body.size,
                                     body.data);
}

bool frame_receive(int socket, size_t size_max, struct buffer *body, int64_t deadline) {
    uint8_t head[FRAME_HEAD_SIZE];
    body->count = 0;
    if (!socket_receive(socket, head, sizeof head, NULL, deadline))
        return false;
    size_t size = frame_size(head);
    errno = EMSGSIZE;
    return size <= size_max &&
           socket_receive(socket, buffer_extend(body, size), size, NULL, deadline);
}
