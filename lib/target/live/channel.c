#include "target/live/channel.h"

bool channel_send_parts(int channel, enum message_kind kind, uint64_t value, struct iovec *parts,
                        size_t part_count, const struct passed_fds *fds) {
    struct message_head head = {kind, value, 0};
    for (size_t i = 1; i < part_count; i++)
        head.size += parts[i].iov_len;
    parts[0] = (struct iovec){&head, sizeof head};
    bool ok = socket_send(channel, parts, part_count, fds ? fds->fds : NULL, fds ? fds->count : 0);
    parts[0] = (struct iovec){0};
    return ok;
}

bool channel_receive(int channel, struct message_head *head, struct buffer *body, size_t size_max,
                     struct passed_fds *fds, int64_t deadline) {
    body->count = 0;
    return socket_receive(channel, head, sizeof *head, fds, deadline) && head->size <= size_max &&
           socket_receive(channel, buffer_extend(body, head->size), head->size, NULL, deadline);
}
