/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include <pthread.h>

/* Starts a thread that leaves signals to the main one, or ends the program. */
pthread_t thread_start(void *(*run)(void *unused));
