#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/store/torture.h"
#include "support/check.h"
#include "support/seeded.h"
#include "torpor/fresh/peer.h"

#define DATA_KEYS     5
#define KEY_COUNTER   0x100
#define KEY_PEER      0x101
#define ABSENT        0
#define CUTS_PER_CHIP 400
#define SMALLEST_CHIP 4096

static const torpor_peer_policy_t policy = { .max_jump = 1000, .reserve = 2, .window = 16 };

/* A value is named by the seed that it is made from. */
typedef struct {
    uint64_t value;
    uint64_t attempted; /* what a cut write may have made it; else the same as `value` */
} expected_t;

/* Everything but the flash; a copy restores it */
typedef struct {
    torpor_store_t store;
    torpor_counter_t counter;
    torpor_fresh_peer_t peer;
    expected_t records[DATA_KEYS];
    uint64_t handed_out;
    uint64_t accepted; /* the highest */
    bool open;
} state_t;

typedef struct {
    const emulated_geometry_t *geometry;
    emulated_flash_t *chip;
    state_t state;
    uint64_t seed;
    torture_tally_t *tally;
} rig_t;

static bool faultless(const torture_tally_t *tally)
{
    return !(tally->reused_numbers || tally->accepted_replays || tally->lost_records ||
             tally->failed_calls);
}

/* Mostly short, and one key's sometimes long. Blank and zero bytes try to pass as something else. */
static size_t make_value(uint8_t *out, unsigned key, uint64_t seed)
{
    bool is_long = key == 0 && seeded_below(&seed, 8) == 0;
    size_t len = seeded_below(&seed, is_long ? TORPOR_STORE_VALUE_MAX + 1 : 25);
    unsigned style = seeded_below(&seed, 8);

    for (size_t i = 0; i < len; i++) {
        out[i] = style == 0 ? 0xff : style == 1 ? 0 : (uint8_t)seeded_next(&seed);
    }
    return len;
}

/* Whether the call counts as having returned success. With the power off, nothing returns. */
static bool returned(rig_t *rig, int result)
{
    rig->tally->failed_calls += result < 0 && !rig->chip->off;
    return result >= 0 && !rig->chip->off;
}

static bool matches(unsigned key, uint64_t value, const uint8_t *got, int got_len)
{
    uint8_t wanted[TORPOR_STORE_VALUE_MAX];

    if (value == ABSENT) {
        return got_len == -ENOENT;
    }
    return got_len == (int)make_value(wanted, key, value) && memcmp(got, wanted, got_len) == 0;
}

static void verify_records(rig_t *rig)
{
    for (unsigned key = 0; key < DATA_KEYS; key++) {
        expected_t *expected = &rig->state.records[key];
        uint8_t got[TORPOR_STORE_VALUE_MAX];
        int len = torpor_store_get(&rig->state.store, key, got, sizeof(got));

        /* A cut write may show late, if all of its bits read blank at first, but never vanish. */
        if (!matches(key, expected->value, got, len)) {
            rig->tally->lost_records += !matches(key, expected->attempted, got, len);
            expected->value = expected->attempted;
        }
    }
}

static void verify_numbers(rig_t *rig)
{
    state_t *state = &rig->state;

    rig->tally->reused_numbers += torpor_counter_last(&state->counter) < state->handed_out;
    for (uint64_t behind = 0; behind <= policy.window && behind < state->accepted; behind++) {
        rig->tally->accepted_replays +=
            torpor_peer_check(&state->peer, state->accepted - behind) == TORPOR_FRESH;
    }
}

static void boot(rig_t *rig)
{
    state_t *state = &rig->state;

    state->open = returned(rig, torpor_store_open(&state->store, &rig->chip->flash)) &&
                  returned(rig, torpor_counter_open(&state->counter, &state->store, KEY_COUNTER)) &&
                  returned(rig, torpor_peer_open(&state->peer, &state->store, KEY_PEER, &policy));
    rig->tally->cuts_in_recovery += rig->chip->off;
    if (state->open) {
        verify_records(rig);
        verify_numbers(rig);
    }
}

/* Once a later write has returned, an earlier cut one has its outcome for good. */
static void settle_outcomes(rig_t *rig)
{
    for (unsigned key = 0; key < DATA_KEYS; key++) {
        rig->state.records[key].attempted = rig->state.records[key].value;
    }
}

static void change_record(rig_t *rig, unsigned key, uint64_t value)
{
    torpor_store_t *store = &rig->state.store;
    expected_t *expected = &rig->state.records[key];
    uint8_t bytes[TORPOR_STORE_VALUE_MAX];
    size_t len = make_value(bytes, key, value);

    /* The model has room for one undecided value of a key. */
    if (expected->attempted != expected->value) {
        value = expected->attempted;
        len = make_value(bytes, key, value);
    }
    expected->attempted = value;
    if (returned(rig, value == ABSENT ? torpor_store_delete(store, key) :
                                        torpor_store_put(store, key, bytes, len))) {
        expected->value = value;
        settle_outcomes(rig);
    }
}

static void take_numbers(rig_t *rig, unsigned count)
{
    uint64_t number;

    while (count-- && returned(rig, torpor_counter_next(&rig->state.counter, &number))) {
        rig->tally->reused_numbers += number <= rig->state.handed_out;
        rig->state.handed_out = number;
    }
}

static void receive(rig_t *rig, unsigned jump)
{
    uint64_t number = torpor_peer_highest(&rig->state.peer) + jump;

    if (returned(rig, torpor_peer_accept(&rig->state.peer, number))) {
        rig->tally->accepted_replays += number <= rig->state.accepted;
        rig->state.accepted = number;
    }
}

/* Flash that takes no second write cannot overwrite a sector that it cannot erase. */
static void purge(rig_t *rig)
{
    int result = torpor_store_purge(&rig->state.store);

    if (result != -EROFS || !rig->state.store.retired ||
        rig->geometry->rewrite != EMULATED_REWRITE_NEVER) {
        returned(rig, result);
    }
}

/* Does the one thing that `choice` stands for; a device that is down can only boot. */
static void step(rig_t *rig, uint64_t choice)
{
    unsigned what = seeded_below(&choice, 40);

    if (!rig->state.open || what < 4) {
        boot(rig);
    }
    else if (what < 20) {
        change_record(rig, seeded_below(&choice, DATA_KEYS), seeded_next(&choice) | 1);
    }
    else if (what < 23) {
        change_record(rig, seeded_below(&choice, DATA_KEYS), ABSENT);
    }
    else if (what < 31) {
        take_numbers(rig, 1 + seeded_below(&choice, 12));
    }
    else if (what < 39 || seeded_below(&choice, 4)) {
        receive(rig, 1 + seeded_below(&choice, 4));
    }
    else {
        purge(rig);
    }
}

/* Runs a step under whatever cut is set, restores power, and tells whether the cut came. */
static bool was_cut(rig_t *rig, uint64_t choice)
{
    step(rig, choice);
    bool cut = rig->chip->off;
    emulated_flash_power_on(rig->chip);
    rig->tally->cuts += cut;
    rig->state.open &= !cut;
    return cut;
}

/* Unstable bits get their chance to show: the store is used, and opened again. */
static void live_on(rig_t *rig)
{
    for (unsigned i = 0; i < 3 && faultless(rig->tally); i++) {
        was_cut(rig, seeded_next(&rig->seed));
        rig->state.open &= i != 1;
    }
}

/* Tries one step with a cut at each of its operations, and ends with the step done. */
static void sweep(rig_t *rig, unsigned depth) // NOLINT(misc-no-recursion): two levels at most
{
    emulated_flash_t *before = emulated_flash_new(rig->geometry, rig->chip->size, 0);
    const state_t state = rig->state;
    uint64_t choice = seeded_next(&rig->seed);

    emulated_flash_copy(before, rig->chip);
    for (uint64_t operations = 0; faultless(rig->tally); operations++) {
        emulated_flash_cut_after(rig->chip, operations);
        if (!was_cut(rig, choice)) {
            break;
        }
        if (depth > 1) {
            sweep(rig, depth - 1);
        }
        live_on(rig);
        emulated_flash_copy(rig->chip, before);
        rig->state = state;
    }
    emulated_flash_free(before);
}

static void chain(rig_t *rig)
{
    size_t sectors_to_erase = rig->chip->flash.sector_count / 2;

    switch (seeded_below(&rig->seed, 6)) {
    case 0:
        emulated_flash_cut_after(rig->chip, seeded_below(&rig->seed, 6));
        break;
    case 1:
        emulated_flash_cut_after(rig->chip, seeded_below(&rig->seed, sectors_to_erase + 50));
        break;
    case 2:
        emulated_flash_cut_at_turn(rig->chip, seeded_below(&rig->seed, 3));
        break;
    case 3:
        emulated_flash_cut_at_turn(rig->chip, sectors_to_erase + seeded_below(&rig->seed, 4));
        break;
    default:
        break;
    }
    was_cut(rig, seeded_next(&rig->seed));
}

static void wear_out(rig_t *rig, unsigned half)
{
    unsigned sectors = rig->chip->flash.sector_count / 2;

    rig->chip->faults[half * sectors + seeded_below(&rig->seed, sectors)] =
        EMULATED_NO_ERASE + seeded_below(&rig->seed, 3);
}

static size_t chip_size(const emulated_geometry_t *geometry, torture_mode_t mode)
{
    size_t size = (mode == TORTURE_WORN ? 4 : 2) * (size_t)geometry->sector_size;
    size_t smallest = (mode == TORTURE_WORN ? 2 : 1) * (size_t)SMALLEST_CHIP;

    return size > smallest ? size : smallest;
}

static void torture_chip(rig_t *rig, torture_mode_t mode, uint64_t until)
{
    /* Some chips are cut from their first boot, and the others when they have been in use. */
    unsigned steps_in_peace = seeded_below(&rig->seed, 4) * seeded_below(&rig->seed, 100);

    for (unsigned steps = 0; rig->tally->cuts < until && faultless(rig->tally); steps++) {
        if (mode == TORTURE_WORN && (steps == 20 || steps == 200)) {
            wear_out(rig, steps == 20);
        }
        if (steps < steps_in_peace) {
            was_cut(rig, seeded_next(&rig->seed));
        }
        else if (mode == TORTURE_SWEEP || mode == TORTURE_NESTED) {
            sweep(rig, mode == TORTURE_NESTED ? 2 : 1);
        }
        else {
            chain(rig);
        }
    }
}

void torture(const emulated_geometry_t *geometry, torture_mode_t mode, uint64_t cuts, uint64_t seed,
             torture_tally_t *tally)
{
    uint64_t until = tally->cuts + cuts;

    while (tally->cuts < until && faultless(tally)) {
        rig_t rig = { .geometry = geometry, .seed = seeded_next(&seed), .tally = tally };
        uint64_t share = until - tally->cuts < CUTS_PER_CHIP ? until - tally->cuts : CUTS_PER_CHIP;
        rig.chip = emulated_flash_new(geometry, chip_size(geometry, mode), seeded_next(&seed));
        torture_chip(&rig, mode, tally->cuts + share);
        emulated_flash_free(rig.chip);
    }
}

int torture_main(int argc, char **argv)
{
    static const char *const modes[TORTURE_MODES] = { "sweep", "nested", "chain", "worn" };
    torture_tally_t tally = { 0 };
    torture_mode_t mode = 0;

    CHECK(argc == 5);
    while (strcmp(modes[mode], argv[2]) != 0) {
        CHECK(++mode < TORTURE_MODES);
    }
    torture(emulated_geometry(argv[1]), mode, strtoull(argv[3], NULL, 10),
            strtoull(argv[4], NULL, 10), &tally);
    printf("{\"power_cuts\": %" PRIu64 ", \"cuts_in_recovery\": %" PRIu64
           ", \"reused_numbers\": %" PRIu64 ", \"accepted_replays\": %" PRIu64
           ", \"lost_records\": %" PRIu64 ", \"failed_calls\": %" PRIu64 "}\n",
           tally.cuts, tally.cuts_in_recovery, tally.reused_numbers, tally.accepted_replays,
           tally.lost_records, tally.failed_calls);
    return 0;
}
