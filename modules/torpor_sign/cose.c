/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "torpor/sign/cose.h"

#define TAG_SIGN1         18
#define FORMAT_SENML_CBOR 112

typedef enum {
    MEMBER_ALG,
    MEMBER_CRIT,
    MEMBER_CONTENT_TYPE,
    MEMBER_TYPE,
    MEMBER_COUNTER,
    MEMBER_TIME,
    MEMBER_TOPIC,
    MEMBER_UNKNOWN,
} member_t;

static const int32_t _labels[MEMBER_UNKNOWN] = { 1, 2, 3, -65537, -65538, -65539, -65540 };

/*
 * What is signed:  84 6a "Signature1"  protected  40  payload
 * What is sent:    d2 84               protected  a0  payload  signature
 * One becomes the other in place.
 */
static const uint8_t _signed_start[] = { 0x84, 0x6a, 'S', 'i', 'g', 'n',
                                         'a',  't',  'u', 'r', 'e', '1' };
static const uint8_t _sent_start[] = { 0xd2, 0x84 };
#define EMPTY_MAP 0xa0

static void _put_member(torpor_cbor_writer_t *writer, member_t member, uint64_t value)
{
    torpor_cbor_put_int(writer, _labels[member]);
    torpor_cbor_put_head(writer, TORPOR_CBOR_UINT, value);
}

static void _put_header(torpor_cbor_writer_t *writer, torpor_curve_t curve,
                        const torpor_cose_header_t *header)
{
    bool ours = header->type != TORPOR_TYPE_NONE;
    bool senml = header->type == TORPOR_TYPE_READING;

    torpor_cbor_put_head(writer, TORPOR_CBOR_MAP,
                         1 + senml + 2 * ours + (header->time > 0) + (header->topic.len > 0));
    torpor_cbor_put_int(writer, _labels[MEMBER_ALG]);
    torpor_cbor_put_int(writer, curve == TORPOR_CURVE_25519 ? TORPOR_ALG_EDDSA : TORPOR_ALG_ES256);
    if (senml) {
        _put_member(writer, MEMBER_CONTENT_TYPE, FORMAT_SENML_CBOR);
    }
    if (ours) {
        _put_member(writer, MEMBER_TYPE, header->type);
        _put_member(writer, MEMBER_COUNTER, header->counter);
    }
    if (header->time > 0) {
        _put_member(writer, MEMBER_TIME, header->time);
    }
    if (header->topic.len > 0) {
        torpor_cbor_put_int(writer, _labels[MEMBER_TOPIC]);
        torpor_cbor_put_text(writer, header->topic.data, header->topic.len);
    }
}

size_t torpor_cose_begin(torpor_cbor_writer_t *writer, torpor_curve_t curve,
                         const torpor_cose_header_t *header)
{
    torpor_cbor_put_raw(writer, _signed_start, sizeof(_signed_start));
    _put_header(writer, curve, header);
    torpor_cbor_wrap(writer, sizeof(_signed_start));
    torpor_cbor_put_head(writer, TORPOR_CBOR_BYTES, 0);
    return writer->len;
}

static int _finish(torpor_cbor_writer_t *writer, size_t payload_start, const uint8_t *signature)
{
    size_t len = writer->len - sizeof(_signed_start);

    writer->buf[payload_start - 1] = EMPTY_MAP;
    writer->len = 0;
    torpor_cbor_put_raw(writer, _sent_start, sizeof(_sent_start));
    torpor_cbor_put_raw(writer, writer->buf + sizeof(_signed_start), len);
    torpor_cbor_put_bytes(writer, signature, TORPOR_SIGNATURE_SIZE);
    return torpor_cbor_written(writer);
}

int torpor_cose_sign(torpor_cbor_writer_t *writer, size_t payload_start, const torpor_key_t *key)
{
    uint8_t signature[TORPOR_SIGNATURE_SIZE];

    torpor_cbor_wrap(writer, payload_start);
    int result = writer->failed ? -ENOBUFS : torpor_sign(key, signature, writer->buf, writer->len);
    return result < 0 ? result : _finish(writer, payload_start, signature);
}

int torpor_cose_attach(torpor_cbor_writer_t *writer, size_t payload_start,
                       const torpor_public_key_t *key,
                       const uint8_t signature[TORPOR_SIGNATURE_SIZE])
{
    torpor_cbor_wrap(writer, payload_start);
    if (writer->failed) {
        return -ENOBUFS;
    }
    if (torpor_verify(key, signature, writer->buf, writer->len) != 0) {
        return -EACCES;
    }
    return _finish(writer, payload_start, signature);
}

static member_t _get_label(torpor_cbor_reader_t *reader)
{
    if (torpor_cbor_peek(reader) == TORPOR_CBOR_TEXT) {
        torpor_cbor_skip(reader);
        return MEMBER_UNKNOWN;
    }
    int64_t label = torpor_cbor_get_int(reader);
    member_t member = MEMBER_ALG;
    while (member < MEMBER_UNKNOWN && _labels[member] != label) {
        member++;
    }
    return member;
}

static bool _all_understood(torpor_cbor_reader_t *reader)
{
    size_t count = (size_t)torpor_cbor_get_head(reader, TORPOR_CBOR_ARRAY);
    bool understood = true;

    reader->failed |= count == 0;
    while (count-- > 0) {
        understood &= _get_label(reader) != MEMBER_UNKNOWN;
    }
    return understood;
}

static int _parse_header(torpor_cose_t *cose)
{
    torpor_cbor_reader_t reader =
        torpor_cbor_reader(cose->protected_bytes.data, cose->protected_bytes.len);
    bool understood = true;
    unsigned seen = 0;
    int64_t alg = 0;

    for (size_t left = (size_t)torpor_cbor_get_head(&reader, TORPOR_CBOR_MAP); left > 0; left--) {
        member_t member = _get_label(&reader);
        reader.failed |= member != MEMBER_UNKNOWN && (seen >> member & 1);
        seen |= 1U << member;
        switch (member) {
        case MEMBER_ALG:
            alg = torpor_cbor_get_int(&reader);
            break;
        case MEMBER_CRIT:
            understood = _all_understood(&reader);
            break;
        case MEMBER_TYPE:
            cose->header.type = (uint8_t)torpor_cbor_get_uint(&reader, UINT8_MAX);
            break;
        case MEMBER_COUNTER:
            cose->header.counter = torpor_cbor_get_uint(&reader, UINT64_MAX);
            break;
        case MEMBER_TIME:
            cose->header.time = torpor_cbor_get_uint(&reader, UINT64_MAX);
            break;
        case MEMBER_TOPIC:
            cose->header.topic = torpor_cbor_get_text(&reader);
            break;
        default:
            torpor_cbor_skip(&reader);
        }
    }
    if (!torpor_cbor_done(&reader)) {
        return -EBADMSG;
    }
    bool edwards = alg == TORPOR_ALG_EDDSA || alg == TORPOR_ALG_ED25519;
    cose->curve = edwards ? TORPOR_CURVE_25519 : TORPOR_CURVE_P256;
    return understood && (edwards || alg == TORPOR_ALG_ES256 || alg == TORPOR_ALG_ESP256) ?
               0 :
               -ENOTSUP;
}

int torpor_cose_get(torpor_cbor_reader_t *reader, torpor_cose_t *cose)
{
    memset(cose, 0, sizeof(*cose));
    if (torpor_cbor_peek(reader) == TORPOR_CBOR_TAG &&
        torpor_cbor_get_head(reader, TORPOR_CBOR_TAG) != TAG_SIGN1) {
        return -EBADMSG;
    }
    if (torpor_cbor_get_head(reader, TORPOR_CBOR_ARRAY) != 4) {
        return -EBADMSG;
    }
    cose->protected_bytes = torpor_cbor_get_bytes(reader);
    if (torpor_cbor_peek(reader) != TORPOR_CBOR_MAP) {
        return -EBADMSG;
    }
    torpor_cbor_skip(reader);
    cose->payload = torpor_cbor_get_bytes(reader);

    torpor_bytes_t signature = torpor_cbor_get_bytes(reader);
    cose->signature = signature.data;
    return signature.len == TORPOR_SIGNATURE_SIZE ? _parse_header(cose) : -EBADMSG;
}

int torpor_cose_parse(torpor_cose_t *cose, torpor_bytes_t object)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(object.data, object.len);
    int result = torpor_cose_get(&reader, cose);
    return result == 0 && reader.left > 0 ? -EBADMSG : result;
}

int torpor_cose_verify(const torpor_cose_t *cose, const torpor_public_key_t *key, void *scratch,
                       size_t size)
{
    if (cose->curve != key->curve) {
        return -EACCES;
    }
    torpor_cbor_writer_t writer = torpor_cbor_writer(scratch, size);
    torpor_cbor_put_raw(&writer, _signed_start, sizeof(_signed_start));
    torpor_cbor_put_bytes(&writer, cose->protected_bytes.data, cose->protected_bytes.len);
    torpor_cbor_put_head(&writer, TORPOR_CBOR_BYTES, 0);

    size_t payload_start = writer.len;
    torpor_cbor_put_raw(&writer, cose->payload.data, cose->payload.len);
    return torpor_cose_attach(&writer, payload_start, key, cose->signature);
}
