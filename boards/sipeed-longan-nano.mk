TORPOR_SENSORS ?= saul_gpio
TORPOR_REFERENCE_LINE := 3
include $(dir $(lastword $(MAKEFILE_LIST)))common/gd32v.mk
