# A chain of functions that between them have every unwind code. The first finds its frame through
# rbx, and each of the others hides rbx in another way, so only a walk that undoes all gets through.
	.macro function name
	.def \name; .scl 2; .type 32; .endef
	.globl \name
	.p2align 4, 0xcc
\name:
	.endm

	.text
	function with_frame_register
	.seh_proc with_frame_register
	push %rbx
	.seh_pushreg %rbx
	push %rsi
	.seh_pushreg %rsi
	sub $0x48, %rsp
	.seh_stackalloc 0x48
	lea 0x20(%rsp), %rbx
	.seh_setframe %rbx, 0x20
	.seh_endprologue
	sub $0x100, %rsp
	call with_saves
	lea 0x28(%rbx), %rsp
	pop %rsi
	pop %rbx
	ret
	.seh_endproc

	function with_saves
	.seh_proc with_saves
	sub $0x408, %rsp
	.seh_stackalloc 0x408
	movaps %xmm6, 0x30(%rsp)
	.seh_savexmm %xmm6, 0x30
	mov %rbx, 0x28(%rsp)
	.seh_savereg %rbx, 0x28
	.seh_endprologue
	xor %ebx, %ebx
	call with_saves_above_frame
	mov 0x28(%rsp), %rbx
	add $0x408, %rsp
	ret
	.seh_endproc

	function with_saves_above_frame
	.seh_proc with_saves_above_frame
	push %rbp
	.seh_pushreg %rbp
	sub $0x40, %rsp
	.seh_stackalloc 0x40
	lea 0x10(%rsp), %rbp
	.seh_setframe %rbp, 0x10
	mov %rbx, 0x28(%rsp)
	.seh_savereg %rbx, 0x28
	.seh_endprologue
	sub $0x60, %rsp
	call with_far_saves
	lea 0x30(%rbp), %rsp
	pop %rbp
	ret
	.seh_endproc

	function with_far_saves
	.seh_proc with_far_saves
	sub $0x100028, %rsp
	.seh_stackalloc 0x100028
	movaps %xmm6, 0x100010(%rsp)
	.seh_savexmm %xmm6, 0x100010
	mov %rbp, 0x100000(%rsp)
	.seh_savereg %rbp, 0x100000
	.seh_endprologue
	mov %rsp, %rbp
	call with_machine_frame
	mov 0x100000(%rsp), %rbp
	add $0x100028, %rsp
	ret
	.seh_endproc

# It makes what an interrupt would leave: ss, rsp, flags, cs, rip and an error code.
	function with_machine_frame
	.seh_proc with_machine_frame
	pop %rax
	mov %rsp, %rdx
	push $0
	push %rdx
	push $0
	push $0
	push %rax
	push $0
	.seh_pushframe @code
	sub $0x20, %rsp
	.seh_stackalloc 0x20
	.seh_endprologue
	call with_chained_entry
	ud2
	.seh_endproc

# The assembler's own chained entries overlap, unlike a compiler's, so these are written out.
	function with_chained_entry
	push %rdi
	sub $0x30, %rsp
.Lsecond_part:
	mov %rbp, 0x20(%rsp)
	xor %ebp, %ebp
.Lthird_part:
	call *%rcx
	mov 0x20(%rsp), %rbp
	add $0x30, %rsp
	pop %rdi
	ret
.Lend:

# The C library has this one, which touches each new page of a large frame.
	function __chkstk
	function ___chkstk_ms
	ret

	.section .xdata, "dr"
	.p2align 2
.Lfirst_info: # version 2, with two codes about its epilogue
	.byte 2, 5, 4, 0, 2, 0x16, 0, 0x06, 5, 0x52, 1, 0x70
.Lsecond_info:
	.byte 0x21, 5, 2, 0, 5, 0x54, 4, 0
	.rva with_chained_entry, .Lsecond_part, .Lfirst_info
.Lthird_info:
	.byte 0x21, 0, 0, 0
	.rva .Lsecond_part, .Lthird_part, .Lsecond_info

	.section .pdata, "dr"
	.rva with_chained_entry, .Lsecond_part, .Lfirst_info
	.rva .Lsecond_part, .Lthird_part, .Lsecond_info
	.rva .Lthird_part, .Lend, .Lthird_info
