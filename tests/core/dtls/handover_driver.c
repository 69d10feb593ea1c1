/*
 * The software sensor, a line at a time. Each is answered with what it did: `what=detail;` for each event.
 *
 *   boot KEY SEED | receive PEER DATAGRAM | write PEER | connect PEER | wait MS | break-store
 *   hour HOUR | request PEER CODE PATH
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "software_sensor.h"
#include "support/check.h"
#include "support/hex.h"

static void sends(software_sensor_t *sensor, const torpor_dtls_endpoint_t *peer,
                  const uint8_t *data, size_t len)
{
    (void)sensor, (void)peer;
    printf("sent=");
    hex_print(data, len);
    putchar(';');
}

static void notices(software_sensor_t *sensor, const char *what, software_session_t *session,
                    torpor_bytes_t detail)
{
    (void)sensor;
    if (session) {
        printf("%s=%s;", what, session->lease.name);
    }
    else {
        printf("%s=%.*s;", what, (int)detail.len, detail.len ? (const char *)detail.data : "");
    }
}

static size_t next_hex(void *out, size_t size)
{
    return hex_parse(out, size, strtok(NULL, " \n"));
}

static void obey(software_sensor_t *sensor, const char *command)
{
    uint8_t data[256], seed[TORPOR_DTLS_CHALLENGE_SIZE];
    torpor_dtls_endpoint_t peer;

    if (strcmp(command, "boot") == 0) {
        next_hex(data, sizeof(data));
        next_hex(seed, sizeof(seed));
        software_sensor_boot(sensor, data, seed);
        return;
    }
    if (strcmp(command, "wait") == 0) {
        sensor->now_ms += (uint32_t)strtoul(strtok(NULL, " \n"), NULL, 10);
        return;
    }
    if (strcmp(command, "hour") == 0) {
        sensor->core.hour = (uint32_t)strtoul(strtok(NULL, " \n"), NULL, 10);
        return;
    }
    if (strcmp(command, "break-store") == 0) {
        sensor->store_broken = true;
        return;
    }
    CHECK_EQ(next_hex(&peer, sizeof(peer)), sizeof(peer));
    if (strcmp(command, "receive") == 0) {
        software_sensor_receive(sensor, &peer, data, next_hex(data, sizeof(data)));
    }
    else if (strcmp(command, "request") == 0) {
        const torpor_dtls_lease_t *lease = &software_sensor_find(sensor, &peer)->lease;
        unsigned code = (unsigned)strtoul(strtok(NULL, " "), NULL, 10);
        printf("permitted=%d;", torpor_dtls_lease_permits(lease, code, strtok(NULL, " \n")));
    }
    else if (strcmp(command, "connect") == 0) {
        software_sensor_connect(sensor, &peer);
    }
    else if (software_sensor_find(sensor, &peer)) {
        software_sensor_write(sensor, software_sensor_find(sensor, &peer), "x", 1);
    }
}

int main(void)
{
    software_sensor_t sensor = { .hooks = { sends, notices } };
    char line[1024];

    while (fgets(line, sizeof(line), stdin)) {
        obey(&sensor, strtok(line, " \n"));
        puts("");
        fflush(stdout);
    }
    return 0;
}
