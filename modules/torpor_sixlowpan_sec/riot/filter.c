/*
 * SPDX-License-Identifier: MIT
 */

#include "torpor/sixlowpan_sec/filter.h"

gnrc_pktsnip_t *torpor_filter_edit(gnrc_pktsnip_t *pkt, torpor_packet_t *packet)
{
    gnrc_pktsnip_t *own = gnrc_pktbuf_start_write(pkt);
    torpor_place_t place;

    if (!own) {
        gnrc_pktbuf_release(pkt);
        return NULL;
    }
    *packet = (torpor_packet_t){ own->data, own->size, own->size };
    if (torpor_packet_payload(packet, &place) == CONFIG_TORPOR_SIXLOWPAN_SEC_PROTOCOL) {
        packet->size += TORPOR_SIXLOWPAN_SEC_GROWTH_MAX;
        if (gnrc_pktbuf_realloc_data(own, packet->size) != 0) {
            gnrc_pktbuf_release(own);
            return NULL;
        }
        packet->data = own->data;
    }
    return own;
}
