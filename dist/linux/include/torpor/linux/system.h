/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_linux_system Linux: what every program needs
 * @ingroup     torpor
 *
 * Functions that cannot return an error print its cause and end the program.
 * Only the main thread may call. Members may be read unless they are marked private.
 * @{
 *
 * @file
 */

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

/** Exit status for a command line or an input that cannot be used */
#define TORPOR_EXIT_USAGE 2

/** Milliseconds on a clock that never goes back and counts through a suspend */
uint64_t torpor_linux_now_ms(void);

/** Print the program's name and version, and end it */
void torpor_linux_print_version(void);

/** The next option as getopt_long() gives it, or -1. Answers option 'h' and `--version` itself. */
int torpor_linux_option(int argc, char **argv, const struct option *known, const char *help);

/** A command-line flag. Make one with the `TORPOR_FLAG_` macros. */
typedef struct torpor_flag {
    const char *name;                                         /**< with its two dashes */
    void (*take)(const struct torpor_flag *flag, char *text); /**< stores the value */
    void *value;                                              /**< where that goes */
    size_t size;                                              /**< of a number's variable */
    uint64_t min; /**< the least number, or a constant */
    uint64_t max; /**< the greatest number */
    bool alone;   /**< no value follows it */
} torpor_flag_t;

void torpor_flag_switch(const torpor_flag_t *flag, char *text);  /**< private */
void torpor_flag_text(const torpor_flag_t *flag, char *text);    /**< private */
void torpor_flag_number(const torpor_flag_t *flag, char *text);  /**< private */
void torpor_flag_seconds(const torpor_flag_t *flag, char *text); /**< private */

/** A flag without a value, which sets a `bool` */
#define TORPOR_FLAG_SWITCH(flag, on) { flag, torpor_flag_switch, &(on), .alone = true }
/** A flag that sets a string */
#define TORPOR_FLAG_TEXT(flag, text) { flag, torpor_flag_text, .value = &(text) }
/** A flag that sets an unsigned variable of any size */
#define TORPOR_FLAG_NUMBER(flag, number, least, most)                                              \
    { flag, torpor_flag_number, &(number), sizeof(number), least, .max = (most) }
/** The same for a duration of at least a second */
#define TORPOR_FLAG_SECONDS(flag, number, most)                                                    \
    { flag, torpor_flag_seconds, &(number), sizeof(number), 1, .max = (most) }

/** Apply the command line to at most 64 @p flags, ended by zeros. Answers `--help` and `--version`. */
void torpor_linux_flags(int argc, char **argv, const torpor_flag_t *flags, const char *help);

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
 * @retval -EBADMSG the line holds a zero byte; reading may go on
 * @retval -ERANGE  the line is too long; reading may go on
 * @retval -ENOENT  the file has ended
 * @retval -EIO     it cannot be read, or a line runs on past 16 MiB; `errno` says which
 */
int torpor_linux_read_line(torpor_linux_reader_t *reader, char **line);

/**
 * Give each line of a text @p file to @p take, without its end or a byte-order mark, and wipe it.
 * Returns the number of the first line that is refused, too long or holds a zero byte, or else 0.
 */
unsigned torpor_linux_lines(FILE *file, bool (*take)(void *context, char *line), void *context);

/** Zeroed memory for @p count items of @p size bytes */
void *torpor_linux_allocate(size_t count, size_t size);

/** Give @p array, which may be NULL, room for @p count items of @p size bytes */
void *torpor_linux_resize(void *array, size_t count, size_t size);

/** What `printf` would print, to be freed by the caller */
__attribute__((format(printf, 1, 2))) char *torpor_linux_format(const char *format, ...);

/** Whether the file differs from how it was last @p seen, which is renewed; a missing one is zeros */
bool torpor_linux_file_changed(const char *path, struct stat *seen);

/** Create the folder @p path and its parents, for the owner alone */
void torpor_linux_make_folder(const char *path);

/** Rename a file within its folder, durably */
void torpor_linux_rename(const char *from, const char *to);

/** Create a state folder if need be and hold it until the process ends; refuses a held one */
void torpor_linux_hold_state(const char *folder);

/** The same, but it leaves `flock` on the folder to the `torpor` command, which edits files there */
void torpor_linux_hold_editable_state(const char *folder);

/** `folder/name`, to be freed by the caller */
char *torpor_linux_path(const char *folder, const char *name);

/** From now on SIGINT and SIGTERM interrupt a waiting call and set @ref torpor_linux_stopping */
void torpor_linux_catch_stop(void);

/** Whether the program was asked to stop */
bool torpor_linux_stopping(void);

/** Attach to the tun device @p name, creating it if need be; packets have no extra header */
int torpor_linux_open_tun(const char *name);

/** @} */
