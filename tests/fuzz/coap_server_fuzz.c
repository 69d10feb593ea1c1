/*
 * A series of datagrams to a broker with a directory. Each follows two bytes: its length, and one whose
 * low bits choose the sender and whose high bits are the seconds that pass. Sender 0 is proven. The
 * others must never get more than three times what all of them sent, unless they answered a challenge.
 */

#include <errno.h>
#include <string.h>

#include "core/pubsub/site.h"
#include "support/check.h"
#include "torpor/linux/coap.h"
#include "torpor/rd.h"

#define REGISTRATIONS 3
#define TEXT_SIZE     256

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t sent_to_strangers;
static uint16_t last_id;
static node_t *volatile node; /* volatile, or the leak checker finds no pointer to it */

static void count(void *context, const torpor_endpoint_t *to, void *link,
                  const torpor_coap_t *message)
{
    (void)context;
    (void)link;
    CHECK(message->code != TORPOR_COAP_SERVER_ERROR);
    sent_to_strangers += to->address[15] ? torpor_coap_size(message) : 0;
    last_id = message->id;
}

static const char *reached(const torpor_broker_peer_t *peer, torpor_endpoint_t *local)
{
    *local = peer->endpoint;
    return "coap";
}

static torpor_broker_t *fresh_broker(void)
{
    static site_t *site;
    static site_t pristine;
    static emulated_flash_t *pristine_flash;
    static torpor_broker_config_t config;
    static uint8_t shelf[1024];

    if (!site) {
        site = site_new(1, false);
        node = node_new(site, TORPOR_CURVE_25519, 0);
        CHECK_EQ(node_publish(node, 0, 1), TORPOR_SENSOR_CONFIRMED);
        pristine = *site;
        pristine_flash = emulated_flash_new(&EMULATED_NRF52, site->flash->size, 1);
        emulated_flash_copy(pristine_flash, site->flash);
    }
    *site = pristine;
    emulated_flash_copy(site->flash, pristine_flash);
    config = *site->broker.config;
    config.notify = count;
    site->broker.config = &config;
    site->broker.answers = (torpor_shelf_t){ shelf, 256, 0 };
    site->broker.transfers = (torpor_shelf_t){ shelf + 256, sizeof(shelf) - 256, 0 };
    return &site->broker;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    torpor_rd_registration_t registrations[REGISTRATIONS] = { 0 };
    torpor_rd_fetch_t fetches[1] = { 0 };
    char text[TORPOR_RD_TEXT_BYTES(REGISTRATIONS, 1, TEXT_SIZE)];
    torpor_broker_t *broker = fresh_broker();
    const torpor_rd_config_t config = {
        .broker = broker,
        .registrations = registrations,
        .registration_count = REGISTRATIONS,
        .per_address = 2,
        .fetches = fetches,
        .fetch_count = 1,
        .text = text,
        .text_size = TEXT_SIZE,
        .reached = reached,
    };
    torpor_rd_t rd;
    torpor_now_t now = broker->now;
    size_t received = 0;
    bool challenge_answered = false;

    coap_set_log_level(0);
    ((torpor_broker_config_t *)broker->config)->service = torpor_rd_open(&rd, &config);
    sent_to_strangers = 0;
    for (size_t len; size >= 2 && (len = data[0]) <= size - 2; data += 2 + len, size -= 2 + len) {
        torpor_broker_peer_t peer = { .endpoint = { { 0x20, 0x01, [15] = data[1] & 3 }, 5683, 0 },
                                      .proven = !(data[1] & 3) };
        coap_pdu_t *pdu = coap_pdu_init(COAP_MESSAGE_CON, COAP_EMPTY_CODE, 0, len);
        torpor_coap_t message;
        int result = torpor_linux_coap_parse(&message, pdu, (torpor_bytes_t){ data + 2, len });

        received += len;
        if (result == 0) {
            /* A reset with the ID 0 stands for one with the right ID. */
            message.id = message.reply && message.id == 0 ? last_id : message.id;
            challenge_answered |= !torpor_coap_is_request(&message) ||
                                  torpor_coap_get(&message, TORPOR_COAP_ECHO, 0).len > 0;
            if (!torpor_coap_is_request(&message)) {
                torpor_rd_response(&rd, &peer.endpoint, &message, now);
            }
            torpor_broker_receive(broker, &peer, &message, now);
        }
        CHECK(result != -EPROTO || torpor_coap_size(&message) <= len);
        coap_delete_pdu(pdu);
        now.ms += (uint64_t)(data[1] >> 2) * TORPOR_MS_PER_SECOND;
        torpor_broker_poll(broker, now);
        torpor_rd_poll(&rd, now);
        CHECK(challenge_answered || sent_to_strangers <= 3 * received);
    }
    return 0;
}
