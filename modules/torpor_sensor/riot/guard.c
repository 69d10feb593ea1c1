/*
 * SPDX-License-Identifier: MIT
 */

/*
 * A sender waits, with no timeout, until GNRC lets go of its frame. After a second failure of CSMA,
 * gnrc_netif keeps that frame queued and sets no timer. A radio can also fail to end a frame, and a
 * driver can poll it for ever. So a timer looks at the interface while the sensor is awake.
 */

#include "guard.h"
#include "modules.h"
#include "net/gnrc/netif/pktq.h"
#include "net/gnrc/pktbuf.h"
#include "periph/pm.h"
#include "time_units.h"
#include "torpor/sensor/node.h"
#include "ztimer.h"

#define TICKS_PER_SECOND 4
/* Enough for all fragments of a datagram, also at 20 kbit/s */
#define TICKS_TO_DROP    TICKS_PER_SECOND
#define TICKS_TO_GIVE_UP (CONFIG_TORPOR_SENSOR_RADIO_PATIENCE * TICKS_PER_SECOND)

/* Setting the slow clock can take longer than the frame that it guards. */
#if IS_USED(MODULE_ZTIMER_USEC)
#  define CLOCK ZTIMER_USEC
#  define TICK  (US_PER_SEC / TICKS_PER_SECOND)
#else
#  define CLOCK ZTIMER_MSEC
#  define TICK  (MS_PER_SEC / TICKS_PER_SECOND)
#endif

#define GAVE_UP UINT32_C(0x7ad10ff5)

static void _tick(void *unused);
static void _inspect(event_t *unused);

static gnrc_netif_t *_netif;
static ztimer_t _timer = { .callback = _tick };
static event_t _inspection = { .handler = _inspect };
/* Since the interface's thread last found nothing to send */
static volatile uint16_t _ticks;

#ifdef CPU_NATIVE
static uint32_t _last_run;
#else
/* A reset leaves this RAM as it is. */
static volatile uint32_t _last_run __attribute__((section(".noinit")));
#endif

static bool _is_sending(void)
{
#if IS_USED(MODULE_NETDEV_NEW_API)
    if (_netif->tx_pkt) {
        return true;
    }
#endif
    return IS_USED(MODULE_GNRC_NETIF_PKTQ) && !gnrc_netif_pktq_empty(_netif);
}

/* Runs in the interface's thread. */
static void _inspect(event_t *unused)
{
    (void)unused;
    for (gnrc_pktsnip_t *frame; _ticks >= TICKS_TO_DROP && (frame = gnrc_netif_pktq_get(_netif));) {
        gnrc_pktbuf_release(frame);
    }
    if (!_is_sending()) {
        _ticks = 0;
    }
}

static void _tick(void *unused)
{
    (void)unused;
    if (++_ticks >= TICKS_TO_GIVE_UP) {
        torpor_guard_give_up();
    }
    event_post(&_netif->evq[GNRC_NETIF_EVQ_INDEX_PRIO_LOW], &_inspection);
    ztimer_set(CLOCK, &_timer, TICK);
}

void torpor_guard_start(gnrc_netif_t *netif)
{
    _netif = netif;
    if (!ztimer_is_set(CLOCK, &_timer)) {
        _ticks = 0;
        ztimer_set(CLOCK, &_timer, TICK);
    }
}

void torpor_guard_stop(void)
{
    ztimer_remove(CLOCK, &_timer);
}

void torpor_guard_drain(void)
{
    while (_is_sending()) {
        ztimer_sleep(ZTIMER_MSEC, 1);
    }
}

void torpor_guard_give_up(void)
{
    _last_run = GAVE_UP;
    while (1) {
        pm_reboot();
    }
}

static void _end_pause(void *unused)
{
    (void)unused;
}

bool torpor_guard_is_pausing(void)
{
    static ztimer_t pause;

    if (_last_run == GAVE_UP) {
        _last_run = 0;
        pause.callback = _end_pause;
        ztimer_set(ZTIMER_MSEC, &pause, CONFIG_TORPOR_SENSOR_RADIO_PATIENCE * MS_PER_SEC);
    }
    return ztimer_is_set(ZTIMER_MSEC, &pause);
}
