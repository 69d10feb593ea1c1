/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_linux_system Linux: what every program needs
 * @ingroup     torpor
 *
 * Functions that cannot return an error print its cause and end the program.
 * @{
 *
 * @file
 */

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/** Exit status for a command line or an input that cannot be used */
#define TORPOR_EXIT_USAGE 2

/** Milliseconds on a clock that never goes back and counts through a suspend */
uint64_t torpor_linux_now_ms(void);

/** Print the program's name and version, and end it */
void torpor_linux_print_version(void);

/** The next option as getopt_long() gives it, or -1. Answers option 'h' and `--version` itself. */
int torpor_linux_option(int argc, char **argv, const struct option *known, const char *help);

/** The value of a command-line @p flag that takes a whole number */
uint64_t torpor_linux_number(const char *flag, const char *text, uint64_t min, uint64_t max);

/** The value of a @p flag that takes a duration such as 90, 0.5s, 10m, 2 h or 3 days, in seconds */
double torpor_linux_seconds(const char *flag, const char *text, double min, double max);

/** Cut @p line at its blanks and store up to @p max words; returns how many words it has in all */
size_t torpor_linux_words(char *line, char **words, size_t max);

/** The most bytes in a line of text */
#define TORPOR_LINUX_LINE_MAX 65535

/** Reads a text file line by line. Set `file`, and zero the rest. */
typedef struct {
    FILE *file;                             /**< what is read */
    unsigned number;                        /**< of the last line */
    bool after_return;                      /**< private */
    bool within_line;                       /**< private */
    char buffer[TORPOR_LINUX_LINE_MAX + 1]; /**< private */
} torpor_linux_reader_t;

/**
 * Point @p line to the next line, without its end (LF, CR or both) or a byte-order mark.
 *
 * @retval 0        on success
 * @retval -EILSEQ  the line holds a zero byte; reading may go on
 * @retval -E2BIG   the line is too long; reading may go on
 * @retval -ENOENT  the file has ended
 * @retval -EIO     it cannot be read, or a line runs on past 16 MiB; `errno` says which
 */
int torpor_linux_read_line(torpor_linux_reader_t *reader, char **line);

/**
 * Give each line of a text @p file to @p take, without its end or a byte-order mark, and wipe it.
 * Returns the number of the first line that is refused, too long or holds a zero byte, or else 0.
 */
unsigned torpor_linux_lines(FILE *file, bool (*take)(void *context, char *line), void *context);

/** Create the folder @p path and its parents, for the owner alone */
void torpor_linux_make_folder(const char *path);

/** Rename a file within its folder, durably */
void torpor_linux_rename(const char *from, const char *to);

/** Create a state folder if need be and hold it until the process ends; refuses a held one */
void torpor_linux_hold_state(const char *folder);

/** `folder/name`, to be freed by the caller */
char *torpor_linux_path(const char *folder, const char *name);

/** From now on SIGINT and SIGTERM interrupt a waiting call and set @ref torpor_linux_stopping */
void torpor_linux_catch_stop(void);

/** Whether the program was asked to stop */
bool torpor_linux_stopping(void);

/** Attach to the tun device @p name, creating it if need be; packets have no extra header */
int torpor_linux_open_tun(const char *name);

/** @} */
