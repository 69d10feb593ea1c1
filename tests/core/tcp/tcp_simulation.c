#include "core/tcp/tcp_simulation.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"
#include "support/seeded.h"

#define CLIENT       0
#define SERVER       1
#define PORT         5683
#define CONNS        2
#define PACKETS_MAX  512
#define STEPS_MAX    1000000
#define STALL_MS     500
#define BURST_MAX    3000
#define SEGMENT_MAX  (TORPOR_TCP_HEADER_SIZE + TORPOR_TCP_MSS_MAX)
#define FLAG_SYN     0x02
#define ONE_DAY_MS   86400000
#define TWO_WEEKS_MS (14 * ONE_DAY_MS)

static const uint8_t addresses[2][TORPOR_TCP_ADDRESS_SIZE] = { { 0xfd, [15] = 1 },
                                                               { 0xfd, [15] = 2 } };

typedef struct {
    uint32_t due;
    int to;
    uint8_t ecn;
    size_t len;
    uint8_t bytes[SEGMENT_MAX];
} packet_t;

typedef struct {
    torpor_tcp_t tcp;
    torpor_tcp_conn_t conns[CONNS];
    uint8_t *buffers;
    torpor_tcp_conn_t *conn;
    uint32_t written;
    uint32_t read;
    uint32_t busy_until;
    bool ended;
    bool done;
} end_t;

typedef struct {
    const tcp_scenario_t *scenario;
    tcp_outcome_t *outcome;
    uint64_t random;
    uint32_t now;
    end_t ends[2];
    torpor_tcp_listener_t listener;
    bool measuring;
    uint32_t started;
    /* The client's latest data, and whether the link has harmed anything since it was new. */
    uint32_t client_max;
    bool harmed;
    size_t in_flight;
    packet_t packets[PACKETS_MAX];
} world_t;

static bool chance(world_t *world, uint32_t percent)
{
    return seeded_below(&world->random, 100) < percent;
}

static uint8_t stream_byte(int side, uint32_t offset)
{
    return (uint8_t)((offset * 2654435761u >> 24) + (uint32_t)side);
}

static void launch(world_t *world, int from, const torpor_tcp_segment_t *segment)
{
    const tcp_link_t *link = &world->scenario->link;

    CHECK(world->in_flight < PACKETS_MAX);
    packet_t *packet = &world->packets[world->in_flight++];
    packet->to = !from;
    packet->due = world->now + link->delay_ms + seeded_below(&world->random, link->jitter_ms + 1);
    packet->due += chance(world, link->stall_percent) ? STALL_MS : 0;
    packet->len = torpor_tcp_segment_size(segment);
    CHECK(packet->len <= TORPOR_TCP_HEADER_SIZE + (size_t)world->scenario->configs[from].mss);
    packet->ecn = segment->ecn && chance(world, link->mark_percent) ? TORPOR_TCP_CE : segment->ecn;
    torpor_tcp_encode(segment, packet->bytes);
    torpor_tcp_set_checksum(packet->bytes, packet->len, addresses[from], addresses[!from]);
    if (chance(world, link->corrupt_percent)) {
        packet->bytes[seeded_below(&world->random, (uint32_t)packet->len)] ^= 0x10;
    }
}

static void count(world_t *world, int from, const torpor_tcp_segment_t *segment)
{
    tcp_outcome_t *outcome = world->outcome;

    outcome->segments += world->measuring;
    if (segment->flags & FLAG_SYN) {
        outcome->fast_opened += segment->len > 0;
    }
    else if (from == CLIENT && segment->len > 0) {
        bool repeated = segment->seq + segment->len == world->client_max;
        outcome->retransmissions += repeated;
        outcome->spurious += repeated && !world->harmed;
        world->harmed = false;
        world->client_max = segment->seq + segment->len;
    }
}

static bool transmit(world_t *world, int side)
{
    const tcp_link_t *link = &world->scenario->link;
    torpor_tcp_segment_t segment;
    bool any = false;

    for (; torpor_tcp_poll(&world->ends[side].tcp, world->now, &segment); any = true) {
        count(world, side, &segment);
        if (chance(world, link->loss_percent)) {
            world->harmed = true;
            continue;
        }
        launch(world, side, &segment);
        if (chance(world, link->duplicate_percent)) {
            launch(world, side, &segment);
        }
    }
    return any;
}

static bool deliver_one(world_t *world)
{
    for (size_t i = 0; i < world->in_flight; i++) {
        packet_t *packet = &world->packets[i];
        if (packet->due == world->now) {
            torpor_tcp_datagram_t datagram = {
                packet->ecn,   0,          addresses[!packet->to], addresses[packet->to],
                packet->bytes, packet->len
            };
            torpor_tcp_input(&world->ends[packet->to].tcp, world->now, &datagram);
            memmove(packet, packet + 1, (--world->in_flight - i) * sizeof(*packet));
            return true;
        }
    }
    return false;
}

/* How far into its stream a side may write now. */
static uint32_t write_limit(world_t *world, int side)
{
    const end_t *end = &world->ends[side];
    uint32_t message = world->scenario->message_len;
    uint32_t total = world->scenario->stream_len[side];
    uint32_t limit = message ? (end->read / message + (side == CLIENT)) * message :
                               end->written + 1 + seeded_below(&world->random, BURST_MAX);

    if (message && torpor_tcp_opened(end->conn) != 0) {
        return 0;
    }
    return limit < total ? limit : total;
}

static bool write_some(world_t *world, int side)
{
    end_t *end = &world->ends[side];
    uint8_t data[BURST_MAX];
    uint32_t len = write_limit(world, side) - end->written;

    for (uint32_t i = 0; i < len; i++) {
        data[i] = stream_byte(side, end->written + i);
    }
    int32_t taken = torpor_tcp_write(end->conn, data, len);
    if (taken <= 0) {
        return false;
    }
    if (side == CLIENT && end->written == 0) {
        world->measuring = true;
        world->started = world->now;
    }
    end->written += (uint32_t)taken;
    return true;
}

static bool read_some(world_t *world, int side)
{
    end_t *end = &world->ends[side];
    uint8_t data[BURST_MAX];
    size_t size =
        world->scenario->message_len ? BURST_MAX : 1 + seeded_below(&world->random, BURST_MAX);
    int32_t len = torpor_tcp_read(end->conn, data, size);

    for (int32_t i = 0; i < len; i++, end->read++) {
        world->outcome->wrong_or_missing += end->read >= world->scenario->stream_len[!side] ||
                                            data[i] != stream_byte(!side, end->read);
        world->outcome->bytes++;
    }
    if (side == CLIENT && world->measuring && end->read == world->scenario->stream_len[SERVER]) {
        world->measuring = false;
        world->outcome->ms += world->now - world->started;
    }
    if (len <= 0 && len != -EAGAIN && !end->ended) {
        end->ended = true;
        world->outcome->unclean += len < 0;
    }
    return len > 0;
}

static bool act(world_t *world, int side)
{
    const tcp_scenario_t *scenario = world->scenario;
    end_t *end = &world->ends[side];

    if (side == SERVER && !end->conn && !end->done) {
        end->conn = torpor_tcp_accept(&end->tcp, &world->listener);
    }
    if (!end->conn || (int32_t)(end->busy_until - world->now) > 0) {
        return false;
    }
    bool progress = read_some(world, side);
    progress |= write_some(world, side);
    bool wrote_all = end->written == scenario->stream_len[side];
    if (wrote_all && (!scenario->message_len || end->read == scenario->stream_len[!side])) {
        torpor_tcp_shutdown(end->conn);
    }
    if (end->ended && (wrote_all || end->conn->state == TORPOR_TCP_CLOSED)) {
        torpor_tcp_close(end->conn);
        end->conn = NULL;
        end->done = true;
    }
    /* A slow application lets the window close. */
    bool dawdles = progress && !scenario->message_len && chance(world, 10);
    end->busy_until = world->now + (dawdles ? seeded_below(&world->random, 4000) : 0);
    return progress;
}

/* Returns false when nothing will ever happen again. */
static bool advance_clock(world_t *world)
{
    uint32_t wait = TORPOR_TCP_FOREVER;

    for (size_t i = 0; i < world->in_flight; i++) {
        uint32_t left = world->packets[i].due - world->now;
        wait = left < wait ? left : wait;
    }
    for (const end_t *end = world->ends; end != world->ends + 2; end++) {
        uint32_t idle = torpor_tcp_idle_ms(&end->tcp);
        int32_t busy = (int32_t)(end->busy_until - world->now);
        wait = idle < wait ? idle : wait;
        wait = end->conn && busy > 0 && (uint32_t)busy < wait ? (uint32_t)busy : wait;
    }
    if (wait != TORPOR_TCP_FOREVER) {
        world->now += wait;
    }
    return wait != TORPOR_TCP_FOREVER;
}

static void run_connection(world_t *world)
{
    torpor_tcp_path_t path = { .remote_port = PORT };
    end_t *client = &world->ends[CLIENT];

    memcpy(path.remote, addresses[SERVER], sizeof(path.remote));
    for (end_t *end = world->ends; end != world->ends + 2; end++) {
        end->written = end->read = 0;
        end->ended = end->done = false;
        end->busy_until = world->now;
    }
    CHECK_EQ(torpor_tcp_connect(&client->tcp, world->now, &path, true, &client->conn), 0);
    for (unsigned step = 0; step < STEPS_MAX; step++) {
        bool busy = deliver_one(world);
        for (int side = CLIENT; side <= SERVER; side++) {
            busy |= act(world, side);
            busy |= transmit(world, side);
        }
        if (!busy && !advance_clock(world)) {
            break;
        }
    }
    for (int side = CLIENT; side <= SERVER; side++) {
        const end_t *end = &world->ends[side];
        uint32_t expected = world->scenario->stream_len[!side];
        world->outcome->wrong_or_missing += end->read < expected ? expected - end->read : 0;
        world->outcome->unclean +=
            !end->done || torpor_tcp_idle_ms(&end->tcp) != TORPOR_TCP_FOREVER;
    }
}

void tcp_simulate(const tcp_scenario_t *scenario, tcp_outcome_t *outcome)
{
    static world_t world;

    memset(&world, 0, offsetof(world_t, packets));
    world.scenario = scenario;
    world.outcome = outcome;
    world.random = scenario->seed;
    /* The clock wraps early in every run. */
    world.now = 0 - seeded_below(&world.random, 5000);
    for (int side = CLIENT; side <= SERVER; side++) {
        const torpor_tcp_config_t *config = &scenario->configs[side];
        end_t *end = &world.ends[side];
        uint64_t secret[2] = { seeded_next(&world.random), seeded_next(&world.random) };
        CHECK(!torpor_tcp_config_problem(config));
        end->buffers =
            malloc(TORPOR_TCP_BUFFERS_SIZE((size_t)CONNS, config->segments, config->mss));
        torpor_tcp_init(&end->tcp, config, end->conns, CONNS, end->buffers, (uint8_t *)secret);
    }
    world.listener =
        (torpor_tcp_listener_t){ .backlog = 1, .fast_open = true, .path.local_port = PORT };
    CHECK_EQ(torpor_tcp_listen(&world.ends[SERVER].tcp, &world.listener), 0);
    for (uint32_t i = 0; i < scenario->connections; i++) {
        run_connection(&world);
    }
    free(world.ends[CLIENT].buffers);
    free(world.ends[SERVER].buffers);
}

static torpor_tcp_config_t random_config(uint64_t *random)
{
    static const uint16_t sizes[] = { TORPOR_TCP_MSS_MIN, 132, 420, TORPOR_TCP_MSS_MAX };
    static const uint8_t windows[] = { 1, 5, 5, 12 };
    torpor_tcp_config_t config = { .timeout_ms = ONE_DAY_MS, .keepalive_ms = TWO_WEEKS_MS };

    config.features = (uint8_t)seeded_next(random);
    config.segments = windows[seeded_below(random, 4)];
    config.mss = sizes[seeded_below(random, 4)];
    config.ack_hold_ms = (uint16_t)(seeded_below(random, 3) * 50);
    config.tail_probe_ms = (uint16_t)(seeded_below(random, 3) * 100);
    return config;
}

tcp_scenario_t tcp_random_scenario(uint64_t seed)
{
    tcp_scenario_t scenario = { .connections = 2 };

    for (int side = CLIENT; side <= SERVER; side++) {
        scenario.configs[side] = random_config(&seed);
        scenario.stream_len[side] =
            seeded_below(&seed, 2) ? seeded_below(&seed, 20000) : seeded_below(&seed, 100);
    }
    scenario.link.loss_percent = seeded_below(&seed, 26);
    scenario.link.duplicate_percent = seeded_below(&seed, 11);
    scenario.link.corrupt_percent = seeded_below(&seed, 3);
    scenario.link.mark_percent = seeded_below(&seed, 11);
    scenario.link.delay_ms = 1 + seeded_below(&seed, 200);
    scenario.link.jitter_ms = seeded_below(&seed, 2) ? seeded_below(&seed, 400) : 0;
    scenario.seed = seed;
    return scenario;
}

tcp_scenario_t tcp_exchange_scenario(uint64_t seed, uint8_t features, tcp_link_t link)
{
    const uint32_t message_len = 64;
    const torpor_tcp_config_t config = {
        .features = features,
        .segments = TORPOR_TCP_WINDOW_SEGMENTS_MIN,
        .mss = TORPOR_TCP_MSS_MAX,
        .ack_hold_ms = CONFIG_TORPOR_TCP_ACK_HOLD_MS,
        .timeout_ms = CONFIG_TORPOR_TCP_TIMEOUT_MS,
        .keepalive_ms = CONFIG_TORPOR_TCP_KEEPALIVE_MS,
        .tail_probe_ms = CONFIG_TORPOR_TCP_TAIL_PROBE_MS,
    };
    return (tcp_scenario_t){ .seed = seed,
                             .link = link,
                             .configs = { config, config },
                             .stream_len = { 30 * message_len, 30 * message_len },
                             .message_len = message_len,
                             .connections = 1 };
}
