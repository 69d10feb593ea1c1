LIBRARIES += $(if $(filter no,$(POSTGRESQL)),,-lpq) -pthread
