/*
 * SPDX-License-Identifier: MIT
 */

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "torpor/linux/ipsec.h"
#include "torpor/linux/system.h"

#define WORDS_MAX 32

static bool _parse_address(uint8_t *address, const char *text)
{
    return inet_pton(AF_INET6, text, address) == 1;
}

static void _format_address(char *text, const uint8_t *address)
{
    inet_ntop(AF_INET6, address, text, TORPOR_ADDRESS_TEXT_SIZE);
}

const torpor_console_t torpor_linux_console = { printf, _parse_address, _format_address };

static void _send_ike(void *context, const torpor_ike_path_t *path, uint16_t port,
                      const uint8_t *message, size_t len)
{
    torpor_linux_node_t *node = context;
    uint8_t data[TORPOR_IP_SIZE + TORPOR_UDP_SIZE + TORPOR_IKE_REQUEST_MAX];
    torpor_packet_t packet = { data, TORPOR_IP_SIZE + len, sizeof(data) };

    torpor_ip_header(data, path->local, path->remote, TORPOR_PROTO_NONE, len);
    memcpy(data + TORPOR_IP_SIZE, message, len);
    torpor_udp_encapsulate(&packet, &(torpor_place_t){ TORPOR_IP_SIZE, TORPOR_IP_NEXT }, port);
    node->emit(TORPOR_OUTSIDE, &packet);
}

static void _report(void *context, torpor_ike_event_t event)
{
    torpor_linux_node_t *node = context;
    torpor_packet_t held = { node->held, node->held_len, sizeof(node->held) };

    printf("ike: %s\n", torpor_ike_event_text(event));
    if (event == TORPOR_IKE_ESTABLISHED && held.len) {
        node->held_len = 0;
        torpor_linux_node_send(node, &held);
    }
    else if (event == TORPOR_IKE_NO_ANSWER) {
        node->held_len = 0;
    }
}

int torpor_linux_node_open(torpor_linux_node_t *node, torpor_store_t *store, torpor_rng_t *rng,
                           void (*emit)(torpor_side_t side, const torpor_packet_t *packet))
{
    memset(node, 0, sizeof(*node));
    node->emit = emit;
    node->host = (torpor_ike_host_t){ .send = _send_ike, .report = _report, .context = node };
    node->ipsec = (torpor_ipsec_t){
        .store = store,
        .rng = rng,
        .peers = node->peers,
        .rules = node->rules,
        .peer_count = TORPOR_IPSEC_PEERS_MAX,
        .rule_count = TORPOR_IPSEC_RULES_MAX,
        .mtu = CONFIG_TORPOR_IPSEC_MTU,
        .has_inner_side = true,
    };
    int result = torpor_ipsec_open(&node->ipsec);
    int ike_result = torpor_ike_open(&node->ike, &node->ipsec, &node->host);
    return result != 0 ? result : ike_result;
}

torpor_ipsec_outcome_t torpor_linux_node_send(torpor_linux_node_t *node, torpor_packet_t *packet)
{
    torpor_ipsec_outcome_t outcome = torpor_ipsec_output(&node->ipsec, packet, true);

    if (outcome <= TORPOR_IPSEC_OPENED) {
        node->emit(TORPOR_OUTSIDE, packet);
    }
    else if (outcome == TORPOR_IPSEC_NO_KEYS) {
        memmove(node->held, packet->data, packet->len);
        node->held_len = packet->len;
    }
    return outcome;
}

static bool _give_to_ike(torpor_linux_node_t *node, uint32_t now, torpor_packet_t *packet)
{
    const uint8_t *source = packet->data + TORPOR_IP_SOURCE;
    torpor_place_t place;

    if (torpor_packet_payload(packet, &place) != TORPOR_PROTO_UDP ||
        memcmp(source, node->ike.target.path.remote, TORPOR_ADDRESS_SIZE) != 0) {
        return false;
    }
    uint8_t *udp = packet->data + place.at;
    size_t len = packet->len - place.at;
    uint16_t port = torpor_be_get(udp + TORPOR_UDP_DESTINATION, 2);
    if (port != TORPOR_PORT_IKE && port != TORPOR_PORT_ENCAPSULATION) {
        return false;
    }
    if (torpor_udp_is_right(packet->data, udp, len)) {
        torpor_ike_receive(&node->ike, now, source, port, udp + TORPOR_UDP_SIZE,
                           len - TORPOR_UDP_SIZE);
    }
    return true;
}

torpor_ipsec_outcome_t torpor_linux_node_receive(torpor_linux_node_t *node, uint32_t now,
                                                 torpor_packet_t *packet)
{
    torpor_ipsec_outcome_t outcome = torpor_ipsec_input(&node->ipsec, packet);
    int restarted =
        outcome == TORPOR_IPSEC_REPLAYED ? torpor_ipsec_take_restarted(&node->ipsec) : -1;

    if (restarted >= 0) {
        printf(TORPOR_IPSEC_RESTARTED_FORMAT, restarted);
    }
    if (outcome == TORPOR_IPSEC_OPENED ||
        (outcome == TORPOR_IPSEC_BYPASSED && !_give_to_ike(node, now, packet))) {
        node->emit(TORPOR_INSIDE, packet);
    }
    return outcome;
}

static int _run(torpor_linux_node_t *node, int count, char **words)
{
    if (count > WORDS_MAX) {
        printf("error: more than %d words\n", WORDS_MAX);
        return 1;
    }
    if (strcasecmp(words[0], "ipsec") == 0) {
        return torpor_ipsec_command(&node->ipsec, &torpor_linux_console, count, words);
    }
    if (strcasecmp(words[0], "ike") == 0) {
        return torpor_ike_command(&node->ike, &torpor_linux_console, count, words);
    }
    puts("error: a command starts with ipsec or ike");
    return 1;
}

int torpor_linux_node_command(torpor_linux_node_t *node, char *line)
{
    size_t len = strlen(line);
    char *words[WORDS_MAX + 1];
    size_t found = torpor_linux_words(line, words, WORDS_MAX + 1);
    int count = 0;

    while ((size_t)count < found && count <= WORDS_MAX && words[count][0] != '#') {
        count++;
    }
    int status = count ? _run(node, count, words) : 0;
    torpor_wipe(line, len);
    return status;
}
