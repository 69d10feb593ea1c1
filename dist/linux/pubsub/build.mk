# Linux has room for the broker's largest settings.
DEFINES += -DCONFIG_TORPOR_BROKER_BLOCK_SIZE=1024 -DCONFIG_TORPOR_BROKER_PEERS=4096
LIBRARIES += -lcoap-3-openssl -lssl -lcrypto -lsqlite3
