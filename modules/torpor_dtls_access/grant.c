/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "document.h"
#include "torpor/crypto.h"

static void _put_list(torpor_cbor_writer_t *writer, torpor_dtls_list_t list)
{
    size_t count = 0;
    for (torpor_dtls_list_t walk = list; walk.left > 0 && !walk.failed; count++) {
        torpor_cbor_skip(&walk);
    }
    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, count);
    torpor_cbor_put_raw(writer, list.next, list.left);
}

static void _put_pass(torpor_cbor_writer_t *writer, const torpor_dtls_entry_t *sensor,
                      uint32_t gateway)
{
    torpor_dtls_pass_t pass = { 0 };
    torpor_dtls_ticket_secret_t secret;

    torpor_be_put(pass.ticket.generation, 4, sensor->generation);
    torpor_be_put(pass.ticket.gateway, 4, gateway);
    writer->failed |=
        !torpor_dtls_ticket_derive(torpor_dtls_cipher, &secret, sensor->secret, &pass.ticket);
    memcpy(pass.ticket.tag, secret.tag, sizeof(secret.tag));
    memcpy(pass.key, secret.key, sizeof(secret.key));
    torpor_cbor_put_bytes(writer, &pass, sizeof(pass));

    torpor_wipe(&secret, sizeof(secret));
    torpor_wipe(&pass, sizeof(pass));
}

/* The secret is a sensor's last field; all before it is copied. */
static void _put_public_fields(torpor_cbor_writer_t *writer, torpor_dtls_list_t at_sensor)
{
    const uint8_t *start = at_sensor.next;

    torpor_cbor_get_head(&at_sensor, TORPOR_CBOR_ARRAY);
    for (unsigned field = 1; field < SENSOR_FIELDS; field++) {
        torpor_cbor_skip(&at_sensor);
    }
    torpor_cbor_put_raw(writer, start, (size_t)(at_sensor.next - start));
}

static bool _serves(uint32_t gateway, torpor_dtls_list_t patterns,
                    const torpor_dtls_entry_t *sensor)
{
    bool served = gateway == TORPOR_DTLS_LOCAL_GATEWAY;
    while (!served && patterns.left > 0 && !patterns.failed) {
        served = torpor_dtls_name_matches(torpor_cbor_get_text(&patterns), sensor->name);
    }
    return served;
}

static void _put_sensors(torpor_cbor_writer_t *writer, torpor_dtls_list_t sensors, uint32_t gateway,
                         torpor_dtls_list_t patterns)
{
    torpor_dtls_entry_t sensor;
    size_t count = 0;

    for (torpor_dtls_list_t walk = sensors; torpor_dtls_next_sensor(&walk, &sensor);) {
        count += _serves(gateway, patterns, &sensor);
    }
    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, count);

    for (torpor_dtls_list_t at = sensors; torpor_dtls_next_sensor(&sensors, &sensor);
         at = sensors) {
        if (_serves(gateway, patterns, &sensor)) {
            _put_public_fields(writer, at);
            _put_pass(writer, &sensor, gateway);
        }
    }
}

int torpor_dtls_grant(const torpor_dtls_policy_t *database, uint32_t gateway, void *out,
                      size_t size)
{
    torpor_dtls_list_t patterns = torpor_cbor_reader(NULL, 0);
    torpor_bytes_t name;

    if (database->is_grant) {
        return -EINVAL;
    }
    if (gateway != TORPOR_DTLS_LOCAL_GATEWAY &&
        !torpor_dtls_find_gateway(database, gateway, &name, &patterns)) {
        return -ENOENT;
    }

    torpor_cbor_writer_t writer = torpor_cbor_writer(out, size);
    torpor_cbor_put_head(&writer, TORPOR_CBOR_ARRAY, DOCUMENT_FIELDS);
    torpor_cbor_put_text(&writer, GRANT_LABEL, strlen(GRANT_LABEL));
    torpor_cbor_put_int(&writer, DOCUMENT_VERSION);
    _put_list(&writer, database->authorities);
    _put_list(&writer, database->revocations);
    _put_list(&writer, database->rules);
    _put_sensors(&writer, database->sensors, gateway, patterns);
    torpor_cbor_put_head(&writer, TORPOR_CBOR_ARRAY, 0);
    return torpor_cbor_written(&writer);
}
