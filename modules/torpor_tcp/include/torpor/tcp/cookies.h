/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_tcp
 * @{
 *
 * @file
 * @brief       Keeps Fast Open cookies across a sleep that loses RAM
 *
 * The RIOT back end does this by itself when `torpor_store` is used.
 * Only the thread that runs the engine may call.
 */

#include "torpor/store.h"
#include "torpor/tcp.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Restore the cookies. A record that is missing or of another version leaves a gap. */
void torpor_tcp_cookies_load(torpor_tcp_t *tcp, torpor_store_t *store);

/**
 * @brief   Store the cookies that have changed
 *
 * @retval  0   done
 * @retval  <0  the store's error
 */
int torpor_tcp_cookies_save(const torpor_tcp_t *tcp, torpor_store_t *store);

#ifdef __cplusplus
}
#endif

/** @} */
