/*
 * SPDX-License-Identifier: MIT
 */

/* The sensor on an event queue. */

#include "internal.h"
#include "ztimer.h"

static void _run(event_t *event);
static void _ring(void *unused);

static event_queue_t *_queue;
static event_t _event = { .handler = _run };
static ztimer_t _timer = { .callback = _ring };
static void (*_sample)(void *context);
static void *_context;

static void _rouse(void)
{
    event_post(_queue, &_event);
}

static void _ring(void *unused)
{
    (void)unused;
    _rouse();
}

static void _run(event_t *event)
{
    (void)event;
    bool interval_ended;

    torpor_power_work_begin();
    uint32_t ms = torpor_mailbox_serve(&interval_ended);
    if (ms == 0 && _sample) {
        _sample(_context);
    }
    ztimer_set(ZTIMER_MSEC, &_timer, ms);
    torpor_power_work_end();
}

void torpor_node_start(event_queue_t *queue, void (*sample)(void *context))
{
    assert(!_queue);
    _queue = queue;
    _sample = sample;
    _context = torpor_mailbox_attach(_rouse);
    torpor_power_idle();
    torpor_node_wake();
}
