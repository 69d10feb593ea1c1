$(VARIANTS:%=%/bin/torpor-handshake): LIBRARIES += -lgnutls
