/*
 * SPDX-License-Identifier: MIT
 */

/*
 * A registration over plain UDP belongs to an address, and addresses change. So it goes to another
 * address that claims it, unless the old one answers a ping. The claimant's retransmissions set the pace.
 */

#include "internal.h"

#define VERDICT_SECONDS 60
#define PINGS           2 /* for each claim, which is more than their 8 bytes */

refusal_t torpor_rd_contest(const torpor_rd_t *rd, torpor_exchange_t *exchange,
                            torpor_rd_registration_t *entry)
{
    torpor_broker_t *broker = rd->config->broker;
    torpor_rd_contest_t *contest = &entry->contest;
    uint32_t now = (uint32_t)(exchange->now.ms / TORPOR_MS_PER_SECOND);
    torpor_coap_t ping = { .code = TORPOR_COAP_EMPTY };

    if (contest->state == UNPINGABLE) {
        return ACCEPTED;
    }
    if (contest->state == UNCONTESTED || now - contest->since > VERDICT_SECONDS) {
        if (torpor_rng_read(broker->config->rng, &contest->id, sizeof(contest->id)) < 0) {
            return REFUSED(UNAVAILABLE, "no entropy");
        }
        contest->state = PINGED;
        contest->since = now;
    }
    if (contest->state == PINGED && now - contest->since >= CONTEST_SECONDS) {
        contest->state = ABANDONED;
    }
    if (contest->state != PINGED) {
        return ACCEPTED;
    }
    torpor_coap_set_header(&ping, TORPOR_COAP_CON, contest->id);
    for (unsigned i = 0; i < PINGS; i++) {
        torpor_broker_send(broker, &entry->owner.endpoint, contest->link, &ping);
    }
    exchange->deferred = exchange->bare && exchange->request->confirmable;
    return REFUSED(UNAVAILABLE, "ask again in 5 s");
}

bool torpor_rd_defend(const torpor_rd_t *rd, const torpor_endpoint_t *from, uint16_t id)
{
    for (uint32_t i = 0; i < rd->end; i++) {
        torpor_rd_registration_t *entry = &rd->config->registrations[i];

        if (entry->contest.state >= PINGED && entry->contest.id == id &&
            memcmp(&entry->owner.endpoint, from, sizeof(*from)) == 0) {
            entry->contest.state = DEFENDED;
            return true;
        }
    }
    return false;
}
