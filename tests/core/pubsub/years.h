/* One samr21-xpro sensor and its broker for years, with outages, brown-outs and clocks that wrap. */

#pragma once

#include <stdint.h>

#include "core/pubsub/site.h"

typedef struct {
    uint64_t seed;
    unsigned days;
    unsigned interval;      /* seconds */
    uint16_t backlog;       /* most readings, or 0 for none */
    unsigned haste;         /* trouble comes this many times as often as usual */
    uint16_t confirm_every; /* optional: in place of the default */
    unsigned dark_days;     /* optional: an outage that starts on the second day */
    unsigned undo_day; /* optional: the flash goes back to the first day's image, as it never may */
    const node_board_t *board; /* optional: another flash than samr21-xpro's */
} years_plan_t;

/* What was wrong at a wake-up. The last that applies counts. */
typedef enum {
    YEARS_RADIO_LOSS,
    YEARS_POWER_CUT,
    YEARS_LOW_VOLTAGE,
    YEARS_OUTAGE,
    YEARS_CAUSES
} years_cause_t;

typedef struct {
    unsigned wakes;
    unsigned outages;
    unsigned broker_reboots;
    unsigned power_cuts;
    unsigned torn_writes; /* power cuts that fell in a write or an erase */
    unsigned low_periods;
    unsigned low_wakes;
    unsigned refused_wakes; /* at which the veto left the sensor without a number */
    unsigned clock_wraps;
    unsigned clock_wraps_in_backoff;
    unsigned counter_wraps; /* of the 16 bits on the air */

    unsigned lost[YEARS_CAUSES]; /* wake-ups whose reading the broker never stored */
    unsigned reused;             /* numbers on the air that were not above all earlier ones */
    unsigned low_writes;         /* writes and erases under the veto */
    unsigned false_skips;        /* numbers of readings that a batch says carried none */
    unsigned low_skips;          /* the same, but taken under the veto, when nothing can be noted */
    unsigned longest_silence; /* wake-ups in a row with voltage and network, and nothing stored */
    unsigned registrations;
    unsigned store_erases; /* of the most worn sector */
    unsigned backlog_erases;
    unsigned capacity;                 /* of the backlog */
    unsigned datagrams[SITE_BUF_SIZE]; /* sent, by the length of their CoAP message */
} years_t;

years_t years_run(const years_plan_t *plan);
