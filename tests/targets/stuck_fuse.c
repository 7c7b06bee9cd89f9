// stuck_fuse DIRECTORY read|mmap: mounts a FUSE file system whose server, a child process, stops
// answering, and gets stuck on it. Run it in a mount namespace of its own.
//
//   read   the main thread waits in a read
//   mmap   and another waits for that read, with the address space locked
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static void reply(int device, const struct fuse_in_header *request, void *body, size_t size) {
    struct fuse_out_header head = {sizeof head + size, body ? 0 : -ENOSYS, request->unique};
    (void)!writev(device, (struct iovec[]){{&head, sizeof head}, {body, size}}, 2);
}

#define REPLY(type, ...) reply(device, request, &(struct type){__VA_ARGS__}, sizeof(struct type))

// Every name is one file, and no read of it is ever answered.
static void serve(int device) {
    static uint64_t buffer[1 << 15];
    const struct fuse_in_header *request = (void *)buffer;
    struct fuse_attr file = {.ino = 2, .size = 1 << 20, .mode = S_IFREG | 0644, .nlink = 1};
    int opened = 0;
    while (read(device, buffer, sizeof buffer) > 0) {
        if (request->opcode == FUSE_INIT)
            REPLY(fuse_init_out, .major = 7, .minor = 31, .max_write = 4096);
        else if (request->opcode == FUSE_LOOKUP)
            REPLY(fuse_entry_out, .nodeid = 2, .entry_valid = 999, .attr_valid = 999, .attr = file);
        else if (request->opcode == FUSE_OPEN)
            REPLY(fuse_open_out, .open_flags = opened++ ? FOPEN_DIRECT_IO : 0);
        else if (request->opcode == FUSE_READ)
            (void)!write(1, "ready\n", 6);
        else if (request->opcode != FUSE_INTERRUPT)
            reply(device, request, NULL, 0);
    }
}

__attribute__((noinline)) static int get_stuck(int file) {
    return read(file, &(char){0}, 1) < 0;
}

// Mapping a file that is open for direct I/O waits for the pages that are being read.
static void *map_again_and_again(void *file) {
    for (;; usleep(1000))
        munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, (int)(long)file, 0), 4096);
}

int main(int count, char **arguments) {
    char options[128];
    int device = open("/dev/fuse", O_RDWR);
    snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
    if (count != 3 || mount("stuck", arguments[1], "fuse", 0, options))
        return 1;
    if (fork() == 0) {
        serve(device);
        return 0;
    }
    close(device);
    int directory = open(arguments[1], O_PATH), file = openat(directory, "file", O_RDONLY);
    if (strcmp(arguments[2], "mmap") == 0)
        pthread_create(&(pthread_t){0}, NULL, map_again_and_again,
                       (void *)(long)openat(directory, "file", O_RDONLY));
    return get_stuck(file) + 1;
}
