/*
 * SPDX-License-Identifier: MIT
 */

/* torpor-gateway dtls: delegated DTLS between two tun devices. */

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dtls_source.h"
#include "role.h"
#include "torpor/linux/system.h"

#define SENSORS_MAX    10000
#define HANDSHAKES_MAX 256
#define SESSIONS_MAX   10000
#define METERS_MAX     4096
#define PACKET_MAX     65575
#define RATE_MAX       60000000
#define SECONDS_MAX    31536000
#define WAKE_MS        1000

static const char usage[] =
    "Usage: torpor-gateway dtls --outside TUN --inside TUN --state DIR [limits]\n"
    "       torpor-gateway dtls --outside TUN --inside TUN --access HOST --credential FILE\n"
    "\n"
    "Does certificate handshakes in the sensors' names, and hands each session to its sensor.\n"
    "\n"
    "  --outside TUN      route packets for the sensors into this device\n"
    "  --inside TUN       route the sensors' packets into this device\n"
    "  --state DIR        the folder that `torpor dtls` edits; changes apply at once\n"
    "\n"
    "With an access-control server apart:\n"
    "  --access HOST      where `torpor-gateway dtls-access` runs\n"
    "  --access-port N    default 5690\n"
    "  --credential FILE  from `torpor dtls gateway`\n"
    "  --refresh SECONDS  how often to ask it for changes, default 30\n"
    "  --lease SECONDS    how long to go on while it is silent, default 3600\n"
    "\n"
    "Limits, each as N a minute with an optional burst, N[/BURST]. A peer is a /64.\n"
    "  --peer-handshakes    default 120/20\n"
    "  --sensor-handshakes  default 30/10\n"
    "  --peer-datagrams     from one peer to one sensor, default 600/30\n"
    "  --sensor-datagrams   default 1800/60\n"
    "  --idle SECONDS       silence after which a session is forgotten, default 86400\n";

typedef struct {
    const char *devices[2];
    const char *state;
    const char *access;
    const char *credential;
    uint16_t access_port;
    uint32_t refresh_sec;
    uint32_t lease_sec;
    torpor_dtls_limits_t limits;
} settings_t;

typedef struct {
    torpor_dtls_gateway_t gateway;
    dtls_source_t source;
    int devices
        [2]; /* by side: packets from there arrive on it, and packets for there leave by it */
    torpor_dtls_ward_t wards[SENSORS_MAX];
    torpor_dtls_job_t jobs[HANDSHAKES_MAX];
    torpor_dtls_flow_t flows[SESSIONS_MAX];
    torpor_dtls_meter_t meters[METERS_MAX];
    uint8_t packet[PACKET_MAX];
} router_t;

static void _send(void *context, torpor_dtls_side_t side, const uint8_t *packet, size_t len)
{
    const router_t *router = context;

    /* A device that is down refuses the packet, which is a loss like any other. */
    if (write(router->devices[side], packet, len) < 0 && errno != EIO) {
        warn("cannot send a packet");
    }
}

static void _log(void *context, const torpor_dtls_event_t *event)
{
    const torpor_dtls_route_t *route = event->route;
    char sensor[INET6_ADDRSTRLEN];
    char peer[INET6_ADDRSTRLEN];

    (void)context;
    inet_ntop(AF_INET6, route->sensor.address, sensor, sizeof(sensor));
    inet_ntop(AF_INET6, route->peer.address, peer, sizeof(peer));
    printf("%s sensor [%s]:%u peer [%s]:%u: %s\n", event->what, sensor,
           torpor_be_get(route->sensor.port, 2), peer, torpor_be_get(route->peer.port, 2),
           event->detail);
}

static void _route_one(router_t *router, torpor_dtls_side_t from)
{
    ssize_t len = read(router->devices[from], router->packet, sizeof(router->packet));

    if (len < 0) {
        err(EXIT_FAILURE, "cannot read from a tun device");
    }
    if (torpor_dtls_gateway_filter(&router->gateway, torpor_linux_now_ms(), from, router->packet,
                                   (size_t)len)) {
        _send(router, from == TORPOR_DTLS_INSIDE ? TORPOR_DTLS_OUTSIDE : TORPOR_DTLS_INSIDE,
              router->packet, (size_t)len);
    }
}

static int _sooner(int wait_ms, uint64_t now, uint64_t deadline)
{
    if (deadline <= now) {
        return 0;
    }
    return deadline - now < (uint64_t)wait_ms ? (int)(deadline - now) : wait_ms;
}

static void _route(router_t *router)
{
    struct pollfd watched[] = {
        [TORPOR_DTLS_OUTSIDE] = { .fd = router->devices[TORPOR_DTLS_OUTSIDE], .events = POLLIN },
        [TORPOR_DTLS_INSIDE] = { .fd = router->devices[TORPOR_DTLS_INSIDE], .events = POLLIN },
        { .fd = router->source.socket, .events = POLLIN },
    };

    while (!torpor_linux_stopping()) {
        uint64_t now = torpor_linux_now_ms();
        int wait_ms = _sooner(WAKE_MS, now, dtls_source_poll(&router->source, now));

        wait_ms = _sooner(wait_ms, now, torpor_dtls_gateway_poll(&router->gateway, now));
        if (poll(watched, sizeof(watched) / sizeof(*watched), wait_ms) <= 0) {
            continue;
        }
        if (watched[TORPOR_DTLS_INSIDE].revents) {
            _route_one(router, TORPOR_DTLS_INSIDE);
        }
        if (watched[TORPOR_DTLS_OUTSIDE].revents) {
            _route_one(router, TORPOR_DTLS_OUTSIDE);
        }
    }
}

static void _take_rate(const torpor_flag_t *flag, char *text)
{
    torpor_dtls_rate_t *rate = flag->value;
    char *slash = strchr(text, '/');

    if (slash) {
        *slash = '\0';
        rate->burst = (uint32_t)torpor_linux_number(flag->name, slash + 1, 1, RATE_MAX);
    }
    rate->per_minute = (uint32_t)torpor_linux_number(flag->name, text, 1, RATE_MAX);
}

static void _check(const settings_t *settings)
{
    const char *const *devices = settings->devices;

    if (!devices[0] || !devices[1] || strcmp(devices[0], devices[1]) == 0) {
        errx(TORPOR_EXIT_USAGE, "--outside and --inside must name two tun devices; see --help");
    }
    if (!settings->state == !settings->access || !settings->access != !settings->credential) {
        errx(TORPOR_EXIT_USAGE, "give either --state, or --access with --credential");
    }
    if (settings->lease_sec <= settings->refresh_sec) {
        errx(TORPOR_EXIT_USAGE, "--lease must be longer than --refresh");
    }
}

static settings_t _parse(int argc, char **argv)
{
    settings_t settings = { .access_port = TORPOR_DTLS_LINK_PORT,
                            .refresh_sec = TORPOR_DTLS_LINK_REFRESH_SEC,
                            .lease_sec = TORPOR_DTLS_LINK_LEASE_SEC,
                            .limits = TORPOR_DTLS_LIMITS_DEFAULT };
    const torpor_flag_t flags[] = {
        TORPOR_FLAG_TEXT("--outside", settings.devices[TORPOR_DTLS_OUTSIDE]),
        TORPOR_FLAG_TEXT("--inside", settings.devices[TORPOR_DTLS_INSIDE]),
        TORPOR_FLAG_TEXT("--state", settings.state),
        TORPOR_FLAG_TEXT("--access", settings.access),
        TORPOR_FLAG_NUMBER("--access-port", settings.access_port, 1, UINT16_MAX),
        TORPOR_FLAG_TEXT("--credential", settings.credential),
        TORPOR_FLAG_SECONDS("--refresh", settings.refresh_sec, SECONDS_MAX),
        TORPOR_FLAG_SECONDS("--lease", settings.lease_sec, SECONDS_MAX),
        TORPOR_FLAG_SECONDS("--idle", settings.limits.idle_sec, SECONDS_MAX),
        { "--peer-handshakes", _take_rate, .value = &settings.limits.peer_handshakes },
        { "--sensor-handshakes", _take_rate, .value = &settings.limits.sensor_handshakes },
        { "--peer-datagrams", _take_rate, .value = &settings.limits.peer_datagrams },
        { "--sensor-datagrams", _take_rate, .value = &settings.limits.sensor_datagrams },
        { 0 },
    };

    torpor_linux_flags(argc, argv, flags, usage);
    _check(&settings);
    return settings;
}

static int _run(int argc, char **argv)
{
    static router_t router;
    const settings_t settings = _parse(argc, argv);

    router.gateway.config = (torpor_dtls_gateway_config_t){
        .wards = router.wards,
        .ward_max = SENSORS_MAX,
        .jobs = router.jobs,
        .job_max = HANDSHAKES_MAX,
        .flows = router.flows,
        .flow_max = SESSIONS_MAX,
        .meters = router.meters,
        .meter_max = METERS_MAX,
        .limits = settings.limits,
        .rng = torpor_rng_system(),
        .send = _send,
        .log = _log,
        .context = &router,
    };
    router.source.gateway = &router.gateway;
    if (settings.state) {
        dtls_source_open_database(&router.source, settings.state);
    }
    else {
        router.source.fetch.refresh_sec = settings.refresh_sec;
        router.source.fetch.lease_sec = settings.lease_sec;
        dtls_source_open_link(&router.source, settings.access, settings.access_port,
                              settings.credential);
    }

    router.devices[TORPOR_DTLS_OUTSIDE] =
        torpor_linux_open_tun(settings.devices[TORPOR_DTLS_OUTSIDE]);
    router.devices[TORPOR_DTLS_INSIDE] =
        torpor_linux_open_tun(settings.devices[TORPOR_DTLS_INSIDE]);
    torpor_linux_catch_stop();
    printf("routing between %s and %s\n", settings.devices[0], settings.devices[1]);
    _route(&router);
    dtls_source_close(&router.source);
    return EXIT_SUCCESS;
}

ROLE("dtls", "certificate handshakes for sensors that hold only symmetric keys", _run)
