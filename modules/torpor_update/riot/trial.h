/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* Keeps the running firmware for good, once its broker has answered. */
void torpor_update_end_trial_if_heard(void);
