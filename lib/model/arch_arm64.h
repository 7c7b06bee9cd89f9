// arm64's registers by their DWARF numbers.
#pragma once

enum { X19 = 19, X28 = 28, ARM64_FP, ARM64_LR, ARM64_SP, ARM64_PC };
