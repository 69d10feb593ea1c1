/* The input is a CBOR sequence of datagrams, for a sensor whose key, seed and peer are zeros. */

#include "core/dtls/software_sensor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void sends(software_sensor_t *sensor, const torpor_dtls_endpoint_t *peer,
                  const uint8_t *data, size_t len)
{
    (void)sensor, (void)peer, (void)data, (void)len;
}

static void notices(software_sensor_t *sensor, const char *what, software_session_t *session,
                    torpor_bytes_t detail)
{
    (void)sensor, (void)what, (void)detail;
    if (session) {
        torpor_dtls_lease_permits(&session->lease, 1, "/leds/1");
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t zeros[TORPOR_DTLS_KEY_SIZE];
    static const torpor_dtls_endpoint_t peer;
    software_sensor_t sensor = { .hooks = { sends, notices } };
    torpor_cbor_reader_t script = torpor_cbor_reader(data, size);

    software_sensor_boot(&sensor, zeros, zeros);
    sensor.core.hour = 1;
    while (script.left > 0 && !script.failed) {
        torpor_bytes_t datagram = torpor_cbor_get_bytes(&script);
        software_sensor_receive(&sensor, &peer, datagram.data, datagram.len);
    }
    return 0;
}
