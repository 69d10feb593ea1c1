/* Frames, each after a byte with its length. No piece may lie outside the frame or the body. */

#include <stdlib.h>
#include <string.h>

#include "support/check.h"
#include "torpor/onehop.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t source[TORPOR_ONEHOP_ADDRESS_SIZE];
    torpor_onehop_packet_t packet = { 0 };
    uint8_t *body = NULL;
    size_t filled = 0;

    while (size > 0 && data[0] < size) {
        size_t len = data[0];
        uint8_t *frame = memcpy(malloc(len), data + 1, len);
        torpor_onehop_piece_t piece;

        if (torpor_onehop_get(&packet, &piece, source, frame, len) == 0) {
            if (piece.first) {
                free(body);
                body = malloc(packet.size);
                filled = 0;
            }
            CHECK(body && packet.size <= TORPOR_ONEHOP_BODY_MAX && piece.offset == filled);
            memcpy(body + filled, piece.data, piece.len);
            filled += piece.len;
            CHECK_EQ(filled, packet.done);
        }
        free(frame);
        data += 1 + len;
        size -= 1 + len;
    }
    free(body);
    return 0;
}
