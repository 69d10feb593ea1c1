/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* Texts in memory whose every line ends with LF. Results are to be freed by the caller. */

#include <stdio.h>

/* A stream that reads `text`, which must outlive it */
FILE *text_read(const char *text);

/* A stream that fills `text` by the time that it is closed */
FILE *text_write(char **text, size_t *len);

/* `theirs`, without the lines that `mine` has taken from `base`, and with those that it has added */
char *text_merge(const char *base, const char *mine, const char *theirs);
