// An FDE of length zero at the address of a real one, which main goes through to reach nest.c.
void through(void);

__asm__(".text\n"
        ".cfi_startproc\n"
        ".cfi_endproc\n"
        ".type through, @function\n"
        "through:\n"
        ".cfi_startproc\n"
        "sub $40, %rsp\n"
        ".cfi_adjust_cfa_offset 40\n"
        "call enter\n"
        "add $40, %rsp\n"
        ".cfi_adjust_cfa_offset -40\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size through, .-through\n");

int main(void) {
    through();
    return 1;
}
