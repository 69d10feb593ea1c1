/*
 * "put ROOM PROTOCOL HOP_LIMIT GROUP HEX" gives the frames for a head and body, with commas between.
 * "get HEX" takes a source address and a frame, and gives an errno, "more" or the whole packet.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"
#include "support/hex.h"
#include "torpor/onehop.h"

static uint8_t input[2048];

static void put(char *words)
{
    static uint16_t tag;
    size_t room = strtoul(words, &words, 10);
    torpor_onehop_packet_t packet = { .tag = tag += 257 };

    packet.protocol = strtoul(words, &words, 10);
    packet.hop_limit = strtoul(words, &words, 10);
    packet.group = strtoul(words, &words, 10);
    packet.size = hex_parse(input, sizeof(input), words) - sizeof(packet.head);
    memcpy(packet.head, input, sizeof(packet.head));
    uint8_t *frame = malloc(room);
    CHECK(frame);
    do {
        hex_print(frame, torpor_onehop_put(&packet, input + sizeof(packet.head), frame, room));
        putchar(',');
    } while (packet.done < packet.size);
    free(frame);
}

static void get(const char *digits)
{
    static torpor_onehop_packet_t packet;
    static uint8_t body[TORPOR_ONEHOP_BODY_MAX];
    torpor_onehop_piece_t piece;
    size_t len = hex_parse(input, sizeof(input), digits) - TORPOR_ONEHOP_ADDRESS_SIZE;

    int result = torpor_onehop_get(&packet, &piece, input, input + TORPOR_ONEHOP_ADDRESS_SIZE, len);
    if (result < 0) {
        printf("%d", -result);
        return;
    }
    memcpy(body + piece.offset, piece.data, piece.len);
    if (packet.done < packet.size) {
        printf("more");
        return;
    }
    printf("%u %u %u ", packet.protocol, packet.hop_limit, packet.group);
    hex_print(packet.head, sizeof(packet.head));
    hex_print(body, packet.size);
}

int main(void)
{
    static char line[4096];

    while (fgets(line, sizeof(line), stdin)) {
        if (line[0] == 'p') {
            put(line + strlen("put"));
        }
        else {
            get(line + strlen("get"));
        }
        putchar('\n');
    }
    return 0;
}
