# Installing strongswan-charon would start a system service. The tests need only its daemon, so
# the package is unpacked here instead.

ifeq (,$(wildcard /usr/lib/ipsec/charon))
  test bench: build/strongswan/usr/lib/ipsec/charon
endif

build/strongswan/usr/lib/ipsec/charon: | build/setup/test
	@mkdir -p build/strongswan
	cd build/strongswan && apt-get -qq download strongswan-charon && dpkg-deb -x *.deb . && rm *.deb

# Libreswan's package conflicts with strongSwan's, so it is always unpacked.
test: build/libreswan/usr/libexec/ipsec/pluto

build/libreswan/usr/libexec/ipsec/pluto: | build/setup/test
	@mkdir -p build/libreswan
	cd build/libreswan && apt-get -qq download libreswan && dpkg-deb -x *.deb . && rm *.deb
