TORPOR_SENSORS ?= saul_gpio
TORPOR_REFERENCE_LINE := 10
include $(dir $(lastword $(MAKEFILE_LIST)))common/gd32v.mk
