# Linux has every optional part of the sensor, and room for the broker's largest settings.
DEFINES += $(addprefix -DMODULE_TORPOR_SENSOR_,BACKLOG CHANGE COMMANDS EVENTS JWS KEYS ROTATION SEAL)
DEFINES += -DCONFIG_TORPOR_BROKER_BLOCK_SIZE=1024 -DCONFIG_TORPOR_BROKER_PEERS=4096
LIBRARIES += -lcoap-3-openssl -lssl -lsqlite3
