/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_ipsec
 * @{
 *
 * @file
 * @brief       The `ipsec` command, the same in RIOT's shell and on Linux
 *
 * A command that succeeds ends its output with `ok`; one that fails prints `error:` and the cause.
 *
 * All members are public. The calling thread must have the @ref torpor_ipsec_t to itself.
 */

#include "torpor/ipsec.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_ADDRESS_TEXT_SIZE 46 /**< bytes in the longest IPv6 address as text */

/** The platform's text functions */
typedef struct {
    int (*print)(const char *format, ...) __attribute__((format(printf, 1, 2))); /**< as printf */
    bool (*parse_address)(uint8_t *address, const char *text);  /**< false if it is none */
    void (*format_address)(char *text, const uint8_t *address); /**< the reverse */
} torpor_console_t;

/** The words of a command. The first error sticks, and is printed at once. */
typedef struct {
    const torpor_console_t *console; /**< for errors and addresses */
    char **next;                     /**< the next word */
    int left;                        /**< words left */
    bool failed;                     /**< an error was printed */
} torpor_words_t;

/** Run a command; `argv[0]` is its name. Keys in @p argv are wiped. Returns 0 on success, or 1. */
int torpor_ipsec_command(torpor_ipsec_t *ipsec, const torpor_console_t *console, int argc,
                         char **argv);

/** Print peers, associations and rules, but no key */
void torpor_ipsec_print(const torpor_ipsec_t *ipsec, const torpor_console_t *console);

/** The name of an outcome, such as "unknown SPI" */
const char *torpor_ipsec_outcome_name(torpor_ipsec_outcome_t outcome);

/** Report that @p expected does not stand at the next word */
void torpor_words_expected(torpor_words_t *words, const char *expected);

/** Whether there is another word to read */
static inline bool torpor_words_more(const torpor_words_t *words)
{
    return !words->failed && words->left > 0;
}

/** Take the next word if it is @p keyword, in either letter case */
bool torpor_words_take(torpor_words_t *words, const char *keyword);

/** Take a decimal number, or a hexadecimal one after `0x` */
uint32_t torpor_words_number(torpor_words_t *words, const char *what, uint32_t min, uint32_t max);

/** Take and wipe a key in hexadecimal; returns its length */
size_t torpor_words_key(torpor_words_t *words, uint8_t *key, size_t min, size_t max);

/** Take a word of up to @p size - 1 bytes, and pad it with zeros */
void torpor_words_text(torpor_words_t *words, const char *what, char *text, size_t size);

/** Take an address */
void torpor_words_address(torpor_words_t *words, uint8_t address[TORPOR_ADDRESS_SIZE]);

/** Take an address, with or without `/length` */
void torpor_words_prefix(torpor_words_t *words, torpor_ipsec_prefix_t *prefix);

/** Whether all words were read without an error */
bool torpor_words_end(torpor_words_t *words);

/** Print `ok`, or @p cause, or else the store's error @p result; returns the exit status */
int torpor_words_conclude(torpor_words_t *words, int result, const char *cause);

#ifdef __cplusplus
}
#endif

/** @} */
