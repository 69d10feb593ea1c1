/*
 * SPDX-License-Identifier: MIT
 */

/* ESP (RFC 4303) with CCM (RFC 4309) or CBC (RFC 3602). */

#include <string.h>

#include "suite.h"
#include "torpor/ipsec/cbc.h"

#define WORD         4
#define TRAILER_SIZE 2 /* pad length and next header */
#define CCM_IV_SIZE  8
#define SALT_SIZE    (TORPOR_IPSEC_CCM_KEY_SIZE - TORPOR_AES_KEY_SIZE)
#define BLOCK        TORPOR_AES_BLOCK_SIZE

static bool _is_cbc(const suite_t *suite)
{
    return WITH_CBC && (!WITH_CCM || suite->cipher == CIPHER_CBC);
}

static size_t _head_size(const suite_t *suite)
{
    return TORPOR_ESP_SIZE + (_is_cbc(suite) ? BLOCK : CCM_IV_SIZE);
}

static size_t _padding(const suite_t *suite, size_t len)
{
    return -(len + TRAILER_SIZE) & (_is_cbc(suite) ? BLOCK - 1 : WORD - 1);
}

size_t torpor_esp_growth(const suite_t *suite, size_t len)
{
    return _head_size(suite) + _padding(suite, len) + TRAILER_SIZE + suite->icv_size;
}

static bool _ccm(const job_t *job, uint8_t *esp, size_t len, bool seal)
{
    uint8_t *text = esp + TORPOR_ESP_SIZE + CCM_IV_SIZE;
    uint8_t nonce[SALT_SIZE + CCM_IV_SIZE];
    uint8_t extended[3 * WORD];
    torpor_ccm_t ccm = { .nonce = nonce,
                         .nonce_len = sizeof(nonce),
                         .aad = esp,
                         .aad_len = TORPOR_ESP_SIZE,
                         .tag_len = job->suite->icv_size };

    memcpy(nonce, job->sa->extra, SALT_SIZE);
    memcpy(nonce + SALT_SIZE, esp + TORPOR_ESP_SIZE, CCM_IV_SIZE);
    if (WITH_ESN && job->esn) {
        memcpy(extended, esp, WORD);
        torpor_be_put(extended + WORD, WORD, sequence_high(job));
        torpor_be_put(extended + sizeof(extended) - WORD, WORD, job->sequence);
        ccm.aad = extended;
        ccm.aad_len = sizeof(extended);
    }
    return (seal ? torpor_ccm_seal(&job->sa->aes, &ccm, text, text, len, text + len) :
                   torpor_ccm_open(&job->sa->aes, &ccm, text, text, len, text + len)) == 0;
}

static void _mac(const job_t *job, const uint8_t *esp, size_t len, uint8_t *icv)
{
    mac_t mac;

    torpor_ipsec_mac_init(&mac, job);
    torpor_ipsec_mac_update(&mac, esp, TORPOR_ESP_SIZE + BLOCK + len);
    torpor_ipsec_mac_final(&mac, icv);
}

static bool _cbc_seal(const job_t *job, uint8_t *esp, size_t len, torpor_rng_t *rng)
{
    uint8_t *text = esp + TORPOR_ESP_SIZE + BLOCK;

    if (!rng || torpor_rng_read(rng, text - BLOCK, BLOCK) != 0) {
        return false;
    }
    torpor_cbc_encrypt(&job->sa->aes, text, len);
    _mac(job, esp, len, text + len);
    return true;
}

static bool _cbc_open(const job_t *job, uint8_t *esp, size_t len)
{
    uint8_t *text = esp + TORPOR_ESP_SIZE + BLOCK;
    uint8_t icv[ICV_MAX];

    _mac(job, esp, len, icv);
    if (len % BLOCK != 0 || !torpor_equal(icv, text + len, job->suite->icv_size)) {
        return false;
    }
    torpor_cbc_decrypt(&job->sa->aes, text, len);
    return true;
}

torpor_ipsec_outcome_t torpor_esp_seal(const job_t *job, torpor_rng_t *rng)
{
    torpor_packet_t *packet = job->packet;
    uint8_t *type = packet->data + job->place.type_at;
    size_t len = packet->len - job->place.at;
    size_t padding = _padding(job->suite, len);
    uint8_t *esp = torpor_packet_splice(packet, job->place.at, 0, _head_size(job->suite));
    uint8_t *tail =
        torpor_packet_splice(packet, packet->len, 0, padding + TRAILER_SIZE + job->suite->icv_size);

    for (size_t i = 1; i <= padding; i++) {
        *tail++ = i;
    }
    tail[0] = padding;
    tail[1] = *type;
    *type = TORPOR_PROTO_ESP;
    len += padding + TRAILER_SIZE;
    torpor_be_put(esp, WORD, job->sa->spi);
    torpor_be_put(esp + TORPOR_ESP_SEQUENCE, WORD, job->sequence);

    if (_is_cbc(job->suite)) {
        return _cbc_seal(job, esp, len, rng) ? TORPOR_IPSEC_SEALED : TORPOR_IPSEC_NO_ENTROPY;
    }
    if (WITH_ESN) {
        torpor_be_put(esp + TORPOR_ESP_SIZE, WORD, sequence_high(job));
    }
    torpor_be_put(esp + TORPOR_ESP_SIZE + WORD, WORD, job->sequence);
    return WITH_CCM && _ccm(job, esp, len, true) ? TORPOR_IPSEC_SEALED : TORPOR_IPSEC_TOO_BIG;
}

torpor_ipsec_outcome_t torpor_esp_open(const job_t *job)
{
    torpor_packet_t *packet = job->packet;
    uint8_t *esp = packet->data + job->place.at;
    size_t head_size = _head_size(job->suite);
    size_t icv_size = job->suite->icv_size;

    if (packet->len < job->place.at + head_size + TRAILER_SIZE + icv_size) {
        return TORPOR_IPSEC_MALFORMED;
    }
    size_t len = packet->len - job->place.at - head_size - icv_size;
    if (!(_is_cbc(job->suite) ? _cbc_open(job, esp, len) :
                                WITH_CCM && _ccm(job, esp, len, false))) {
        return TORPOR_IPSEC_FORGED;
    }

    const uint8_t *trailer = esp + head_size + len - TRAILER_SIZE;
    size_t padding = trailer[0];
    if (padding > len - TRAILER_SIZE) {
        return TORPOR_IPSEC_MALFORMED;
    }
    for (size_t i = 0; i < padding; i++) {
        if ((trailer - padding)[i] != i + 1) {
            return TORPOR_IPSEC_MALFORMED;
        }
    }
    packet->data[job->place.type_at] = trailer[1];
    packet->len -= padding + TRAILER_SIZE + icv_size;
    torpor_packet_splice(packet, job->place.at, head_size, 0);
    return TORPOR_IPSEC_OPENED;
}
