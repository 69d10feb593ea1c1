#include <stdlib.h>

#include "core/pubsub/site.h"
#include "core/pubsub/week.h"
#include "support/check.h"
#include "support/seeded.h"

#define INTERVAL     600
#define WAKES        (7 * 24 * 3600 / INTERVAL)
#define CALM_WAKES   60 /* after the week, to let the backlog drain */
#define OUTAGE_MAX   72 /* wake-ups: twelve hours */
#define OUTAGE_APART 60
#define NUMBERS      65536

enum {
    TAKEN = 1,
    STORED = 2,
    SKIPPED = 4,
    BATCH = 8,
};

typedef struct {
    node_t *node;
    uint8_t commands;
    uint64_t first; /* the first and the last number within the week */
    uint64_t last;
    uint8_t numbers[NUMBERS];
    int64_t values[NUMBERS];
} ledger_t;

static bool one_in(site_t *site, uint32_t odds)
{
    return seeded_below(&site->seed, odds) == 0;
}

static void wake(week_t *week, ledger_t *ledger, bool calm)
{
    node_t *node = ledger->node;
    site_t *site = node->site;
    bool cut = !calm && one_in(site, 40);

    if (cut) {
        bool in_backlog = node->backlog_flash && one_in(site, 2);
        emulated_flash_cut_after(in_backlog ? node->backlog_flash : node->flash,
                                 seeded_below(&site->seed, 30));
    }
    if (!calm && one_in(site, 50) &&
        site_command(site, node, ledger->commands + 1) == TORPOR_COAP_CREATED) {
        ledger->commands++;
    }

    int64_t value = (int64_t)seeded_below(&site->seed, 100000);
    int result = node_publish(node, seeded_below(&site->seed, 2), value);
    bool survived = node_powered(node);
    if (result >= 0 && survived && !calm) {
        CHECK(node->sensor.last < NUMBERS);
        ledger->numbers[node->sensor.last] |= TAKEN;
        ledger->values[node->sensor.last] = value;
        ledger->first = ledger->first ? ledger->first : node->sensor.last;
        ledger->last = node->sensor.last;
    }
    if (cut) {
        week->power_cuts++;
        CHECK_EQ(node_boot(node), 0);
    }
}

static void mark_stored(void *context, const torpor_record_t *record)
{
    ledger_t *ledger = context;

    CHECK(record->counter < NUMBERS);
    if (ledger->numbers[record->counter] & TAKEN) {
        CHECK_EQ(record->value.mantissa, ledger->values[record->counter]);
    }
    ledger->numbers[record->counter] |= STORED;
}

static void mark_skipped(void *context, uint64_t number)
{
    CHECK(number < NUMBERS);
    ((ledger_t *)context)->numbers[number] |= SKIPPED;
}

static bool mark(void *context, const torpor_publication_t *publication)
{
    ledger_t *ledger = context;
    const site_t *site = ledger->node->site;
    torpor_cose_t cose;

    if (!torpor_bytes_equal((torpor_bytes_t){ site->slots[publication->slot].identity, 16 },
                            ledger->node->sensor.identity, TORPOR_IDENTITY_SIZE)) {
        return true;
    }
    CHECK_EQ(torpor_cose_parse(&cose, publication->object), 0);
    CHECK_EQ(torpor_reading_visit(&cose, mark_stored, ledger), 0);
    if (cose.header.type == TORPOR_TYPE_BATCH) {
        site_visit_skipped(&cose, mark_skipped, ledger);
        ledger->numbers[cose.header.counter] |= BATCH;
    }
    return true;
}

static void audit(week_t *week, ledger_t *ledger)
{
    const node_t *node = ledger->node;
    const torpor_broker_storage_t *storage = &node->site->config.storage;
    const torpor_publication_t all = { .slot = TORPOR_BROKER_ANY_SLOT };

    CHECK_EQ(storage->history(storage->context, &all, mark, ledger), 0);
    for (uint64_t number = ledger->first; number <= ledger->last; number++) {
        uint8_t marks = ledger->numbers[number];
        week->readings += (marks & TAKEN) != 0;
        week->lost += (marks & TAKEN) && !(marks & STORED);
        week->false_skips += (marks & SKIPPED) && (marks & (TAKEN | STORED));
        week->unexplained += marks == 0;
    }
    week->commands += ledger->commands;
    for (unsigned i = 0; i < SITE_COMMANDS; i++) {
        week->commands_run += node->runs[i] > 0;
        week->commands_twice += node->runs[i] > 1;
    }
    unsigned erases = node->backlog_flash ? emulated_flash_wear(node->backlog_flash) : 0;
    week->backlog_erases = erases > week->backlog_erases ? erases : week->backlog_erases;
}

week_t week_run(uint64_t seed, unsigned sensors, uint16_t backlog)
{
    site_t *site = site_new(seed, true);
    ledger_t *ledgers = calloc(sensors, sizeof(*ledgers));
    week_t week = { 0 };
    unsigned outage_ends = 0;

    CHECK(ledgers);
    for (unsigned i = 0; i < sensors; i++) {
        ledgers[i].node = node_new(site, TORPOR_CURVE_25519, backlog);
        CHECK_EQ(node_publish(ledgers[i].node, 0, 0), TORPOR_SENSOR_CONFIRMED);
    }
    for (unsigned n = 0; n < WAKES + CALM_WAKES; n++) {
        bool calm = n >= WAKES;
        if (!calm && n > outage_ends + OUTAGE_APART && one_in(site, 60)) {
            outage_ends = n + 1 + seeded_below(&site->seed, OUTAGE_MAX);
            week.outages++;
        }
        site->down = !calm && n < outage_ends;
        site->loss_percent = calm ? 0 : 10;
        for (unsigned i = 0; i < sensors; i++) {
            wake(&week, &ledgers[i], calm);
        }
        /* Before the commit, so that the readings just received are lost. */
        if (!calm && one_in(site, 70)) {
            site_reboot_broker(site);
            week.broker_reboots++;
        }
        site_pass(site, INTERVAL);
    }
    for (unsigned i = 0; i < sensors; i++) {
        audit(&week, &ledgers[i]);
        node_free(ledgers[i].node);
    }
    free(ledgers);
    site_free(site);
    return week;
}
