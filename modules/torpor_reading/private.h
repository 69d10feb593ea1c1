/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/crypto/aes.h"
#include "torpor/reading/private.h"
#include "values.h"

/* The widths of values before they are encrypted. Text and bytes take a multiple of theirs. */
#define NUMBER_WIDTH      9
#define CONTENT_STEP      16
#define CONTENT_WIDTH_MAX (TORPOR_CONTENT_MAX + CONTENT_STEP)
#define MISSING_MARK      0x80

#define READING_ITEMS 3
#define BATCH_ITEMS   5

/* Bytes of a COSE_Encrypt0 before the head of its ciphertext */
#define ENCRYPT0_START_SIZE 45

/* AES-CTR */
typedef struct {
    torpor_aes_t aes;
    uint8_t counter[TORPOR_AES_BLOCK_SIZE];
    uint8_t block[TORPOR_AES_BLOCK_SIZE];
    size_t used;
} stream_t;

/* private_values.c */

/* Writes eight bytes, big-endian. */
void torpor_private_put_64(uint8_t *bytes, uint64_t value);
/* The caller wipes the stream. */
void torpor_stream_start(stream_t *stream, const uint8_t *secret, uint64_t counter);
void torpor_stream_apply(stream_t *stream, uint8_t *out, const uint8_t *in, size_t len);
/* Encrypts all that `writer` has held since its length was `start`. */
void torpor_private_hide(torpor_cbor_writer_t *writer, size_t start, const uint8_t *secret,
                         uint64_t counter);
/* Writes values that passed torpor_values_check in their fixed widths; returns their time's bytes. */
torpor_bytes_t torpor_private_widen(torpor_cbor_writer_t *writer, torpor_bytes_t fields,
                                    torpor_bytes_t values);
/* Decrypts one value off `rest`. It may point into `plain`. False if it is malformed. */
bool torpor_private_take(stream_t *stream, torpor_bytes_t *rest, torpor_value_type_t type,
                         uint8_t plain[CONTENT_WIDTH_MAX], torpor_value_t *value);
/* How many of `len` bytes can be the values of `count` readings; SIZE_MAX if they are too few. */
size_t torpor_private_span(torpor_bytes_t fields, size_t count, size_t len);

/* private_write.c */

/* Writes ENCRYPT0_START_SIZE bytes. */
void torpor_encrypt0_start(torpor_cbor_writer_t *writer, const uint8_t *key_id, uint64_t counter);
