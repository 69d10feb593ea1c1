/*
 * SPDX-License-Identifier: MIT
 */

/* Native's radio drops a frame that comes while it sends or still holds the one before, so the
 * host's load decides what is lost. With TORPOR_LOSSLESS_RADIO in the environment, frames wait in
 * the socket and are taken one at a time when the node has nothing else to do. A radio that is
 * switched off still hears nothing. */

/* First, since the host's headers make macros of names that RIOT's byteorder.h defines. */
#include "socket_zep.h"

#include "native_internal.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "auto_init_utils.h"

/* After idle.c, and before the radio starts */
#define AUTO_INIT_PRIO_TORPOR_LOSSLESS 1002

static socket_zep_t *_radio;
static bool _may_take_frame;
static int (*_next_pause)(void);
static ssize_t (*_next_send)(int, const void *, size_t, int);

/* The driver's state is private, but its greeting to the dispatcher is sent from there. */
static ssize_t _send_and_find_radio(int fd, const void *data, size_t len, int flags)
{
    if (len == IEEE802154_LONG_ADDRESS_LEN) {
        _radio = (socket_zep_t *)((uintptr_t)data - offsetof(socket_zep_t, addr_long));
    }
    return _next_send(fd, data, len, flags);
}

static int _poll_and_hold_frames(struct pollfd *fds, nfds_t count, int timeout)
{
    int ready = poll(fds, count, timeout);

    for (nfds_t i = 0; _radio && !_may_take_frame && i < count; i++) {
        if (fds[i].fd == _radio->sock_fd) {
            fds[i].revents = 0;
        }
    }
    _may_take_frame = false;
    return ready;
}

static int _take_frame_or_pause(void)
{
    if (_radio && _radio->state != ZEPDEV_STATE_TX &&
        poll(&(struct pollfd){ .fd = _radio->sock_fd, .events = POLLIN }, 1, 0) == 1) {
        _may_take_frame = true;
        raise(SIGIO);
    }
    return _next_pause();
}

static void auto_init_torpor_lossless(void)
{
    if (getenv("TORPOR_LOSSLESS_RADIO")) {
        _next_send = real_send;
        _next_pause = real_pause;
        real_send = _send_and_find_radio;
        real_pause = _take_frame_or_pause;
        /* RIOT declares it as variadic. */
        real_poll = (int (*)(struct pollfd *, ...))(void (*)(void))_poll_and_hold_frames;
    }
}

AUTO_INIT(auto_init_torpor_lossless, AUTO_INIT_PRIO_TORPOR_LOSSLESS);
