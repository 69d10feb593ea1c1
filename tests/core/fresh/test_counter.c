#include "core/store/fixture.h"
#include "torpor/fresh.h"
#include "torpor/fresh/number.h"

#define KEY 1

static torpor_counter_t counter;

static void reboot(void)
{
    CHECK_EQ(reopen(), 0);
    CHECK_EQ(torpor_counter_open(&counter, &store, KEY), 0);
}

static void start(void)
{
    new_chip(&EMULATED_NRF52, 16384);
    reboot();
}

static uint64_t next(void)
{
    uint64_t number;

    CHECK_EQ(torpor_counter_next(&counter, &number), 0);
    return number;
}

static uint64_t in_flash(void)
{
    uint64_t number;

    CHECK_EQ(torpor_number_load(&store, KEY, &number), 0);
    return number;
}

TEST(numbers_run_from_one_and_flash_is_always_a_little_ahead)
{
    unsigned writes = 0;
    uint64_t covered = 0;

    start();
    CHECK_EQ(torpor_counter_last(&counter), 0);
    for (uint64_t wanted = 1; wanted <= 20000; wanted++) {
        CHECK_EQ(next(), wanted);
        writes += in_flash() != covered;
        covered = in_flash();
        CHECK(covered >= wanted && covered < wanted + CONFIG_TORPOR_FRESH_STEP_MAX);
    }
    CHECK(writes < 30);
}

TEST(a_boot_loop_skips_few_numbers)
{
    start();
    for (unsigned boots = 0; boots < 500; boots++) {
        CHECK_EQ(next(), 1 + boots * CONFIG_TORPOR_FRESH_STEP_FIRST);
        reboot();
        reboot();
    }
}

TEST(counters_are_independent)
{
    torpor_counter_t other;
    uint64_t number;

    start();
    CHECK_EQ(next(), 1);
    CHECK_EQ(torpor_counter_open(&other, &store, KEY + 1), 0);
    CHECK_EQ(torpor_counter_next(&other, &number), 0);
    CHECK_EQ(number, 1);
    CHECK_EQ(next(), 2);
}

TEST(advancing_lasts_and_never_goes_back)
{
    start();
    CHECK_EQ(next(), 1);
    CHECK_EQ(torpor_counter_advance(&counter, 7), 0);
    CHECK_EQ(next(), 8);
    CHECK_EQ(next(), 9);
    CHECK(in_flash() >= 9);
    CHECK_EQ(torpor_counter_advance(&counter, UINT32_MAX - 1), 0);
    reboot();
    CHECK_EQ(torpor_counter_advance(&counter, 5), 0);
    CHECK_EQ(next(), UINT32_MAX);
    reboot();
    CHECK_EQ(next(), (uint64_t)UINT32_MAX + CONFIG_TORPOR_FRESH_STEP_FIRST);
}

TEST(exhaustion_is_an_error_for_good)
{
    uint64_t number;

    start();
    CHECK_EQ(torpor_counter_advance(&counter, UINT64_MAX - 2), 0);
    CHECK(next() == UINT64_MAX - 1);
    CHECK(next() == UINT64_MAX);
    CHECK_EQ(torpor_counter_next(&counter, &number), -EOVERFLOW);
    reboot();
    CHECK_EQ(torpor_counter_next(&counter, &number), -EOVERFLOW);
}

TEST(without_writes_only_the_reserved_numbers_are_handed_out)
{
    uint64_t number;

    start();
    next();
    chip->veto = true;
    while (torpor_counter_last(&counter) < CONFIG_TORPOR_FRESH_STEP_FIRST) {
        next();
    }
    CHECK_EQ(torpor_counter_next(&counter, &number), -EAGAIN);
    chip->veto = false;
    CHECK_EQ(next(), CONFIG_TORPOR_FRESH_STEP_FIRST + 1);
}

TEST(a_record_that_is_no_counter_gives_no_numbers)
{
    uint64_t number;

    start();
    for (unsigned i = 0; i < 2; i++) {
        put_text(KEY, i ? "longer than a number" : "");
        CHECK_EQ(torpor_counter_open(&counter, &store, KEY), -EBADMSG);
        CHECK_EQ(torpor_counter_next(&counter, &number), -EOVERFLOW);
    }
}

/* No record can show that those after it were erased, so doc/spec/store.md gives this bound. */
TEST(an_erased_end_of_the_log_never_goes_back_past_the_last_compaction)
{
    uint64_t compacted = 0;
    unsigned undone = 0;
    unsigned refused = 0;

    start();
    for (uint32_t first = store.log.generation; store.log.generation == first;) {
        reboot();
        next();
        compacted = in_flash();
    }
    while (next() < compacted + 20000) {
    }
    uint64_t highest = in_flash();
    size_t bank = store.log.blocks & 1 ? 0 : chip->size / 2;

    for (size_t end = store.log.end; end > 0; end -= sizeof(uint32_t)) {
        emulated_flash_t *whole = emulated_flash_new(&EMULATED_NRF52, chip->size, 1);
        emulated_flash_copy(whole, chip);
        memset(chip->bytes + bank + end, 0xff, chip->size / 2 - end);
        if (reopen() == 0) {
            CHECK(in_flash() >= compacted);
            undone += in_flash() < highest;
        }
        else {
            refused++;
        }
        emulated_flash_copy(chip, whole);
        emulated_flash_free(whole);
    }
    CHECK(undone > 0 && refused > 0);
}
