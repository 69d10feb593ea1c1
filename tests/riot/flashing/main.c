/*
 * SPDX-License-Identifier: MIT
 */

#include "torpor/store/riot.h"

int main(void)
{
    return torpor_store_system_error();
}
