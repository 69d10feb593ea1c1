/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "torpor/sign/base64url.h"
#include "torpor/sign/json.h"
#include "torpor/sign/jws.h"

#define WORD_SIZE 8 /* holds every name and algorithm that means something here */

typedef enum {
    ALGORITHM,
    CRITICAL,
    TYPE,
    COUNTER,
    TIME,
    TOPIC,
    OTHER
} member_t;

static const char member_names[OTHER][WORD_SIZE] = { "alg", "crit", "tpt", "tpc", "tpi", "tpn" };

enum {
    EDDSA,
    ED25519,
    ES256,
    ESP256,
    UNKNOWN
};

static const char algorithms[UNKNOWN][WORD_SIZE] = { "EdDSA", "Ed25519", "ES256", "ESP256" };

static void put_name(torpor_cbor_writer_t *writer, member_t member)
{
    torpor_json_put(writer, member == ALGORITHM ? "{\"" : ",\"");
    torpor_json_put(writer, member_names[member]);
    torpor_json_put(writer, "\":");
}

static void put_number(torpor_cbor_writer_t *writer, member_t member, uint64_t value)
{
    put_name(writer, member);
    torpor_json_put_uint(writer, value);
}

size_t torpor_jws_begin(torpor_cbor_writer_t *writer, torpor_curve_t curve,
                        const torpor_cose_header_t *header)
{
    const char *algorithm = algorithms[curve == TORPOR_CURVE_P256 ? ES256 : EDDSA];
    put_name(writer, ALGORITHM);
    torpor_json_put_string(writer, torpor_text(algorithm));
    if (header->type != TORPOR_TYPE_NONE) {
        put_number(writer, TYPE, header->type);
        put_number(writer, COUNTER, header->counter);
    }
    if (header->time != 0) {
        put_number(writer, TIME, header->time);
    }
    if (header->topic.len > 0) {
        put_name(writer, TOPIC);
        torpor_json_put_string(writer, header->topic);
    }
    torpor_json_put(writer, "}");
    torpor_base64url_wrap(writer, 0);
    torpor_json_put(writer, ".");
    return writer->len;
}

int torpor_jws_sign(torpor_cbor_writer_t *writer, size_t payload_start, const torpor_key_t *key)
{
    torpor_base64url_wrap(writer, payload_start);
    size_t signed_len = writer->len;
    torpor_json_put(writer, ".");
    if (writer->failed ||
        writer->size - writer->len < TORPOR_BASE64URL_LEN(TORPOR_SIGNATURE_SIZE)) {
        writer->failed = true;
        return -ENOBUFS;
    }
    int result = torpor_sign(key, writer->buf + writer->len, writer->buf, signed_len);
    if (result < 0) {
        return result;
    }
    writer->len += TORPOR_SIGNATURE_SIZE;
    torpor_base64url_wrap(writer, signed_len + 1);
    return torpor_cbor_written(writer);
}

/* Reads a string and returns its index in `words`, or `count`. */
static unsigned get_word(torpor_cbor_reader_t *reader, const char (*words)[WORD_SIZE],
                         unsigned count)
{
    uint8_t buf[WORD_SIZE];
    torpor_cbor_writer_t word = torpor_cbor_writer(buf, sizeof(buf));
    torpor_json_get_string(reader, &word);
    for (unsigned i = 0; i < count && !word.failed; i++) {
        if (torpor_bytes_are((torpor_bytes_t){ buf, word.len }, words[i])) {
            return i;
        }
    }
    return count;
}

/* The topic is unescaped to the start of `json`, over text that has been read. */
static int parse_header(torpor_jws_t *jws, uint8_t *json, size_t len)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(json, len);
    torpor_cbor_writer_t topic = torpor_cbor_writer(json, len);
    unsigned algorithm = UNKNOWN;
    bool seen[OTHER + 1] = { false };

    torpor_json_expect(&reader, '{');
    do {
        member_t member = get_word(&reader, member_names, OTHER);
        reader.failed |= seen[member] && member != OTHER;
        seen[member] = true;
        torpor_json_expect(&reader, ':');
        switch (member) {
        case ALGORITHM:
            algorithm = get_word(&reader, algorithms, UNKNOWN);
            break;
        case TYPE:
            jws->header.type = torpor_json_get_uint(&reader, UINT8_MAX);
            break;
        case COUNTER:
            jws->header.counter = torpor_json_get_uint(&reader, UINT64_MAX);
            break;
        case TIME:
            jws->header.time = torpor_json_get_uint(&reader, UINT64_MAX);
            break;
        case TOPIC:
            torpor_json_get_string(&reader, &topic);
            break;
        default:
            torpor_json_skip(&reader);
        }
    } while (torpor_json_take(&reader, ','));
    torpor_json_expect(&reader, '}');

    if (!torpor_json_done(&reader) || !seen[ALGORITHM]) {
        return -EBADMSG;
    }
    jws->header.topic = (torpor_bytes_t){ json, topic.len };
    jws->curve = algorithm == ES256 || algorithm == ESP256 ? TORPOR_CURVE_P256 : TORPOR_CURVE_25519;
    return algorithm == UNKNOWN || seen[CRITICAL] ? -ENOTSUP : 0;
}

static int decode(torpor_cbor_writer_t *out, torpor_bytes_t text)
{
    if (!torpor_base64url_decode(out, text)) {
        return -EBADMSG;
    }
    return out->failed ? -ENOBUFS : 0;
}

int torpor_jws_parse(torpor_jws_t *jws, torpor_bytes_t text, void *scratch, size_t size)
{
    torpor_cbor_writer_t decoded = torpor_cbor_writer(scratch, size);
    torpor_cbor_writer_t signature = torpor_cbor_writer(jws->signature, sizeof(jws->signature));
    torpor_bytes_t header = torpor_bytes_cut(&text, '.');
    torpor_bytes_t payload = torpor_bytes_cut(&text, '.');

    memset(jws, 0, sizeof(*jws));
    if (!text.data) {
        return -EBADMSG;
    }
    int result = decode(&decoded, header);
    if (result == 0) {
        result = parse_header(jws, decoded.buf, decoded.len);
    }
    if (result < 0) {
        return result;
    }
    if (decode(&signature, text) < 0 || signature.len != TORPOR_SIGNATURE_SIZE) {
        return -EBADMSG;
    }

    size_t payload_start = decoded.len = jws->header.topic.len;
    result = decode(&decoded, payload);
    jws->payload = (torpor_bytes_t){ decoded.buf + payload_start, decoded.len - payload_start };
    jws->signed_text = (torpor_bytes_t){ header.data, header.len + 1 + payload.len };
    return result;
}

int torpor_jws_verify(const torpor_jws_t *jws, const torpor_public_key_t *key)
{
    bool good =
        jws->curve == key->curve &&
        torpor_verify(key, jws->signature, jws->signed_text.data, jws->signed_text.len) == 0;
    return good ? 0 : -EACCES;
}
