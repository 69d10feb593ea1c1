/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_sign
 * @{
 *
 * @file
 * @brief       As much JSON (RFC 8259) as a JOSE header needs
 *
 * It borrows the cursors of @ref torpor_cbor, and their sticky errors. Bytes above 127 pass
 * through strings unchecked.
 *
 * One thread at a time may use a cursor.
 */

#include "torpor/cbor.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Deepest nesting that @ref torpor_json_skip follows */
#define TORPOR_JSON_DEPTH_MAX 32

/** Write @p text as it is */
void torpor_json_put(torpor_cbor_writer_t *writer, const char *text);

/** Write a string, quoted and escaped */
void torpor_json_put_string(torpor_cbor_writer_t *writer, torpor_bytes_t text);

/** Write an unsigned integer */
void torpor_json_put_uint(torpor_cbor_writer_t *writer, uint64_t value);

/** Pass over white space, and over @p mark if it comes next; returns whether it did */
bool torpor_json_take(torpor_cbor_reader_t *reader, char mark);

/** Pass over white space and @p mark, which must come next */
void torpor_json_expect(torpor_cbor_reader_t *reader, char mark);

/**
 * @brief   Read a string and append it, unescaped, to @p out
 *
 * @p out may be NULL. It may lie in the text that was already read, since a string never grows.
 */
void torpor_json_get_string(torpor_cbor_reader_t *reader, torpor_cbor_writer_t *out);

/** Read the digits of an unsigned integer of at most @p max */
uint64_t torpor_json_get_uint(torpor_cbor_reader_t *reader, uint64_t max);

/** Pass over one whole value, checking its syntax */
void torpor_json_skip(torpor_cbor_reader_t *reader);

/** Whether nothing but white space is left, and there was no error */
bool torpor_json_done(torpor_cbor_reader_t *reader);

#ifdef __cplusplus
}
#endif

/** @} */
