include $(dir $(lastword $(MAKEFILE_LIST)))common/nrf52840.mk
