TORPOR_SENSORS ?= lps331ap
include $(dir $(lastword $(MAKEFILE_LIST)))common/iotlab.mk
