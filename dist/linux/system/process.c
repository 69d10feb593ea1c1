/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#include "torpor/linux/system.h"

static volatile sig_atomic_t _stopping;

uint64_t torpor_linux_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void *_or_exit(void *memory)
{
    if (!memory) {
        errx(EXIT_FAILURE, "out of memory");
    }
    return memory;
}

void *torpor_linux_allocate(size_t count, size_t size)
{
    return _or_exit(calloc(count, size));
}

void *torpor_linux_resize(void *array, size_t count, size_t size)
{
    return _or_exit(reallocarray(array, count, size));
}

char *torpor_linux_format(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int len = vasprintf(&text, format, arguments);
    va_end(arguments);
    return _or_exit(len < 0 ? NULL : text);
}

static void _on_stop(int signal_number)
{
    (void)signal_number;
    _stopping = 1;
}

void torpor_linux_catch_stop(void)
{
    struct sigaction action = { .sa_handler = _on_stop };
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool torpor_linux_stopping(void)
{
    return _stopping;
}
