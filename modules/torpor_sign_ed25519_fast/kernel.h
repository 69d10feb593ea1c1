/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* Which of the three kernels a core gets. The assembler reads this file too. */

#if !defined(__ARM_ARCH_PROFILE) || __ARM_ARCH_PROFILE != 'M' || defined(__ARM_BIG_ENDIAN)
#  define TORPOR_FAST_KERNEL_PORTABLE
#elif defined(__ARM_FEATURE_DSP)
#  define TORPOR_FAST_KERNEL_ARMV7EM
#else
/* Cortex-M3 too, since its long multiplications end early for small operands. */
#  define TORPOR_FAST_KERNEL_ARMV6M
#endif
