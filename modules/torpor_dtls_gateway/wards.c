/*
 * SPDX-License-Identifier: MIT
 */

/* The sensors that the grant names. */

#include <string.h>

#include "internal.h"

torpor_dtls_ward_t *torpor_dtls_ward_find(torpor_dtls_gateway_t *gateway, const uint8_t address[16])
{
    for (size_t i = 0; i < gateway->ward_count; i++) {
        torpor_dtls_ward_t *ward = &gateway->config.wards[i];
        if (memcmp(ward->entry.endpoint.address, address, sizeof(ward->entry.endpoint.address)) ==
            0) {
            return ward;
        }
    }
    return NULL;
}

/* Returns how many sensors the grant has. */
static size_t _mark_listed(torpor_dtls_gateway_t *gateway, torpor_dtls_list_t sensors)
{
    torpor_dtls_entry_t entry;
    size_t count = 0;

    for (size_t i = 0; i < gateway->ward_count; i++) {
        gateway->config.wards[i].listed = false;
    }
    for (; torpor_dtls_next_sensor(&sensors, &entry); count++) {
        torpor_dtls_ward_t *ward = torpor_dtls_ward_find(gateway, entry.endpoint.address);
        if (ward) {
            ward->listed = true;
        }
    }
    return count;
}

/* Sensors that stay keep their rate limits and what they confirmed. */
bool torpor_dtls_wards_adopt(torpor_dtls_gateway_t *gateway, torpor_dtls_list_t sensors)
{
    torpor_dtls_ward_t *wards = gateway->config.wards;
    torpor_dtls_entry_t entry;
    size_t kept = 0;

    if (_mark_listed(gateway, sensors) > gateway->config.ward_max) {
        return false;
    }
    for (size_t i = 0; i < gateway->ward_count; i++) {
        if (wards[i].listed) {
            wards[kept++] = wards[i];
        }
    }
    gateway->ward_count = kept;

    while (torpor_dtls_next_sensor(&sensors, &entry)) {
        torpor_dtls_ward_t *ward = torpor_dtls_ward_find(gateway, entry.endpoint.address);
        if (!ward) {
            ward = &wards[gateway->ward_count++];
            memset(ward, 0, sizeof(*ward));
        }
        if (ward->entry.generation != entry.generation) {
            ward->confirmed = 0;
            ward->pushes = 0;
            ward->push_at = 0;
        }
        ward->entry = entry;
    }
    return true;
}

void torpor_dtls_ward_confirm(torpor_dtls_gateway_t *gateway, torpor_dtls_ward_t *ward,
                              const torpor_dtls_route_t *route)
{
    if (ward->confirmed != ward->entry.generation) {
        ward->confirmed = ward->entry.generation;
        torpor_dtls_log(gateway, "ticket", route, "the sensor refuses earlier tickets now");
    }
}
