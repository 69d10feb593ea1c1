# It sees each key and nonce that the cipher is given.
%/tests/core/oscore/cuts_driver: LDFLAGS += -Wl,--wrap=torpor_ccm_seal

bench: build/tests/core/oscore/cuts_driver build/tests/core/oscore/filter_driver
