# A whole configuration for Prometheus on the bridge's machine. Keep torpor.rules.yml beside it.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - torpor.rules.yml

scrape_configs:
  - job_name: torpor
    static_configs:
      - targets: ["127.0.0.1:9464"]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]
