# Alerts for the metrics of `torpor bridge --metrics`.
#
# The bridge has already waited out each limit's duration, so those alerts have no `for`.
# `keep_firing_for` (Prometheus 2.42) keeps a restart of the bridge from ending them.
groups:
  - name: torpor
    rules:
      - alert: TorporOutOfRange
        expr: >-
          max without (trust) (torpor_value)
          and on (instance, identity, topic, field) torpor_alarm{alarm="out of range"}
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ or $labels.name $labels.identity }}: {{ $labels.field }} is out of range,
            at {{ $value }} {{ $labels.unit }}

      - alert: TorporLowBattery
        expr: >-
          max without (trust) (torpor_value)
          and on (instance, identity, topic, field) torpor_alarm{alarm="low battery"}
        keep_firing_for: 6h # a battery's voltage follows the temperature
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ or $labels.name $labels.identity }}: the battery is low,
            at {{ $value }} {{ $labels.unit }}

      - alert: TorporLimitUnknown
        expr: torpor_alarm{alarm="limit unknown"}
        for: 2m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ or $labels.name $labels.identity }}: the limit of {{ $labels.field }} cannot be
            checked; `torpor list --check` tells why

      - alert: TorporSilent
        expr: torpor_alarm{alarm="silent"}
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ or $labels.name $labels.identity }}: {{ or $labels.topic "the sensor" }} is silent

      - alert: TorporNeverHeard
        expr: torpor_alarm{alarm="never heard"}
        for: 1h # time to mount it
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ or $labels.name $labels.identity }} is enrolled, and the broker has never heard it

      - alert: TorporRefused
        # The counter also shows a refusal that a good reading followed before the next scrape.
        expr: >-
          max without (alarm, topic) (torpor_alarm{alarm="refused"})
          or increase(torpor_refused_total[10m]) > 0
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ or $labels.name $labels.identity }}: a reading was refused; `torpor list` and the
            bridge's log tell why

      - alert: TorporForked
        expr: torpor_alarm{alarm="forked"}
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ or $labels.name $labels.identity }}: someone else holds a key of this sensor

      - alert: TorporBrokerDown
        expr: torpor_broker_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The bridge at {{ $labels.instance }} gets no answer from its broker

      - alert: TorporMqttDown
        expr: torpor_mqtt_up == 0 or torpor_mqtt_waiting > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The bridge at {{ $labels.instance }} cannot deliver to its MQTT server

      - alert: TorporBridgeDown
        expr: up{job="torpor"} == 0 or (absent(torpor_broker_up) unless on () up{job="torpor"} == 0)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The bridge gives no metrics, so no sensor is being watched
