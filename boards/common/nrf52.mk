# The models with an IEEE 802.15.4 radio and enough memory
ifneq (,$(filter nrf52833% nrf52840%,$(_TORPOR_MODEL)))
  _TORPOR_KNOWN := 1
  TORPOR_IEEE802154 ?= 1

  # With a boot loader at the end of the flash, RIOT's ROM_LEN already stops short of it.
  _TORPOR_RESERVE := $(if $(filter nrf52840%,$(_TORPOR_MODEL)),0x20000,0x10000)
  TORPOR_FLASH_PAGE ?= 4096
  TORPOR_FLASH_UNIT ?= 4

  TORPOR_SENSORS ?= saul_nrf_temperature

  # RIOT measures against the supply. These flags give all ADC lines the internal reference instead.
  TORPOR_SUPPLY ?= -DCONFIG_TORPOR_POWER_SUPPLY_LINE=NRF52_VDD \
                   -DCONFIG_TORPOR_POWER_SUPPLY_FULL_SCALE=3600 \
                   -DADC_REF=SAADC_CH_CONFIG_REFSEL_Internal -DADC_GAIN=SAADC_CH_CONFIG_GAIN_Gain1_6
endif
