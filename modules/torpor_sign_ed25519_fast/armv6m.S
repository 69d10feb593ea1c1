/*
 * SPDX-License-Identifier: MIT
 */

/*
 * The kernel for Cortex-M0, M0+, M3 and M23. It multiplies only 16 by 16 bits. internal.h declares
 * its functions.
 *
 * Carries run through long chains. MULS, MOV, MOVS, EORS, loads and stores leave the flag alone.
 */

#include "kernel.h"

#ifdef TORPOR_FAST_KERNEL_ARMV6M

#define WRAP 38 /* 2^256 modulo p */

    .syntax unified
    .thumb
    .section .text.torpor_fast_kernel, "ax", %progbits
    .balign 2

.macro function name
    .type \name, %function
    .thumb_func
\name:
.endm

.macro exported name
    .global \name
    function \name
.endm

.macro push_all
    push    {r4-r7, lr}
    mov     r4, r8
    mov     r5, r9
    mov     r6, r10
    mov     r7, r11
    push    {r4-r7}
.endm

.macro return_popping_all
    pop     {r4-r7}
    mov     r8, r4
    mov     r9, r5
    mov     r10, r6
    mov     r11, r7
    pop     {r4-r7, pc}
.endm

/* Two words of [r0] = [r1] op [r2]. The pointers advance. */
.macro two_words first, next
    ldm     r1!, {r3, r4}
    ldm     r2!, {r5, r6}
    \first  r3, r5
    \next   r4, r6
    stm     r0!, {r3, r4}
.endm

.macro eight_words first, next
    two_words \first, \next
    .rept 3
    two_words \next, \next
    .endr
.endm

/*
 * Adds the small number r1 to the eight words that end at r0, or subtracts it. If that passes
 * 2^256 or 0, the result is so near the other end that the low word alone can take the wrap.
 * Returns to the caller of a function that pushed r4 to r7.
 */
.macro wrap_and_return first, next, event
    subs    r0, #32
    movs    r2, #0
    ldm     r0!, {r3-r6}
    \first  r3, r1
    \next   r4, r2
    \next   r5, r2
    \next   r6, r2
    mov     r12, r3
    mov     lr, r4
    mov     r1, r0
    ldm     r1, {r1, r3, r4, r7}
    \next   r1, r2
    \next   r3, r2
    \next   r4, r2
    \next   r7, r2
    stm     r0!, {r1, r3, r4, r7}
    wrap_if \event
    mov     r3, r12
    mov     r4, lr
    \first  r3, r1
    subs    r0, #32
    stm     r0!, {r3-r6}
    pop     {r4-r7, pc}
.endm

/* r1 = WRAP after a carry or a borrow, and 0 otherwise */
.macro wrap_if event
    sbcs    r2, r2
    movs    r1, #WRAP
    .ifc \event, carry
    bics    r1, r2
    .else
    ands    r1, r2
    .endif
.endm

exported torpor_fast_subtract
    push    {r4-r7, lr}
    eight_words subs, sbcs
    wrap_if borrow
    wrap_and_return subs, sbcs, borrow

exported torpor_fast_add
    push    {r4-r7, lr}
    eight_words adds, adcs
    wrap_if carry
.Lwrap_upward:
    wrap_and_return adds, adcs, carry

/* r2 carries from word to word, and never exceeds WRAP. */
exported torpor_fast_fold
    push    {r4-r7, lr}
    movs    r6, #WRAP
    movs    r7, #0
    .irp at, 0, 4, 8, 12, 16, 20, 24, 28
    ldrh    r3, [r1, #32 + \at]
    ldrh    r4, [r1, #34 + \at]
    ldr     r5, [r1, #\at]
    muls    r3, r6
    muls    r4, r6
    .if \at
    adds    r3, r2
    .endif
    lsrs    r2, r4, #16
    lsls    r4, #16
    adds    r3, r4
    adcs    r2, r7
    adds    r3, r5
    adcs    r2, r7
    stm     r0!, {r3}
    .endr
    movs    r1, r2
    muls    r1, r6
    b       .Lwrap_upward

/* The words gather in r2, r3, r8 to r12 and lr. In r4, the wanted entry's bit is clear. */
exported torpor_fast_select
    push_all
    push    {r0}
    movs    r3, #1
    lsls    r4, r3, #17
    subs    r4, #1                  /* a bit for each entry, and one that ends the loop */
    lsls    r3, r2
    eors    r4, r3
    movs    r2, #0
    .irp word, r3, r8, r9, r10, r11, r12, lr
    mov     \word, r2
    .endr
1:  lsrs    r4, #1
    sbcs    r0, r0                  /* all ones if that bit was clear */
    ldm     r1!, {r5-r7}
    ands    r5, r0
    ands    r6, r0
    ands    r7, r0
    add     r2, r5
    add     r3, r6
    add     r8, r7
    ldm     r1!, {r5-r7}
    ands    r5, r0
    ands    r6, r0
    ands    r7, r0
    add     r9, r5
    add     r10, r6
    add     r11, r7
    ldm     r1!, {r5, r6}
    ands    r5, r0
    ands    r6, r0
    add     r12, r5
    add     lr, r6
    cmp     r4, #1
    bne     1b
    pop     {r0}
    mov     r4, r8
    mov     r5, r9
    stm     r0!, {r2-r5}
    mov     r2, r10
    mov     r3, r11
    mov     r4, r12
    mov     r5, lr
    stm     r0!, {r2-r5}
    return_popping_all

/*
 * half_product: the eight words at r7 = the four at r0 times the four at r1. r7 advances past them,
 * and no other register is kept.
 *
 * The products of one halfword of b with the four low halves of a's words fill four adjacent
 * words, and so do those with the high halves. Such a row adds to a window of four registers in one
 * chain of carries. Rows that start in the middle of a word are summed first and stored two bytes
 * up; the others are then added to them.
 */

#define A2_HIGH  [sp, #0]
#define A3_HIGH  [sp, #4]
#define ALIGNED  8                  /* four words of the second sum */

/* Copies a halfword of a. */
.macro digit into, half, word
    .ifc \half\word, low0;  mov \into, r8;      .endif
    .ifc \half\word, low1;  mov \into, r9;      .endif
    .ifc \half\word, low2;  mov \into, r10;     .endif
    .ifc \half\word, low3;  mov \into, r11;     .endif
    .ifc \half\word, high0; mov \into, r12;     .endif
    .ifc \half\word, high1; mov \into, lr;      .endif
    .ifc \half\word, high2; ldr \into, A2_HIGH; .endif
    .ifc \half\word, high3; ldr \into, A3_HIGH; .endif
.endm

.macro term into, half, word
    digit   \into, \half, \word
    muls    \into, r0
.endm

/* w0 to w3 = a's halves times halfword `at` of b */
.macro first_row half, at, w0, w1, w2, w3
    ldrh    r0, [r1, #2 * \at]
    term    \w0, \half, 0
    term    \w1, \half, 1
    term    \w2, \half, 2
    term    \w3, \half, 3
.endm

/* The same is added. If w3 held at most 1, no carry leaves it, since a term is below 2^32 - 2. */
.macro row half, at, w0, w1, w2, w3, spare
    ldrh    r0, [r1, #2 * \at]
    term    \spare, \half, 0
    adds    \w0, \spare
    term    \spare, \half, 1
    adcs    \w1, \spare
    term    \spare, \half, 2
    adcs    \w2, \spare
    term    \spare, \half, 3
    adcs    \w3, \spare
.endm

.macro take_carry into
    movs    \into, #0
    adcs    \into, \into
.endm

.macro store_shifted value, word
    strh    \value, [r7, #4 * \word + 2]
    lsrs    \value, #16
    strh    \value, [r7, #4 * \word + 4]
.endm

.macro shifted_column word, w0, w1, w2, w3, w4
    .if \word
    row     low, (2 * \word + 1), \w0, \w1, \w2, \w3, \w4
    .else
    first_row low, 1, \w0, \w1, \w2, \w3
    .endif
    row     high, (2 * \word), \w0, \w1, \w2, \w3, \w4
    take_carry \w4
    store_shifted \w0, \word
.endm

.macro aligned_column word, w0, w1, w2, w3, w4
    row     high, (2 * \word - 1), \w0, \w1, \w2, \w3, \w4
    row     low, (2 * \word), \w0, \w1, \w2, \w3, \w4
    take_carry \w4
    str     \w0, [sp, #ALIGNED + 4 * \word]
.endm

function half_product
    push    {lr}
    sub     sp, #ALIGNED + 16
    .set    at, 0
    .irp half, r8, r12, r9, lr, r10
    ldrh    r2, [r0, #at]
    mov     \half, r2
    .set    at, at + 2
    .endr
    ldrh    r2, [r0, #10]
    str     r2, A2_HIGH
    ldrh    r2, [r0, #12]
    mov     r11, r2
    ldrh    r2, [r0, #14]
    str     r2, A3_HIGH

    shifted_column 0, r2, r3, r4, r5, r6
    shifted_column 1, r3, r4, r5, r6, r2
    shifted_column 2, r4, r5, r6, r2, r3
    shifted_column 3, r5, r6, r2, r3, r4
    store_shifted r6, 4
    store_shifted r2, 5
    store_shifted r3, 6
    strh    r4, [r7, #30]

    first_row low, 0, r4, r5, r6, r2
    str     r4, [sp, #ALIGNED]
    movs    r3, #0
    strh    r3, [r7]
    aligned_column 1, r5, r6, r2, r3, r4
    aligned_column 2, r6, r2, r3, r4, r5
    aligned_column 3, r2, r3, r4, r5, r6
    row     high, 7, r3, r4, r5, r6, r2

    add     sp, #ALIGNED
    pop     {r0, r1}
    ldr     r2, [r7]
    adds    r0, r2
    ldr     r2, [r7, #4]
    adcs    r1, r2
    stm     r7!, {r0, r1}
    pop     {r0, r1}
    ldr     r2, [r7]
    adcs    r0, r2
    ldr     r2, [r7, #4]
    adcs    r1, r2
    stm     r7!, {r0, r1}
    .set    at, 0
    .irp word, r3, r4, r5, r6
    ldr     r2, [r7, #at]
    adcs    \word, r2
    .set    at, at + 4
    .endr
    stm     r7!, {r3-r6}
    pop     {pc}

/* Stores |low half - high half| of the number at r0 to [r1], which advances. r7 = its sign. */
.macro distance
    ldm     r0!, {r2-r5}
    ldm     r0!, {r6, r7}
    subs    r2, r6
    sbcs    r3, r7
    ldm     r0!, {r6, r7}
    sbcs    r4, r6
    sbcs    r5, r7
    sbcs    r7, r7
    eors    r2, r7
    eors    r3, r7
    eors    r4, r7
    eors    r5, r7
    subs    r2, r7
    sbcs    r3, r7
    sbcs    r4, r7
    sbcs    r5, r7
    stm     r1!, {r2-r5}
.endm

/*
 * One level of Karatsuba's method. With the halves a1:a0 and b1:b0, the middle term is
 * a0 b0 + a1 b1 - (a0 - a1)(b0 - b1).
 */

#define MIDDLE    0
#define DISTANCES 32
#define SUBTRACT  64                /* all ones if the product of the distances is subtracted */
#define PRODUCT   68
#define A         72
#define B         76

exported torpor_fast_product
    push_all
    push    {r0-r2}
    sub     sp, #PRODUCT

    movs    r0, r1
    add     r1, sp, #DISTANCES
    distance
    mov     r12, r7
    ldr     r0, [sp, #B]
    distance
    mov     r0, r12
    eors    r7, r0
    mvns    r7, r7
    str     r7, [sp, #SUBTRACT]

    add     r7, sp, #MIDDLE
    add     r0, sp, #DISTANCES
    add     r1, sp, #DISTANCES + 16
    bl      half_product
    ldr     r7, [sp, #PRODUCT]
    ldr     r0, [sp, #A]
    ldr     r1, [sp, #B]
    bl      half_product
    ldr     r0, [sp, #A]
    ldr     r1, [sp, #B]
    adds    r0, #16
    adds    r1, #16
    bl      half_product

    /* r7 becomes the ninth word of the middle term. */
    ldr     r7, [sp, #SUBTRACT]
    add     r0, sp, #MIDDLE
    add     r1, sp, #MIDDLE
    ldr     r2, [sp, #PRODUCT]
    lsrs    r3, r7, #1              /* the 1 that completes a negation */
    .rept 4
    ldm     r1!, {r3, r4}
    ldm     r2!, {r5, r6}
    eors    r3, r7
    eors    r4, r7
    adcs    r3, r5
    adcs    r4, r6
    stm     r0!, {r3, r4}
    .endr
    movs    r3, #0
    adcs    r7, r3

    add     r0, sp, #MIDDLE
    add     r1, sp, #MIDDLE
    eight_words adds, adcs
    movs    r3, #0
    adcs    r7, r3

    subs    r2, #48
    movs    r0, r2
    add     r1, sp, #MIDDLE
    eight_words adds, adcs
    ldm     r2!, {r3-r6}
    movs    r1, #0
    adcs    r3, r7
    adcs    r4, r1
    adcs    r5, r1
    adcs    r6, r1
    stm     r0!, {r3-r6}

    add     sp, #B + 4
    return_popping_all

#endif
