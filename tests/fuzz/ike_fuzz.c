/*
 * The first byte picks what the rest is: a datagram, the payloads of the IKE_SA_INIT response, or
 * those of the IKE_AUTH response or of a request, which are then sealed with the right key.
 * Payloads start with the type of the first. The first byte also picks the cipher.
 */

#include <stdlib.h>
#include <string.h>

#include "../../modules/torpor_ike/handshake.h"
#include "support/check.h"
#include "torpor/ipsec/cbc.h"

enum {
    DATAGRAM,
    INIT_RESPONSE,
    AUTH_RESPONSE,
    REQUEST,
    KINDS
};
enum {
    NEXT = 16,
    FLAGS = 19,
    LENGTH = 24,
    IV = 32,
    CCM_SIZE = 8, /* of the IV, and of the tag */
    CBC_SIZE = 16,
    RESPONSE = 0x20
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ignore_message(void *context, const torpor_ike_path_t *path, uint16_t port,
                           const uint8_t *message, size_t len)
{
    (void)context, (void)path, (void)port, (void)message;
    CHECK(len <= TORPOR_IKE_REQUEST_MAX);
}

static void check_event(void *context, torpor_ike_event_t event)
{
    (void)context;
    CHECK(event != TORPOR_IKE_ESTABLISHED);
}

/* The session's keys are all zero. */
static void seal(uint8_t *message, size_t len, bool cbc)
{
    static const uint8_t zeros[TORPOR_SHA256_SIZE];
    torpor_ccm_t ccm = {
        .nonce = zeros, .nonce_len = 11, .aad = message, .aad_len = IV, .tag_len = CCM_SIZE
    };
    torpor_aes_t aes;

    message[IKE_HEADER_SIZE] = message[NEXT];
    message[NEXT] = PAYLOAD_ENCRYPTED;
    torpor_be_put(message + IKE_HEADER_SIZE + 2, 2, len - IKE_HEADER_SIZE);
    torpor_aes_init(&aes, zeros);
    size_t unit = cbc ? CBC_SIZE : CCM_SIZE;
    size_t text_len = len - IV - 2 * unit;
    uint8_t *text = message + IV + unit;
    if (cbc) {
        uint8_t mac[TORPOR_SHA256_SIZE];
        torpor_cbc_encrypt(&aes, text, text_len - text_len % CBC_SIZE);
        torpor_hmac_sha256(mac, zeros, sizeof(zeros), message, len - CBC_SIZE);
        memcpy(text + text_len, mac, CBC_SIZE);
    }
    else {
        torpor_ccm_seal(&aes, &ccm, text, text, text_len, text + text_len);
    }
}

static void deliver(torpor_ike_t *ike, unsigned kind, const uint8_t *payloads, size_t size)
{
    size_t unit = ike->offers_cbc ? CBC_SIZE : CCM_SIZE;
    size_t start = kind == INIT_RESPONSE ? IKE_HEADER_SIZE : IV + unit;
    size_t len = start + size - 1 + (kind == INIT_RESPONSE ? 0 : unit);
    uint8_t *message = calloc(1, len);
    ike_message_t parsed;

    CHECK(message);
    memcpy(message, ike->request, IKE_HEADER_SIZE);
    memcpy(message + start, payloads + 1, size - 1);
    message[NEXT] = payloads[0];
    message[FLAGS] = kind == REQUEST ? 0 : RESPONSE;
    torpor_be_put(message + LENGTH, 4, len);
    if (kind != INIT_RESPONSE) {
        message[FLAGS - 1] = kind == REQUEST ? IKE_INFORMATIONAL : IKE_AUTH;
        ike->other.cbc = ike->offers_cbc;
        seal(message, len, ike->other.cbc);
    }
    if (kind == REQUEST) {
        ike->live = ike->other;
        ike->live.authentic = true;
    }
    if (kind != AUTH_RESPONSE) {
        torpor_ike_receive(ike, 0, ike->target.path.remote, TORPOR_PORT_IKE, message, len);
    }
    else if (torpor_ike_parse(&parsed, message, len) && torpor_ike_decrypt(&parsed, &ike->other)) {
        torpor_ike_take_auth(ike, &parsed);
    }
    free(message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const torpor_ike_host_t host = { .send = ignore_message, .report = check_event };
    torpor_ipsec_peer_t peer = { .settings = {
                                     { 1 }, { 2 }, TORPOR_IPSEC_CCM_8, TORPOR_IPSEC_IKE } };
    torpor_ipsec_rule_t rule = { .action = TORPOR_IPSEC_PROTECT };
    torpor_rng_t rng;
    torpor_ipsec_t ipsec = {
        .rng = &rng, .peers = &peer, .rules = &rule, .peer_count = 1, .rule_count = 1
    };
    torpor_ike_t ike;

    if (size < 2) {
        return 0;
    }
    torpor_rng_init(&rng, "fuzz", 4);
    torpor_ike_open(&ike, &ipsec, &host);
    ike.settings.secret_len = TORPOR_IKE_SECRET_MIN;
    strcpy(ike.settings.peer_name, "host");
    while (torpor_ike_poll(&ike, 0) == 0) {
    }
    ike.offers_cbc = data[0] / KINDS % 2;
    if (data[0] % KINDS == DATAGRAM) {
        uint8_t *message = malloc(size - 1);
        CHECK(message);
        torpor_ike_receive(&ike, 0, peer.settings.address, TORPOR_PORT_ENCAPSULATION,
                           memcpy(message, data + 1, size - 1), size - 1);
        free(message);
    }
    else {
        deliver(&ike, data[0] % KINDS, data + 1, size - 1);
    }
    torpor_ike_poll(&ike, 1);
    return 0;
}
