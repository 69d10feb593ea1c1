/*
 * SPDX-License-Identifier: MIT
 */

/*
 * The kernel for Cortex-M4, M7 and M33. internal.h declares its functions.
 *
 * UMAAL low, high, a, b sets high:low to a * b + low + high, which always fits.
 */

#include "kernel.h"

#ifdef TORPOR_FAST_KERNEL_ARMV7EM

#define WRAP 38 /* 2^256 modulo p */

    .syntax unified
    .thumb
    .section .text.torpor_fast_kernel, "ax", %progbits
    .balign 2

.macro exported name
    .global \name
    .type \name, %function
    .thumb_func
\name:
    push    {r4-r11, lr}
.endm

/* r3 to r10 = [r1] op [r2] */
.macro eight_words first, next
    ldm     r1, {r3-r10}
    ldm     r2!, {r1, r11, r12, lr}
    \first  r3, r3, r1
    \next   r4, r4, r11
    \next   r5, r5, r12
    \next   r6, r6, lr
    ldm     r2, {r1, r11, r12, lr}
    \next   r7, r7, r1
    \next   r8, r8, r11
    \next   r9, r9, r12
    \next   r10, r10, lr
.endm

/* r1 = WRAP after a carry or a borrow, and 0 otherwise. r2 holds WRAP. */
.macro wrap_if event
    sbcs    r1, r1, r1
    .ifc \event, carry
    bic     r1, r2, r1
    .else
    and     r1, r2, r1
    .endif
.endm

/*
 * Adds the small number r1 to r3 to r10, or subtracts it, and stores them. If that passes 2^256
 * or 0, the result is so near the other end that the low word alone can take the wrap.
 */
.macro wrap_and_return first, next, event
    \first  r3, r3, r1
    .irp word, r4, r5, r6, r7, r8, r9, r10
    \next   \word, \word, #0
    .endr
    wrap_if \event
    \first  r3, r3, r1
    stm     r0, {r3-r10}
    pop     {r4-r11, pc}
.endm

exported torpor_fast_subtract
    eight_words subs, sbcs
    movs    r2, #WRAP
    wrap_if borrow
    wrap_and_return subs, sbcs, borrow

exported torpor_fast_add
    eight_words adds, adcs
    movs    r2, #WRAP
    wrap_if carry
.Lwrap_upward:
    wrap_and_return adds, adcs, carry

exported torpor_fast_fold
    ldm     r1!, {r3-r10}
    movs    r2, #WRAP
    ldm     r1!, {r11, r12}
    mov     lr, #0
    umlal   r3, lr, r11, r2
    umaal   r4, lr, r12, r2
    ldm     r1!, {r11, r12}
    umaal   r5, lr, r11, r2
    umaal   r6, lr, r12, r2
    ldm     r1!, {r11, r12}
    umaal   r7, lr, r11, r2
    umaal   r8, lr, r12, r2
    ldm     r1, {r11, r12}
    umaal   r9, lr, r11, r2
    umaal   r10, lr, r12, r2
    mul     r1, lr, r2
    b       .Lwrap_upward

/* Each entry is multiplied by 0 or 1. In r2, the wanted entry's bit is set. */
exported torpor_fast_select
    push    {r0}
    movs    r3, #1
    lsl     r2, r3, r2
    orr     r2, r2, #1 << 16        /* ends the loop */
    .irp word, r3, r4, r5, r6, r7, r8, r9, r10
    mov     \word, #0
    .endr
1:  and     r0, r2, #1
    ldm     r1!, {r11, r12, lr}
    mla     r3, r11, r0, r3
    mla     r4, r12, r0, r4
    mla     r5, lr, r0, r5
    ldm     r1!, {r11, r12, lr}
    mla     r6, r11, r0, r6
    mla     r7, r12, r0, r7
    mla     r8, lr, r0, r8
    ldm     r1!, {r11, r12}
    mla     r9, r11, r0, r9
    mla     r10, r12, r0, r10
    lsrs    r2, r2, #1
    cmp     r2, #1
    bne     1b
    pop     {r0}
    stm     r0, {r3-r10}
    pop     {r4-r11, pc}

/*
 * Four words of a, in r3 to r6, are multiplied by each word of b in turn. The sum lies in a window
 * of four registers, whose lowest word is then stored and whose carry becomes its highest.
 */
.macro row half, word, w0, w1, w2, w3, carry
    ldr     r12, [r2, #4 * \word]
    .if \half
    ldr     \carry, [r0, #16 + 4 * \word]
    umaal   \w0, \carry, r3, r12
    .else
    mov     \carry, #0
    umlal   \w0, \carry, r3, r12
    .endif
    umaal   \w1, \carry, r4, r12
    umaal   \w2, \carry, r5, r12
    umaal   \w3, \carry, r6, r12
    str     \w0, [r0, #16 * \half + 4 * \word]
.endm

.macro half_product half
    ldm     r1!, {r3-r6}
    .irp word, r9, r10, r11, r7
    mov     \word, #0
    .endr
    row     \half, 0, r9, r10, r11, r7, r8
    row     \half, 1, r10, r11, r7, r8, r9
    row     \half, 2, r11, r7, r8, r9, r10
    row     \half, 3, r7, r8, r9, r10, r11
    row     \half, 4, r8, r9, r10, r11, r7
    row     \half, 5, r9, r10, r11, r7, r8
    row     \half, 6, r10, r11, r7, r8, r9
    row     \half, 7, r11, r7, r8, r9, r10
    add     r12, r0, #32 + 16 * \half
    stm     r12, {r7-r10}
.endm

exported torpor_fast_product
    half_product 0
    half_product 1
    pop     {r4-r11, pc}

#endif
