// Moves its own text to other memory, as servers do to get huge pages, and then calls nest.c.
// Link it with segments aligned to 2 MiB. Its argument is anonymous, huge or memfd.
#include <elf.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)

void enter(void);

static size_t text_size(void) {
    const Elf64_Phdr *segment = (const Elf64_Phdr *)getauxval(AT_PHDR);
    while (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
        segment++;
    return segment->p_memsz;
}

int main(int count, char **arguments) {
    char *text = (char *)((uintptr_t)main & -HUGE_PAGE);
    int is_huge = count > 1 && strcmp(arguments[1], "huge") == 0;
    int fd = count > 1 && strcmp(arguments[1], "memfd") == 0 ? memfd_create("text", 0) : -1;
    int flags = fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    if (fd >= 0 && ftruncate(fd, HUGE_PAGE))
        return 1;
    char *room = mmap(NULL, 2 * HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *copy = mmap(room + -(uintptr_t)room % HUGE_PAGE, HUGE_PAGE, PROT_READ | PROT_WRITE,
                      flags | MAP_FIXED, fd, 0);
    if (is_huge && madvise(copy, HUGE_PAGE, MADV_HUGEPAGE))
        return 2;
    memcpy(copy, text, text_size());
    size_t size = is_huge ? HUGE_PAGE : text_size();
    if (mprotect(copy, size, PROT_READ | PROT_EXEC) ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) != text)
        return 3;
    enter();
    return 4;
}
