/*
 * SPDX-License-Identifier: MIT
 */

/*
 * The 64-bit multiplication for cores that lack one (Cortex-M0, M0+ and M23). libgcc's branches on
 * a carry, which lets Monocypher's timing depend on the key. This one is straight and shorter.
 *
 * RIOT links object files ahead of libgcc, so the whole firmware gets it. It is assembler because
 * link-time optimisation would drop a C version before the calls to it are generated.
 */

#if defined(__ARM_ARCH_ISA_THUMB) && __ARM_ARCH_ISA_THUMB == 1 && !defined(__ARM_ARCH_ISA_ARM)

    .syntax unified
    .thumb
    .section .text.__aeabi_lmul, "ax", %progbits
    .global __aeabi_lmul, __muldi3
    .type __aeabi_lmul, %function
    .type __muldi3, %function

/* r1:r0 = r1:r0 * r3:r2, where r0 has the halves a1:a0 and r2 has b1:b0 */
__aeabi_lmul:
__muldi3:
    push    {r4, r5, lr}
    muls    r1, r2              /* the high words reach only the high word */
    muls    r3, r0
    adds    r1, r3

    lsrs    r4, r0, #16         /* a1 */
    lsrs    r3, r2, #16         /* b1 */
    uxth    r0, r0              /* a0 */
    uxth    r2, r2              /* b0 */

    movs    r5, r4
    muls    r5, r3              /* a1 * b1 */
    adds    r1, r5
    muls    r3, r0              /* a0 * b1 */
    muls    r4, r2              /* a1 * b0 */
    muls    r0, r2              /* a0 * b0 */

    lsls    r2, r3, #16         /* both middle products straddle the two words */
    lsrs    r3, r3, #16
    adds    r0, r2
    adcs    r1, r3
    lsls    r2, r4, #16
    lsrs    r4, r4, #16
    adds    r0, r2
    adcs    r1, r4
    pop     {r4, r5, pc}

    .size __aeabi_lmul, . - __aeabi_lmul

#elif defined(__linux__)

    .section .note.GNU-stack, "", %progbits /* or native's stack would be executable */

#endif
