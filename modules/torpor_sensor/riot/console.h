/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The console of the first boot. It works in a firmware that has no stdio. */

/* Only a reboot closes it. */
void torpor_console_open(void);
char torpor_console_read(void);
void torpor_console_write(const char *text);
