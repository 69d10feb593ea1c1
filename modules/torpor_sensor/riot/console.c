/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "console.h"
#include "modules.h"

#if IS_USED(MODULE_TORPOR_SENSOR_PROVISION_UART)
/* stdio would keep the receiver on in every later boot, and with it a clock. */
#  include "board.h"
#  include "isrpipe.h"
#  include "periph/uart.h"
#  include "stdio_uart.h"

#  define RECEIVED_MAX 64

static isrpipe_t _received;

static void _receive(void *unused, uint8_t byte)
{
    (void)unused;
    isrpipe_write_one(&_received, byte);
}

void torpor_console_open(void)
{
    static uint8_t buf[RECEIVED_MAX];

    isrpipe_init(&_received, buf, sizeof(buf));
    uart_init(STDIO_UART_DEV, STDIO_UART_BAUDRATE, _receive, NULL);
}

char torpor_console_read(void)
{
    uint8_t byte;

    isrpipe_read(&_received, &byte, 1);
    return (char)byte;
}

void torpor_console_write(const char *text)
{
    uart_write(STDIO_UART_DEV, (const uint8_t *)text, strlen(text));
}

#else
#  include "stdio_base.h"
#  include "ztimer.h"

#  define CLOSED_RETRY_MS 100

void torpor_console_open(void)
{
}

char torpor_console_read(void)
{
    char byte;

    while (stdio_read(&byte, 1) != 1) {
        ztimer_sleep(ZTIMER_MSEC, CLOSED_RETRY_MS);
    }
    return byte;
}

void torpor_console_write(const char *text)
{
    stdio_write(text, strlen(text));
}

#endif
