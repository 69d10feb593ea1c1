TORPOR_SENSORS ?= saul_gpio
include $(dir $(lastword $(MAKEFILE_LIST)))common/cc2538.mk
