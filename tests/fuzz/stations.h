/* Two stations that each input finds as they were prepared. Making them anew would take too long. */

#pragma once

#include "core/oscore/station.h"

static station_t *_stations[2];
static station_t _prepared[2];
static emulated_flash_t *_chips[2];

static void _restore_stations(void (*prepare)(void))
{
    if (!_stations[0]) {
        _stations[0] = station_new(&EMULATED_NRF52, 0);
        _stations[1] = station_new(&EMULATED_NRF52, 1);
        prepare();
        for (unsigned side = 0; side < 2; side++) {
            _prepared[side] = *_stations[side];
            _chips[side] = emulated_flash_new(&EMULATED_NRF52, _stations[side]->chip->size, side);
            emulated_flash_copy(_chips[side], _stations[side]->chip);
        }
    }
    for (unsigned side = 0; side < 2; side++) {
        *_stations[side] = _prepared[side];
        emulated_flash_copy(_stations[side]->chip, _chips[side]);
    }
}
