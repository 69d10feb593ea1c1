/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_base Base
 * @ingroup     torpor
 * @brief       What all modules share: version, bytes, byte order, hex, endpoint, time, back-off
 *
 * All members are public. Nothing here keeps state, so any thread or interrupt may call.
 *
 * Torpor's calls return a negative errno. Those of release 0.1.0 keep the meanings that their
 * headers list, and in all later calls each has one meaning:
 *
 * | Error             | Means                                                  |
 * |-------------------|--------------------------------------------------------|
 * | `EINVAL`          | an argument is unusable                                |
 * | `EBADMSG`         | received or stored bytes are malformed or damaged      |
 * | `ERANGE`          | a value or a length is past a stated limit             |
 * | `ENOBUFS`         | a buffer or queue is too small                         |
 * | `ENOMEM`          | a table that the build sizes is too small              |
 * | `ENOENT`          | there is none, or no more                              |
 * | `EIO`             | the file or the flash failed                           |
 * | `EAGAIN`          | make the call again later                              |
 * | `EINPROGRESS`     | it has begun, and its outcome is still to come         |
 * | `EPROTO`          | the peer broke the protocol                            |
 * | `EILSEQ`          | the peer's block is not the next one                   |
 * | `ETIMEDOUT`       | the peer did not answer                                |
 * | `ECONNREFUSED`    | the peer reset the request                             |
 * | `EPROTONOSUPPORT` | the peer is too old                                    |
 * | `EDEADLK`         | a callback made a call that would wait for itself      |
 * @{
 *
 * @file
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A release as one number, for comparisons in `#if` */
#define TORPOR_VERSION_NUM(major, minor, patch) (1000000UL * (major) + 1000UL * (minor) + (patch))

#define TORPOR_VERSION_CODE   TORPOR_VERSION_NUM(0, 1, 0) /**< this release */
#define TORPOR_VERSION_STRING "0.1.0"                     /**< the same as text */

#if defined(RIOT_VERSION) || defined(DOXYGEN)
/** 1 if the module of this `MODULE_` macro is built in, else 0. Linux has them all. */
#  define TORPOR_HAS(module)              TORPOR_HAS_JOIN(module)
#  define TORPOR_HAS_JOIN(value)          TORPOR_HAS_LIST(TORPOR_HAS_SHIFT_##value) /**< private */
#  define TORPOR_HAS_SHIFT_1              0,                                        /**< private */
#  define TORPOR_HAS_LIST(shift)          TORPOR_HAS_SECOND(shift 1, 0, 0)          /**< private */
#  define TORPOR_HAS_SECOND(a, flag, ...) flag                                      /**< private */
#else
#  define TORPOR_HAS(module) 1
#endif

#define TORPOR_MS_PER_SECOND UINT32_C(1000) /**< milliseconds in a second */

/** The number of elements in an array */
#define TORPOR_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/** Bytes or text that lie in someone else's buffer */
typedef struct {
    const uint8_t *data; /**< first byte */
    size_t len;          /**< number of bytes */
} torpor_bytes_t;

/** Where a message comes from or goes to */
typedef struct {
    uint8_t address[16]; /**< IPv6, or IPv4 mapped into it */
    uint16_t port;       /**< its port */
    uint16_t zone;       /**< the interface of a link-local address, else 0 */
} torpor_endpoint_t;

/**
 * @brief   A moment
 *
 * Cores are told the time in milliseconds on a steady clock. One that needs the date too takes this
 * struct. One that waits less than 24 days may take only the low 32 bits of `ms`, and compares them
 * with @ref torpor_time_left.
 */
typedef struct {
    uint64_t ms;   /**< on a steady clock */
    uint64_t time; /**< seconds since 1970, or 0 if unknown */
} torpor_now_t;

/** The bytes of a C string, without its NUL */
torpor_bytes_t torpor_text(const char *text);

/** Whether @p bytes are well-formed UTF-8 without control characters */
bool torpor_text_printable(torpor_bytes_t bytes);

/** Whether @p bytes are exactly the @p len bytes at @p data; not for secrets */
bool torpor_bytes_equal(torpor_bytes_t bytes, const void *data, size_t len);

/** Whether @p bytes are exactly the C string @p text; not for secrets */
bool torpor_bytes_are(torpor_bytes_t bytes, const char *text);

/**
 * @brief   Take the part before the first @p separator off @p rest, and drop that separator
 *
 * Parts may be empty. After the last part, `rest->data` is NULL.
 */
torpor_bytes_t torpor_bytes_cut(torpor_bytes_t *rest, char separator);

/** Whether @p endpoint is on this host: `::1`, or in 127.0.0.0/8 */
bool torpor_endpoint_is_loopback(const torpor_endpoint_t *endpoint);

/** Read a big-endian number of up to four bytes */
uint32_t torpor_be_get(const uint8_t *bytes, size_t width);

/** Write the low @p width bytes of @p value, big-endian */
void torpor_be_put(uint8_t *bytes, size_t width, uint32_t value);

/** The value of a hex digit of either case, or -1 */
int torpor_hex_digit(int character);

/** Write 2 × @p len lower-case hex digits and a NUL */
void torpor_hex_encode(char *text, const void *data, size_t len);

/**
 * @brief   Read hex digits of either case into @p out, which may be where @p text lies
 *
 * @return  the number of bytes
 * @retval  -EINVAL     @p text is not pairs of hex digits; @p out may have changed
 * @retval  -ENOBUFS    it holds more than @p size bytes
 */
int torpor_hex_decode(void *out, size_t size, torpor_bytes_t text);

/** The time from @p now until @p deadline on a clock that wraps, or 0 once that has come */
static inline uint32_t torpor_time_left(uint32_t now, uint32_t deadline)
{
    return deadline - now <= INT32_MAX ? deadline - now : 0;
}

/** The pause that follows @p previous: @p first after 0, then twice as long, but at most @p max */
static inline uint32_t torpor_backoff(uint32_t previous, uint32_t first, uint32_t max)
{
    if (previous == 0) {
        return first < max ? first : max;
    }
    return previous <= max / 2 ? 2 * previous : max;
}

#ifdef __cplusplus
}
#endif

/** @} */
