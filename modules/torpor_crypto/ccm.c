/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "torpor/crypto.h"
#include "torpor/crypto/aes.h"

#define BLOCK           TORPOR_AES_BLOCK_SIZE
#define NONCE_MIN       7
#define NONCE_MAX       13
#define TAG_MIN         4
#define AAD_LIMIT       0xff00 /* longer data has another encoding of its length */
#define FLAG_AAD        0x40
#define FLAG_WIDTH_MASK 0x07 /* the bytes of the number, less one */
#define FLAG_TAG_STEP   4    /* the tag's length is held as (length - 2) / 2, from bit 3 up */

typedef struct {
    _Alignas(uint32_t) uint8_t counter[BLOCK]; /* aligned blocks are copied by words */
    uint8_t mac[BLOCK];
    uint8_t stream[BLOCK];
} state_t;

static void add(uint8_t *sum, const uint8_t *one, const uint8_t *other, size_t len)
{
    while (len--) {
        sum[len] = one[len] ^ other[len];
    }
}

/* Encrypts the counter block with `number` in it. False if that does not fit beside the nonce. */
static bool encrypt_counter(const torpor_aes_t *aes, state_t *state, size_t number, uint8_t *out)
{
    uint8_t *byte = state->counter + BLOCK;
    for (size_t left = (state->counter[0] & FLAG_WIDTH_MASK) + 1; left > 0; left--) {
        *--byte = (uint8_t)number;
        number >>= 8;
    }
    torpor_aes_encrypt(aes, out, state->counter);
    return number == 0;
}

static void mac_aad(const torpor_aes_t *aes, uint8_t mac[BLOCK], const uint8_t *aad, size_t len)
{
    size_t used = 0;
    mac[used++] ^= len >> 8;
    mac[used++] ^= len & UINT8_MAX;
    while (len--) {
        mac[used++] ^= *aad++;
        if (used == BLOCK || len == 0) {
            torpor_aes_encrypt(aes, mac, mac);
            used = 0;
        }
    }
}

/* Leaves the tag in state->mac. */
static int run(const torpor_aes_t *aes, const torpor_ccm_t *ccm, state_t *state, uint8_t *out,
               const uint8_t *in, size_t len, bool sealing)
{
    if (ccm->nonce_len < NONCE_MIN || ccm->nonce_len > NONCE_MAX || ccm->tag_len < TAG_MIN ||
        ccm->tag_len > BLOCK || ccm->tag_len % 2 != 0 || ccm->aad_len >= AAD_LIMIT) {
        return -EINVAL;
    }
    state->counter[0] = (ccm->aad_len > 0 ? FLAG_AAD : 0) | (ccm->tag_len - 2) * FLAG_TAG_STEP |
                        (BLOCK - 2 - ccm->nonce_len);
    memcpy(state->counter + 1, ccm->nonce, ccm->nonce_len);
    if (!encrypt_counter(aes, state, len, state->mac)) {
        return -EINVAL;
    }
    state->counter[0] &= FLAG_WIDTH_MASK;
    mac_aad(aes, state->mac, ccm->aad, ccm->aad_len);

    for (size_t done = 0; done < len; done += BLOCK) {
        size_t part = len - done < BLOCK ? len - done : BLOCK;
        encrypt_counter(aes, state, done / BLOCK + 1, state->stream);
        /* The MAC takes the input, and when opening the key stream too: their sum is the text. */
        add(state->mac, state->mac, in + done, part);
        if (!sealing) {
            add(state->mac, state->mac, state->stream, part);
        }
        add(out + done, in + done, state->stream, part);
        torpor_aes_encrypt(aes, state->mac, state->mac);
    }

    encrypt_counter(aes, state, 0, state->stream);
    add(state->mac, state->mac, state->stream, ccm->tag_len);
    return 0;
}

int torpor_ccm_seal(const torpor_aes_t *aes, const torpor_ccm_t *ccm, void *out, const void *in,
                    size_t len, uint8_t *tag)
{
    state_t state;
    int result = run(aes, ccm, &state, out, in, len, true);
    if (result == 0) {
        memcpy(tag, state.mac, ccm->tag_len);
    }
    torpor_wipe(&state, sizeof(state));
    return result;
}

int torpor_ccm_open(const torpor_aes_t *aes, const torpor_ccm_t *ccm, void *out, const void *in,
                    size_t len, const uint8_t *tag)
{
    state_t state;
    int result = run(aes, ccm, &state, out, in, len, false);
    if (result == 0 && !torpor_equal(tag, state.mac, ccm->tag_len)) {
        torpor_wipe(out, len);
        result = -EBADMSG;
    }
    torpor_wipe(&state, sizeof(state));
    return result;
}
