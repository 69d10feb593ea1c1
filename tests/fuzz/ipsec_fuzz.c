/*
 * The first byte picks a suite and mode, and the rest is a packet. It is received, forwarded and
 * sent; whatever was sealed is received again, which reaches the code behind the integrity check.
 */

#include <stdlib.h>
#include <string.h>

#include "support/check.h"
#include "torpor/ipsec.h"

#define MODES (TORPOR_IPSEC_TUNNEL | TORPOR_IPSEC_ESN | TORPOR_IPSEC_STANDARD | TORPOR_IPSEC_UDP)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    torpor_ipsec_keys_t keys = { .spi_out = 256, .spi_in = 256 };
    torpor_ipsec_peer_t peer = { 0 };
    torpor_ipsec_rule_t rules[] = {
        { .action = TORPOR_IPSEC_BYPASS, .selector = { .protocol = TORPOR_PROTO_ICMPV6 } },
        { .action = TORPOR_IPSEC_DISCARD,
          .selector = { .has_local = true,
                        .remote = { { 0xfd }, 8 },
                        .protocol = TORPOR_PROTO_UDP } },
        { .action = TORPOR_IPSEC_PROTECT, .selector = { .has_local = true } },
    };
    torpor_rng_t rng;
    torpor_ipsec_t ipsec = { .rng = &rng,
                             .peers = &peer,
                             .rules = rules,
                             .peer_count = 1,
                             .rule_count = 3,
                             .mtu = UINT16_MAX };

    if (size < 1 + TORPOR_IP_SIZE) {
        return 0;
    }
    peer.settings.suite = 1 + (*data >> 4) % (TORPOR_IPSEC_SUITES - 1);
    peer.settings.flags = TORPOR_IPSEC_IKE | (*data & MODES);
    keys.encapsulated = *data & TORPOR_IPSEC_UDP && peer.settings.suite < TORPOR_IPSEC_AH_SHA1;
    ipsec.has_inner_side = size % 2;
    data++;
    size--;
    memcpy(peer.settings.address, data + TORPOR_IP_SOURCE, TORPOR_ADDRESS_SIZE);
    torpor_rng_init(&rng, "fuzz", 4);
    torpor_ipsec_install(&ipsec, 0, &keys);

    size_t room = size + TORPOR_IPSEC_GROWTH_MAX;
    uint8_t *buffer = malloc(room);
    CHECK(buffer);
    torpor_packet_t packet = { memcpy(buffer, data, size), size, room };
    CHECK(torpor_ipsec_input(&ipsec, &packet) != TORPOR_IPSEC_OPENED);
    packet = (torpor_packet_t){ memcpy(buffer, data, size), size, room };
    torpor_ipsec_forward(&ipsec, &packet);
    packet = (torpor_packet_t){ memcpy(buffer, data, size), size, room };
    if (torpor_ipsec_output(&ipsec, &packet, true) == TORPOR_IPSEC_SEALED) {
        torpor_ipsec_outcome_t outcome = torpor_ipsec_input(&ipsec, &packet);
        CHECK(outcome != TORPOR_IPSEC_FORGED && outcome != TORPOR_IPSEC_UNKNOWN_SPI);
        if (outcome == TORPOR_IPSEC_OPENED) {
            /* In UDP, the two bytes of a checksum may have been put right. */
            size_t changed = 0;
            for (size_t i = 0; i < packet.len; i++) {
                changed += packet.data[i] != data[i];
            }
            CHECK(changed <= (keys.encapsulated ? 2 : 0));
        }
    }
    free(buffer);
    return 0;
}
