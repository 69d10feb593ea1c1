/*
 * SPDX-License-Identifier: MIT
 */

/* Opening, closing and the clock. */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"

#define SLOTS_MAX (1UL << 20)
#define CHORES_MS 1000

int torpor_broker_open(torpor_broker_t *broker, const torpor_broker_config_t *config,
                       torpor_now_t now)
{
    memset(broker, 0, sizeof(*broker));
    broker->config = config;
    broker->now = now;
    if (config->shelf) {
        size_t quarter = config->shelf_size / 4;
        broker->answers = (torpor_shelf_t){ config->shelf, quarter, 0 };
        broker->transfers = (torpor_shelf_t){ config->shelf + quarter, 3 * quarter, 0 };
    }
    if (config->slot_count == 0 || config->slot_count > SLOTS_MAX) {
        return -EINVAL;
    }

    int result = torpor_rng_read(config->rng, broker->echo_key, sizeof(broker->echo_key));
    result =
        result < 0 ? result : torpor_rng_read(config->rng, &broker->hash_seed, sizeof(uint32_t));
    /* So that a listing's ETag differs from those of the run before. */
    result = result < 0 ? result : torpor_rng_read(config->rng, &broker->version, sizeof(uint32_t));
    result = result < 0 ? result : torpor_broker_load_keys(broker);
    result = result < 0 ? result : torpor_slots_load(broker, config->slot_count);
    if (result < 0) {
        torpor_wipe(broker, sizeof(*broker));
        return result;
    }
    /* A sensor that cannot be deleted now is still hidden, and reading must work on a full disk. */
    torpor_broker_review(broker);
    return 0;
}

int torpor_broker_close(torpor_broker_t *broker)
{
    int result = torpor_broker_commit(broker);

    torpor_broker_forget(broker, NULL, NULL);
    torpor_wipe(broker, sizeof(*broker));
    return result;
}

uint32_t torpor_broker_poll(torpor_broker_t *broker, torpor_now_t now)
{
    bool chores = now.ms >= broker->chores_at;

    broker->now = now;
    if (!broker->uncommitted || now.ms >= broker->commit_at || chores) {
        torpor_broker_flush(broker);
    }
    if (chores) {
        broker->chores_at = now.ms + CHORES_MS;
        torpor_topics_expire(broker);
        torpor_shelf_expire(&broker->answers, now_seconds(broker));
        torpor_shelf_expire(&broker->transfers, now_seconds(broker));
        torpor_notify_checks(broker);
    }
    bool commit_first = broker->uncommitted && broker->commit_at < broker->chores_at;
    uint32_t wait = (uint32_t)((commit_first ? broker->commit_at : broker->chores_at) - now.ms);
    uint32_t ping_in = torpor_proof_poll(broker);
    return ping_in < wait ? ping_in : wait;
}
