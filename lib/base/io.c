#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

ssize_t read_some(int fd, struct buffer *out, size_t room) {
    vec_reserve(out, room);
    ssize_t size =
        TEMP_FAILURE_RETRY(read(fd, out->items + out->count, out->capacity - out->count));
    out->count += (size_t)MAX(size, 0);
    return size;
}

bool read_to_end(int fd, struct buffer *out) {
    ssize_t size;
    while ((size = read_some(fd, out, 4 * KIB)) > 0)
        continue;
    return size == 0;
}

bool read_file_at(int directory, const char *path, struct buffer *out) {
    int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    bool ok = fd >= 0 && read_to_end(fd, out);
    close_fd(&fd);
    return ok;
}

struct bytes map_file(int fd) {
    struct stat status;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode))
        return (struct bytes){0};
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    return data == MAP_FAILED ? (struct bytes){0} : (struct bytes){data, (size_t)status.st_size};
}

void unmap_file(struct bytes file) {
    if (file.size)
        munmap((void *)file.data, file.size);
}

bool write_all(int fd, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

union fd_control {
    struct cmsghdr header;
    char space[CMSG_SPACE(PASSED_FDS_MAX * sizeof(int))];
};

bool socket_send(int socket, struct iovec *parts, size_t part_count, const int *fds,
                 size_t fd_count) {
    struct msghdr message = {0};
    union fd_control control = {{0}};
    if (fd_count) {
        size_t size = fd_count * sizeof *fds;
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.header), fds, size);
        message = (struct msghdr){.msg_control = &control, .msg_controllen = CMSG_SPACE(size)};
    }
    for (struct iovec *end = parts + part_count; parts < end; message = (struct msghdr){0}) {
        message.msg_iov = parts;
        message.msg_iovlen = MIN((size_t)(end - parts), IOV_MAX);
        ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
        if (sent < 0)
            return false;
        for (; parts < end && (size_t)sent >= parts->iov_len; parts++)
            sent -= (ssize_t)parts->iov_len;
        if (sent)
            *parts = (struct iovec){(char *)parts->iov_base + sent, parts->iov_len - (size_t)sent};
    }
    return true;
}

void passed_fds_close(struct passed_fds *passed) {
    while (passed->count)
        close_fd(&passed->fds[--passed->count]);
}

static void take_fds(const struct msghdr *message, struct passed_fds *passed) {
    const struct cmsghdr *header = CMSG_FIRSTHDR(message);
    if (!header || header->cmsg_type != SCM_RIGHTS)
        return;
    size_t size = header->cmsg_len - CMSG_LEN(0);
    memcpy(passed->fds + passed->count, CMSG_DATA(header), size);
    passed->count += size / sizeof(int);
}

static bool wait_readable(int fd, int64_t deadline) {
    struct timespec left = timespec_of(deadline - clock_now());
    if (ppoll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, &left, NULL) != 0)
        return true;
    errno = ETIMEDOUT;
    return false;
}

bool socket_receive(int socket, void *out, size_t size, struct passed_fds *passed,
                    int64_t deadline) {
    for (size_t done = 0; done < size;) {
        union fd_control control;
        struct iovec part = {(char *)out + done, size - done};
        struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
        if (passed) {
            message.msg_control = &control;
            message.msg_controllen = CMSG_LEN((PASSED_FDS_MAX - passed->count) * sizeof(int));
        }
        ssize_t received = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
        if (received > 0) {
            done += (size_t)received;
            if (passed)
                take_fds(&message, passed);
        } else if (received == 0 || errno == ECONNRESET) {
            errno = EPIPE;
            return false;
        } else if (errno != EAGAIN || !wait_readable(socket, deadline)) {
            return false;
        }
    }
    return true;
}

size_t raise_descriptor_limit(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_max;
}

void close_fd(int *fd) {
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}
