// Parks below two functions that it generates, and prints where they are.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SECOND_FUNCTION = 0x100 };

static void park(void) {
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}

int main(int count, char **arguments) {
    // push %rbp; mov %rsp,%rbp; mov %rdi,%rax; mov %rsi,%rdi; call *%rax; pop %rbp; ret
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x89, 0xf8,
                                         0x48, 0x89, 0xf7, 0xff, 0xd0, 0x5d, 0xc3};
    // .NET keeps its code in a memfd.
    int fd = count > 1 ? memfd_create(arguments[1], 0) : -1;
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                      fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
    if (page == MAP_FAILED || (fd >= 0 && ftruncate(fd, 4096)))
        return 1;
    memcpy(page, code, sizeof code);
    memcpy(page + SECOND_FUNCTION, code, sizeof code);
    printf("%p\n", (void *)page);
    ((void (*)(void *, void (*)(void)))page)(page + SECOND_FUNCTION, park);
    return 2;
}
