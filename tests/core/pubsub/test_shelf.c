#include <string.h>

#include "support/check.h"
#include "support/seeded.h"
#include "torpor/coap/shelf.h"

#define KEYS 8
#define SIZE 400

/* Each record is filled with its key's number, so that any mix-up shows. */
TEST(records_keep_their_bytes_while_others_come_grow_and_go)
{
    uint8_t bytes[SIZE];
    torpor_shelf_t shelf = { bytes, sizeof(bytes), 0 };
    size_t lens[KEYS] = { 0 };
    uint64_t seed = 1;

    for (unsigned step = 0; step < 5000; step++) {
        torpor_shelf_key_t key = { .hash = seeded_below(&seed, KEYS) };
        size_t len = seeded_below(&seed, step % 10 ? SIZE / 4 : SIZE);
        size_t kept = torpor_shelf_get(&shelf, &key, 0).len;
        uint8_t *record = torpor_shelf_reserve(&shelf, &key, len, 1);

        CHECK_EQ(record != NULL, len + TORPOR_SHELF_OVERHEAD <= SIZE);
        if (record) {
            memset(record + (kept < len ? kept : len), (int)key.hash, kept < len ? len - kept : 0);
            lens[key.hash] = len;
            CHECK(torpor_shelf_get(&shelf, &key, 0).data == record);
            CHECK(!torpor_shelf_get(&shelf, &key, 1).data);
        }
        for (key.hash = 0; key.hash < KEYS; key.hash++) {
            torpor_bytes_t held = torpor_shelf_get(&shelf, &key, 0);
            CHECK(!held.data || held.len == lens[key.hash]);
            for (size_t i = 0; i < held.len; i++) {
                CHECK_EQ(held.data[i], key.hash);
            }
        }
    }
}
