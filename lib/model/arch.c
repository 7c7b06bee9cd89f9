#include "model/arch.h"

#include <elf.h>
#include <linux/audit.h>

static const struct arch *const all[] = {&arch_x86_64, &arch_arm64, &arch_i386};

const struct arch *arch_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (strcmp(all[i]->name, name) == 0)
            return all[i];
    return NULL;
}

const struct arch *arch_of_elf(uint16_t machine, size_t word_size) {
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i]->elf_machine == machine && all[i]->word_size == word_size)
            return all[i];
    return NULL;
}

static const char *unsupported_name(uint16_t machine) {
    static const struct {
        uint16_t machine;
        const char *name;
    } names[] = {
        {EM_X86_64, "x32"}, {EM_ARM, "arm"},      {EM_AARCH64, "ILP32 or big-endian arm64"},
        {EM_MIPS, "MIPS"},  {EM_PPC, "ppc"},      {EM_PPC64, "ppc64"},
        {EM_S390, "s390"},  {EM_RISCV, "RISC-V"}, {EM_SPARCV9, "sparc64"},
        {258, "LoongArch"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].machine == machine)
            return names[i].name;
    return "unknown";
}

const struct arch *arch_of_elf_header(struct bytes header, struct error *error) {
    struct cursor cursor = cursor_at(header, offsetof(Elf32_Ehdr, e_machine));
    uint16_t machine = cursor_u16(&cursor);
    if (cursor.failed || memcmp(header.data, ELFMAG, SELFMAG) != 0) {
        error_set(error, ERROR_OTHER, "not an ELF file");
        return NULL;
    }
    const struct arch *arch = NULL;
    if (header.data[EI_DATA] == ELFDATA2LSB)
        arch = arch_of_elf(machine, header.data[EI_CLASS] == ELFCLASS64 ? 8 : 4);
    else
        machine = __builtin_bswap16(machine);
    if (!arch)
        error_set(error, ERROR_UNSUPPORTED, "the %s architecture (ELF machine %u) is not supported",
                  unsupported_name(machine), machine);
    return arch;
}

static enum call find_call(const struct call_number *entry, int32_t number, uint16_t operation) {
    while (entry->call &&
           (entry->number != number || (entry->operation && entry->operation != operation)))
        entry++;
    return entry->call;
}

enum call arch_call(const struct arch *arch, int32_t number, uint64_t first_argument) {
    // Calls added since Linux 5.1 have the same number everywhere.
    static const struct call_number shared[] = {
        {426, CALL_IO_URING_ENTER}, {441, CALL_EPOLL_PWAIT2}, {449, CALL_FUTEX_WAITV}, {0}};
    return find_call(arch->calls, number, (uint16_t)first_argument) ?: find_call(shared, number, 0);
}

uint32_t arch_audit_id(const struct arch *arch) {
    return arch->elf_machine | __AUDIT_ARCH_LE | (arch->word_size == 8 ? __AUDIT_ARCH_64BIT : 0);
}
