/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "thread.h"

pthread_t thread_start(void *(*run)(void *unused))
{
    pthread_t thread;
    sigset_t stops;
    sigset_t before;

    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, &before);
    int error = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error != 0) {
        errx(EXIT_FAILURE, "cannot start a thread: %s", strerror(error));
    }
    return thread;
}
