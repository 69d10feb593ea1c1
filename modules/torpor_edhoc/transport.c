/*
 * SPDX-License-Identifier: MIT
 */

/* What initiator and responder share over CoAP: the resource, identifiers and errors. */

#include <errno.h>
#include <string.h>

#include "internal.h"

#define SHORT_IDS     48 /* those that are sent as one byte */
#define SHORT_IDS_END 0x38
#define CBOR_TEXT     0x60 /* plus a length below 24 */

_Static_assert(CONFIG_TORPOR_OSCORE_CONTEXTS + CONFIG_TORPOR_EDHOC_SESSIONS + 2 < SHORT_IDS,
               "an identifier must always be left");

/* The path, and the Content-Format application/cid-edhoc+cbor-seq */
static const uint8_t _target[] = "\xbb" RESOURCE_PATH "\x11\x41";
const torpor_bytes_t torpor_edhoc_target = { _target, sizeof(_target) - 1 };

static void _mark(uint8_t *taken, const torpor_oscore_id_t *id)
{
    if (id->len == 1 && id->bytes[0] < SHORT_IDS_END) {
        taken[id->bytes[0]] = true;
    }
}

void torpor_edhoc_choose_id(torpor_edhoc_t *edhoc, torpor_oscore_id_t *id,
                            const torpor_oscore_id_t *other)
{
    uint8_t taken[SHORT_IDS_END] = { 0 };
    uint8_t byte = 0;

    _mark(taken, other);
    _mark(taken, &edhoc->initiator.own);
    for (unsigned i = 0; i < CONFIG_TORPOR_OSCORE_CONTEXTS; i++) {
        _mark(taken, &edhoc->oscore->contexts[i].record.recipient);
    }
    for (unsigned i = 0; i < CONFIG_TORPOR_EDHOC_SESSIONS; i++) {
        _mark(taken, &edhoc->responders[i].own);
    }
    while (taken[byte] || (byte & ~0x20) >= 24) {
        byte++;
    }
    *id = (torpor_oscore_id_t){ 1, { byte } };
}

/* The other end is at fault in those before EAGAIN. Each has its reason, and any other the last. */
static const uint8_t _errors[] = { EPROTONOSUPPORT, ENOENT, EBADMSG, ENOTSUP, EPERM,
                                   EACCES,          EILSEQ, EAGAIN,  ENODATA, ENOMEM };
static const char _reasons[] = "\0\0Malformed\0Wrong method\0Not trusted\0Wrong MAC\0No session\0"
                               "Busy\0No key\0No room\0Failed";

uint8_t torpor_edhoc_put_error(torpor_cbor_writer_t *writer, int error, int suite)
{
    uint8_t code = TORPOR_COAP_BAD_REQUEST;
    const char *reason = _reasons;

    for (size_t i = 0; i < sizeof(_errors) && _errors[i] != -error; i++) {
        code = _errors[i] == EAGAIN ? TORPOR_COAP_SERVER_ERROR : code;
        reason += strlen(reason) + 1;
    }
    size_t len = strlen(reason);
    uint8_t start[] = { ERROR_TEXT, (uint8_t)(CBOR_TEXT + len) };
    if (error == -EPROTONOSUPPORT) {
        start[0] = ERROR_SUITE;
        start[1] = (uint8_t)suite;
    }
    if (error == -ENOENT) {
        start[0] = ERROR_UNKNOWN_CREDENTIAL;
        start[1] = CBOR_TRUE;
    }
    torpor_cbor_put_raw(writer, start, sizeof(start));
    torpor_cbor_put_raw(writer, reason, len);
    return error == -EAGAIN ? TORPOR_COAP_UNAVAILABLE : code;
}
