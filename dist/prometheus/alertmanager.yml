# A whole configuration for Alertmanager. Put your own webhook here, or another kind of receiver.
route:
  receiver: operator
  group_by: [alertname, location]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h

receivers:
  - name: operator
    webhook_configs:
      - url: http://127.0.0.1:5001/

# Without the broker every sensor falls silent, and one message says enough.
inhibit_rules:
  - source_matchers: [alertname = TorporBrokerDown]
    target_matchers: [alertname = TorporSilent]
    equal: [instance]
