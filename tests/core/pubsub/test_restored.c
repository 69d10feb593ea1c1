#include <errno.h>
#include <string.h>

#include "core/pubsub/site.h"
#include "support/check.h"

#define LAST_READING 100

static void count_updates(void *count, const torpor_coap_t *request, bool first)
{
    *(unsigned *)count += first && request->code == TORPOR_COAP_PUT;
}

TEST(a_restored_flash_costs_one_repeated_number_and_then_stops_the_readings)
{
    site_t *site = site_new(7, false);
    node_t *node = node_new(site, TORPOR_CURVE_25519, 0);
    node_t *copy = node_new(site, TORPOR_CURVE_25519, 0);
    unsigned updates = 0;

    /* The copy's flash becomes that of the node at its first reading. */
    CHECK_EQ(node_publish(node, 0, 1), TORPOR_SENSOR_CONFIRMED);
    memcpy(copy->flash->bytes, node->flash->bytes, node->flash->size);
    for (int value = 2; value <= LAST_READING; value++) {
        CHECK(node_publish(node, 0, value) >= 0);
    }

    copy->overhear = count_updates;
    copy->overhear_context = &updates;
    CHECK_EQ(node_boot(copy), 0);
    CHECK_EQ(node_publish(copy, 0, -1), -EALREADY);
    for (int boots = 0; boots < 3; boots++) {
        CHECK(node_publish(copy, 0, -1) < 0);
        site_pass(site, 3600);
        CHECK_EQ(node_boot(copy), 0);
    }
    CHECK_EQ(updates, 1);
    CHECK_EQ(node_served(node), LAST_READING);
    node_free(copy);
    node_free(node);
    site_free(site);
}
