/*
 * SPDX-License-Identifier: MIT
 */

/*
 * RIOT's at86rf2xx driver reports a frame as sent when it starts, and polls the radio at full
 * speed if it is asked to sleep before the frame ends. Its events let the CPU rest instead.
 */

#include "internal.h"
#include "mutex.h"
#include "net/netdev.h"
#include "ztimer.h"

/* Several tries of a frame. After that the driver's polling takes over. */
#define LONGEST_WAIT_US 25000

static netdev_event_cb_t _next;
/* Locked while a frame is going out */
static mutex_t _sending = MUTEX_INIT;

static void _on_event(netdev_t *device, netdev_event_t event)
{
    if (event == NETDEV_EVENT_TX_STARTED) {
        mutex_trylock(&_sending);
    }
    else if (event == NETDEV_EVENT_TX_COMPLETE || event == NETDEV_EVENT_TX_NOACK ||
             event == NETDEV_EVENT_TX_MEDIUM_BUSY) {
        mutex_unlock(&_sending);
    }
    _next(device, event);
}

void torpor_sending_follow(netdev_t *device)
{
    if (!_next) {
        _next = device->event_callback;
        device->event_callback = _on_event;
    }
}

void torpor_sending_wait(void)
{
    ztimer_mutex_lock_timeout(ZTIMER_USEC, &_sending, LONGEST_WAIT_US);
    mutex_unlock(&_sending);
}
