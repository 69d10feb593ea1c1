# The AT86RF215 is two interfaces, and a sensor switches only one of them off.
ifeq (torpor_sleepy_sensor,$(APPLICATION)$(filter at86rf215_24ghz,$(DISABLE_MODULE)))
  DISABLE_MODULE += at86rf215_subghz
endif
