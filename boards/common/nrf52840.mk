# The last 128 KiB of 1 MiB
SLOT_AUX_LEN ?= 0x20000

TORPOR_WAKE_SOURCE ?= ztimer_periph_rtt
TORPOR_SENSORS ?= saul_nrf_temperature

# RIOT measures against the supply. These flags give all ADC lines the internal reference instead.
TORPOR_SUPPLY ?= -DCONFIG_TORPOR_POWER_SUPPLY_LINE=NRF52_VDD \
                 -DCONFIG_TORPOR_POWER_SUPPLY_FULL_SCALE=3600 \
                 -DADC_REF=SAADC_CH_CONFIG_REFSEL_Internal -DADC_GAIN=SAADC_CH_CONFIG_GAIN_Gain1_6
