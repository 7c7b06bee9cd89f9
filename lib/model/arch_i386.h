// i386's registers by their DWARF numbers.
#pragma once

enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP };
