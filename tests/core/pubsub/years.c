#include <errno.h>
#include <stdlib.h>

#include "core/pubsub/years.h"
#include "support/check.h"
#include "support/seeded.h"
#include "torpor/session.h"

#define HOUR 3600
#define DAY  (24 * HOUR)

/* As torpor_flash and the sensor's defaults set them on samr21-xpro */
#define REGION_SIZE   16384
#define CONFIRM_EVERY 16

/* Mean seconds between events, and their longest duration */
#define OUTAGE_EVERY  (14 * DAY)
#define OUTAGE_MAX    (12 * HOUR)
#define LOW_EVERY     (60 * DAY)
#define LOW_MAX       (3 * DAY)
#define CUT_EVERY     (7 * DAY)
#define LOW_CUT_EVERY DAY
#define REBOOT_EVERY  (30 * DAY)

#define LOSS_PERCENT   5
#define CUT_WRITES_MAX 4
#define CALM_WAKES     60 /* at the end, to let the backlog drain */

/* CoAP's header and payload marker; the largest delta or length in an option's first byte */
#define COAP_OVERHEAD    5
#define SHORT_OPTION_MAX 12

enum {
    CARRIED = 1,
    SKIPPED = 2,
    LOW = 4,
};

typedef struct {
    uint8_t cause;
    bool stored;
    uint32_t number; /* 0 if it got none */
} wake_t;

typedef struct {
    const years_plan_t *plan;
    years_t result;
    site_t *site;
    node_t *node;
    uint64_t seed; /* apart from the site's, so that the weather is the same with a backlog */
    torpor_broker_storage_t storage;
    wake_t *wakes; /* a reading's value is its index here */
    uint8_t *numbers;
    size_t number_count;
    uint64_t highest; /* on the air */
    uint32_t outage_ends;
    uint32_t low_ends;
    unsigned silence;
    bool open;
    bool cut_due;
} run_t;

static const node_board_t *board_of(const years_plan_t *plan)
{
    static const node_board_t samr21 = { &EMULATED_SAMD21, REGION_SIZE, REGION_SIZE };

    return plan->board ? plan->board : &samr21;
}

static bool comes(run_t *run, uint32_t every)
{
    return seeded_below(&run->seed, every) < run->plan->interval * run->plan->haste;
}

static uint8_t *marks_of(run_t *run, uint64_t number)
{
    CHECK(number < run->number_count);
    return &run->numbers[number];
}

static size_t coap_length(const torpor_coap_t *message)
{
    size_t len = COAP_OVERHEAD + message->token_len + message->payload.len;

    for (unsigned i = 0; i < message->option_count; i++) {
        unsigned delta = message->options[i].number - (i ? message->options[i - 1].number : 0);
        size_t value = torpor_coap_value(&message->options[i]).len;
        len += 1 + (delta > SHORT_OPTION_MAX) + (value > SHORT_OPTION_MAX) + value;
    }
    return len;
}

/* The number of an update or a registration, or 0 for a hello */
static uint64_t number_of(const run_t *run, const torpor_coap_t *request)
{
    const uint8_t *envelope = request->payload.data;
    uint64_t number = run->node->sensor.counter.last;

    if (request->code == TORPOR_COAP_PUT) {
        CHECK_EQ(envelope[1] << 8 | envelope[2], number & UINT16_MAX);
        return number;
    }
    torpor_cose_t cose;
    return torpor_cose_parse(&cose, request->payload) == 0 ? cose.header.counter : 0;
}

static void overhear(void *context, const torpor_coap_t *request, bool first)
{
    run_t *run = context;
    uint64_t number = first ? number_of(run, request) : 0;

    CHECK(coap_length(request) < SITE_BUF_SIZE);
    run->result.datagrams[coap_length(request)]++;
    if (number > run->highest) {
        run->result.counter_wraps += (uint16_t)number < (uint16_t)run->highest;
        run->highest = number;
    }
    else {
        run->result.reused += number > 0;
    }
}

static void note_stored(void *context, const torpor_record_t *record)
{
    run_t *run = context;

    CHECK(record->value.mantissa >= 0 && record->value.mantissa < run->result.wakes + CALM_WAKES);
    wake_t *wake = &run->wakes[record->value.mantissa];
    CHECK(wake->number == 0 || wake->number == record->counter);
    wake->stored = true;
    *marks_of(run, record->counter) |= CARRIED;
}

static void note_skipped(void *context, uint64_t number)
{
    *marks_of(context, number) |= SKIPPED;
}

/* The broker's flash keeps no history, so this stands between them and keeps the books. */
static run_t *books;

static int append(void *context, const torpor_publication_t *publication, bool latest)
{
    torpor_cose_t cose;

    CHECK_EQ(torpor_cose_parse(&cose, publication->object), 0);
    CHECK_EQ(torpor_reading_visit(&cose, note_stored, books), 0);
    if (cose.header.type == TORPOR_TYPE_BATCH) {
        site_visit_skipped(&cose, note_skipped, books);
    }
    books->silence = 0;
    return books->storage.append(context, publication, latest);
}

static void keep_books(run_t *run)
{
    books = run;
    run->storage = run->site->config.storage;
    run->site->config.storage.append = append;
}

static void set_veto(node_t *node, bool veto)
{
    node->flash->veto = veto;
    if (node->backlog_flash) {
        node->backlog_flash->veto = veto;
    }
}

static uint64_t operations_on(const emulated_flash_t *chip)
{
    uint64_t count = chip ? chip->writes : 0;

    for (unsigned i = 0; chip && i < chip->flash.sector_count; i++) {
        count += chip->erases[i];
    }
    return count;
}

static uint64_t flash_operations(const node_t *node)
{
    return operations_on(node->flash) + operations_on(node->backlog_flash);
}

/* RAM is lost, and the steady clock restarts so that it wraps within `seconds`. */
static void reset(run_t *run, uint32_t seconds)
{
    run->open = false;
    run->node->clock_offset = 0 - run->site->seconds - 1 - seeded_below(&run->seed, seconds);
    run->result.power_cuts++;
}

static void change_weather(run_t *run)
{
    site_t *site = run->site;
    uint32_t now = site->seconds;

    if (now >= run->outage_ends && comes(run, OUTAGE_EVERY)) {
        uint32_t length = 1 + seeded_below(&run->seed, OUTAGE_MAX);
        run->outage_ends = now + length;
        /* Every other outage starts with a power failure that resets the sensor too. */
        if (run->result.outages++ % 2) {
            reset(run, length);
        }
    }
    if (now >= run->low_ends && comes(run, LOW_EVERY)) {
        run->low_ends = now + 1 + seeded_below(&run->seed, LOW_MAX / run->plan->haste);
        run->result.low_periods++;
    }
    if (comes(run, REBOOT_EVERY)) {
        site_reboot_broker(site);
        keep_books(run);
        run->result.broker_reboots++;
    }
    bool low = now < run->low_ends;
    set_veto(run->node, low);
    site->down = now < run->outage_ends || (now >= DAY && now < DAY * (1 + run->plan->dark_days));
    run->cut_due = comes(run, low ? LOW_CUT_EVERY : CUT_EVERY);
}

/*
 * Few wake-ups write to the sensor's own store, but the first after a boot does. So a brown-out is
 * a reset, and then a second cut within the first writes.
 */
static void brown_out(run_t *run)
{
    node_t *node = run->node;
    bool in_backlog = seeded_below(&run->seed, 2) && node->backlog_flash;
    uint32_t writes = seeded_below(&run->seed, CUT_WRITES_MAX);

    reset(run, CUT_EVERY);
    run->open = node_boot(node) == 0;
    emulated_flash_cut_after(in_backlog ? node->backlog_flash : node->flash, writes);
}

static void wake_up(run_t *run, unsigned index)
{
    node_t *node = run->node;
    wake_t *wake = &run->wakes[index];
    bool low = node->flash->veto;
    uint64_t operations = low ? flash_operations(node) : 0;

    if (run->cut_due) {
        brown_out(run);
    }
    run->open = run->open || node_boot(node) == 0;
    CHECK(run->open || low);

    uint64_t before = node->sensor.last;
    int result = run->open ? node_publish(node, 0, index) : -EAGAIN;
    if (node->sensor.last != before && node_powered(node)) {
        wake->number = (uint32_t)node->sensor.last;
        *marks_of(run, wake->number) |= low ? CARRIED | LOW : CARRIED;
    }
    wake->cause = run->site->down ? YEARS_OUTAGE :
                  low             ? YEARS_LOW_VOLTAGE :
                  run->cut_due    ? YEARS_POWER_CUT :
                                    YEARS_RADIO_LOSS;
    if (low) {
        run->result.low_wakes++;
        run->result.refused_wakes += result == -EAGAIN && wake->number == 0;
        run->result.low_writes += flash_operations(node) - operations;
    }
    if (run->cut_due) {
        run->result.torn_writes += !node_powered(node);
        reset(run, CUT_EVERY);
    }
}

static void sleep_an_interval(run_t *run)
{
    years_t *result = &run->result;
    uint32_t clock = run->site->seconds + run->node->clock_offset;

    if (run->open && clock + run->plan->interval < clock) {
        result->clock_wraps++;
        result->clock_wraps_in_backoff += run->node->sensor.backoff > 0;
    }
    if (run->silence > result->longest_silence) {
        result->longest_silence = run->silence;
    }
    run->silence = run->site->down || run->node->flash->veto ? 0 : run->silence + 1;
    site_pass(run->site, run->plan->interval);
}

static void live(run_t *run)
{
    const years_plan_t *plan = run->plan;
    node_t *node = run->node;
    emulated_flash_t *image =
        emulated_flash_new(board_of(plan)->geometry, board_of(plan)->store_size, plan->seed);

    emulated_flash_copy(image, node->flash);
    run->site->loss_percent = LOSS_PERCENT;
    for (unsigned i = 0; i < run->result.wakes; i++) {
        if (plan->undo_day > 0 && i == plan->undo_day * DAY / plan->interval) {
            emulated_flash_copy(node->flash, image);
            reset(run, CUT_EVERY);
        }
        change_weather(run);
        wake_up(run, i);
        sleep_an_interval(run);
    }
    emulated_flash_free(image);

    run->site->loss_percent = 0;
    run->site->down = run->cut_due = false;
    set_veto(node, false);
    node->overhear = NULL;
    for (unsigned i = 0; i < CALM_WAKES; i++) {
        wake_up(run, run->result.wakes + i);
        sleep_an_interval(run);
    }
}

static void audit(run_t *run)
{
    years_t *result = &run->result;
    const node_t *node = run->node;

    for (unsigned i = 0; i < result->wakes; i++) {
        result->lost[run->wakes[i].cause] += !run->wakes[i].stored;
    }
    for (size_t number = 0; number < run->number_count; number++) {
        result->false_skips += run->numbers[number] == (CARRIED | SKIPPED);
        result->low_skips += run->numbers[number] == (CARRIED | SKIPPED | LOW);
    }
    result->registrations = run->site->registrations;
    result->store_erases = emulated_flash_wear(node->flash);
    result->capacity = node->sensor.backlog.wanted;
    result->backlog_erases = node->backlog_flash ? emulated_flash_wear(node->backlog_flash) : 0;
}

years_t years_run(const years_plan_t *plan)
{
    run_t run = { .plan = plan, .seed = ~plan->seed, .site = site_new(plan->seed, false) };

    run.result.wakes = plan->days * DAY / plan->interval;
    /* Batches, registrations and reboots take numbers too. */
    run.number_count = 4 * (size_t)run.result.wakes + UINT16_MAX;
    run.numbers = calloc(run.number_count, sizeof(*run.numbers));
    run.wakes = calloc(run.result.wakes + CALM_WAKES, sizeof(*run.wakes));
    CHECK(run.numbers && run.wakes);
    run.node = node_new_on(board_of(plan), run.site, TORPOR_CURVE_25519, plan->backlog);
    run.node->config.interval = plan->interval;
    run.node->config.confirm_every = plan->confirm_every ? plan->confirm_every : CONFIRM_EVERY;
    run.node->overhear = overhear;
    run.node->overhear_context = &run;
    keep_books(&run);

    live(&run);
    audit(&run);

    books = NULL;
    node_free(run.node);
    site_free(run.site);
    free(run.wakes);
    free(run.numbers);
    return run.result;
}
