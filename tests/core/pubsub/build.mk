%/tests/core/pubsub/test_uptime.o %/tests/core/pubsub/test_uptime.ok: \
  INCLUDES += -Itests/core/pubsub/fake_riot
