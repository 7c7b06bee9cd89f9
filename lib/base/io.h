// Whole reads and writes on descriptors.
#pragma once

#include <sys/uio.h>

#include "base/buffer.h"

enum { PASSED_FDS_MAX = 16 };

// Appends what one read yields, with room for at least `room` bytes. Returns as read does.
ssize_t read_some(int fd, struct buffer *out, size_t room);
// Appends all that `fd` yields from its present offset.
bool read_to_end(int fd, struct buffer *out);
bool read_file_at(int directory, const char *path, struct buffer *out);
bool write_all(int fd, const void *data, size_t size);

// The whole file, read-only. Nothing if it is empty or no regular file.
struct bytes map_file(int fd);
void unmap_file(struct bytes file);

// Sends all of `parts`, which it uses up, and `fds` with their first byte. Never raises SIGPIPE.
bool socket_send(int socket, struct iovec *parts, size_t part_count, const int *fds,
                 size_t fd_count);

struct passed_fds {
    int fds[PASSED_FDS_MAX];
    size_t count;
};

// Leaves it empty.
void passed_fds_close(struct passed_fds *passed);

// Receives exactly `size` bytes, and adds any descriptors to `passed` unless that is NULL.
// On failure errno is ETIMEDOUT at the deadline, and EPIPE if the peer has gone.
bool socket_receive(int socket, void *out, size_t size, struct passed_fds *passed,
                    int64_t deadline);

// Raises it as far as this process may, and returns it.
size_t raise_descriptor_limit(void);

// Does nothing for a negative descriptor, and leaves -1 behind.
void close_fd(int *fd);
