/*
 * The Linux sensor: sensor_driver KEY PORT
 *
 * As a server it answers a CoAP GET, or any other text, with the peer's name. Commands on stdin:
 * `connect ADDRESS PORT`, `send HEX` to that server, `skip MILLISECONDS` and `reboot`.
 */

#include <arpa/inet.h>
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/dtls/software_sensor.h"
#include "support/hex.h"
#include "torpor/crypto/rng.h"
#include "torpor/linux/system.h"

#define COAP_HEADER_SIZE  4
#define COAP_CONFIRMABLE  0x40
#define COAP_ACK          0x60
#define COAP_GET          0x01
#define COAP_CONTENT      0x45
#define COAP_TOKEN_MASK   0x0f
#define COAP_PAYLOAD_MARK 0xff

static int udp;
static uint8_t key[TORPOR_DTLS_KEY_SIZE];
static uint32_t skipped_ms;

static void send_datagram(software_sensor_t *sensor, const torpor_dtls_endpoint_t *peer,
                          const uint8_t *data, size_t len)
{
    struct sockaddr_in6 to = { .sin6_family = AF_INET6 };

    (void)sensor;
    memcpy(&to.sin6_addr, peer->address, sizeof(peer->address));
    memcpy(&to.sin6_port, peer->port, sizeof(peer->port));
    sendto(udp, data, len, 0, (struct sockaddr *)&to, sizeof(to));
}

static void serve(software_sensor_t *sensor, software_session_t *session, torpor_bytes_t request)
{
    char reply[SOFTWARE_RECORD_MAX];
    size_t len = 0;

    if (request.len >= COAP_HEADER_SIZE && request.data[1] == COAP_GET &&
        (request.data[0] & ~COAP_TOKEN_MASK) == COAP_CONFIRMABLE) {
        len = COAP_HEADER_SIZE + (request.data[0] & COAP_TOKEN_MASK);
        memcpy(reply, request.data, len);
        reply[0] = (char)(COAP_ACK | (request.data[0] & COAP_TOKEN_MASK));
        reply[1] = COAP_CONTENT;
        reply[len++] = (char)COAP_PAYLOAD_MARK;
    }
    len += (size_t)snprintf(reply + len, sizeof(reply) - len, "hello %s\n", session->lease.name);
    software_sensor_write(sensor, session, reply, len);
}

static void on_event(software_sensor_t *sensor, const char *what, software_session_t *session,
                     torpor_bytes_t detail)
{
    if (!session) {
        printf("%s: %.*s\n", what, (int)detail.len, detail.len ? (const char *)detail.data : "");
        return;
    }
    printf("%s %s ", what, session->lease.name);
    hex_print(detail.data, detail.len);
    putchar('\n');
    if (detail.len > 0 && session->keys.action == TORPOR_DTLS_AS_SERVER) {
        serve(sensor, session, detail);
    }
}

static void boot(software_sensor_t *sensor)
{
    uint8_t seed[TORPOR_DTLS_CHALLENGE_SIZE];

    if (torpor_rng_read(torpor_rng_system(), seed, sizeof(seed)) < 0) {
        errx(EXIT_FAILURE, "no entropy");
    }
    software_sensor_boot(sensor, key, seed);
    puts("ready");
}

static void obey(software_sensor_t *sensor, char *line)
{
    const char *command = strtok(line, " \n");
    const char *first = strtok(NULL, " \n");
    const char *second = strtok(NULL, " \n");
    software_session_t *session;
    torpor_dtls_endpoint_t server;
    uint8_t data[SOFTWARE_RECORD_MAX];

    if (strcmp(command, "reboot") == 0) {
        boot(sensor);
    }
    else if (strcmp(command, "skip") == 0) {
        skipped_ms += (uint32_t)torpor_linux_number("skip", first, 0, UINT32_MAX);
        puts("skipped");
    }
    else if (strcmp(command, "connect") == 0 && inet_pton(AF_INET6, first, server.address) == 1) {
        torpor_dtls_put16(server.port,
                          (uint16_t)torpor_linux_number("port", second, 1, UINT16_MAX));
        software_sensor_connect(sensor, &server);
    }
    else if (strcmp(command, "send") == 0 &&
             (session = software_sensor_find(sensor, &sensor->server))) {
        software_sensor_write(sensor, session, data, hex_parse(data, sizeof(data), first));
    }
    else {
        puts("cannot");
    }
}

static void receive(software_sensor_t *sensor)
{
    uint8_t data[SOFTWARE_RECORD_MAX];
    struct sockaddr_in6 from = { 0 };
    socklen_t from_len = sizeof(from);
    torpor_dtls_endpoint_t peer;
    ssize_t len = recvfrom(udp, data, sizeof(data), 0, (struct sockaddr *)&from, &from_len);

    if (len >= 0) {
        memcpy(peer.address, &from.sin6_addr, sizeof(peer.address));
        memcpy(peer.port, &from.sin6_port, sizeof(peer.port));
        software_sensor_receive(sensor, &peer, data, (size_t)len);
    }
}

int main(int argc, char **argv)
{
    software_sensor_t sensor = { .hooks = { send_datagram, on_event } };
    struct sockaddr_in6 local = { .sin6_family = AF_INET6 };
    char line[4 * SOFTWARE_RECORD_MAX];

    if (argc != 3 || hex_parse(key, sizeof(key), argv[1]) != sizeof(key)) {
        errx(TORPOR_EXIT_USAGE, "usage: sensor_driver KEY PORT");
    }
    local.sin6_port = htons((uint16_t)torpor_linux_number("PORT", argv[2], 0, UINT16_MAX));
    udp = socket(AF_INET6, SOCK_DGRAM, 0);
    if (bind(udp, (struct sockaddr *)&local, sizeof(local)) != 0) {
        err(EXIT_FAILURE, "bind");
    }
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    boot(&sensor);

    struct pollfd watched[] = { { .fd = udp, .events = POLLIN }, { .fd = 0, .events = POLLIN } };
    while (poll(watched, 2, -1) > 0) {
        sensor.now_ms = (uint32_t)torpor_linux_now_ms() + skipped_ms;
        sensor.core.hour =
            (uint32_t)((time(NULL) + skipped_ms / TORPOR_MS_PER_SECOND) / TORPOR_DTLS_HOUR_SEC);
        if (watched[0].revents) {
            receive(&sensor);
        }
        else if (fgets(line, sizeof(line), stdin)) {
            obey(&sensor, line);
        }
        else {
            break;
        }
    }
    return 0;
}
