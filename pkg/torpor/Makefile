PKG_NAME = torpor
PKG_URL = $(TORPOR_URL)
PKG_VERSION = $(TORPOR_VERSION)
PKG_LICENSE = MIT
PKG_SOURCE_DIR = $(or $(TORPOR_CLONE),$(PKGDIRBASE)/torpor)

include $(RIOTBASE)/pkg/pkg.mk

# RIOT builds the package's modules as external modules; see Makefile.dep.
all:
	@:
