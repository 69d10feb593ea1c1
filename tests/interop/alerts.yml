# Cases for `promtool test rules`.
rule_files:
  - ../../dist/prometheus/torpor.rules.yml

tests:
  - name: a sensor's alarms
    interval: 1m
    input_series:
      - {series: 'torpor_broker_up{instance="b"}', values: 1x70}
      - {series: 'torpor_value{name="A", topic="t", field="temp", unit="Cel", trust="given"}', values: 9.5x70}
      - {series: 'torpor_value{name="A", topic="t", field="vbat", unit="V", trust="given"}', values: 2x70}
      - {series: 'torpor_alarm{name="A", alarm="out of range", topic="t", field="temp"}', values: 1 1 stale 1 stale}
      - {series: 'torpor_alarm{name="A", alarm="low battery", topic="t", field="vbat"}', values: 1x70}
      - {series: 'torpor_alarm{name="A", alarm="limit unknown", field="co2"}', values: 1x70}
      - {series: 'torpor_alarm{name="A", alarm="silent", topic="door"}', values: 1x70}
      - {series: 'torpor_alarm{name="A", alarm="forked"}', values: 1x70}
      - {series: 'torpor_alarm{name="A", alarm="refused", topic="t"}', values: 1 stale}
      - {series: 'torpor_refused_total{name="A"}', values: 0x29 1x40}
      - {series: 'torpor_alarm{identity="57b5", alarm="never heard"}', values: 1x70}
    alert_rule_test:
      - alertname: TorporOutOfRange
        eval_time: 2m # the bridge is restarting
        exp_alerts:
          - exp_labels: {name: A, topic: t, field: temp, unit: Cel, severity: critical}
            exp_annotations: {summary: "A: temp is out of range, at 9.5 Cel"}
      - {alertname: TorporOutOfRange, eval_time: 8m}
      - alertname: TorporLowBattery
        eval_time: 1m
        exp_alerts:
          - exp_labels: {name: A, topic: t, field: vbat, unit: V, severity: warning}
            exp_annotations: {summary: "A: the battery is low, at 2 V"}
      - alertname: TorporLimitUnknown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {name: A, alarm: limit unknown, field: co2, severity: critical}
            exp_annotations:
              summary: "A: the limit of co2 cannot be checked; `torpor list --check` tells why"
      - alertname: TorporSilent
        eval_time: 1m
        exp_alerts:
          - exp_labels: {name: A, alarm: silent, topic: door, severity: critical}
            exp_annotations: {summary: "A: door is silent"}
      - alertname: TorporForked
        eval_time: 1m
        exp_alerts:
          - exp_labels: {name: A, alarm: forked, severity: critical}
            exp_annotations: {summary: "A: someone else holds a key of this sensor"}
      - alertname: TorporRefused
        eval_time: 0m
        exp_alerts: &refused
          - exp_labels: {name: A, severity: critical}
            exp_annotations:
              summary: "A: a reading was refused; `torpor list` and the bridge's log tell why"
      - {alertname: TorporRefused, eval_time: 20m}
      - {alertname: TorporRefused, eval_time: 31m, exp_alerts: *refused}
      - {alertname: TorporNeverHeard, eval_time: 50m}
      - alertname: TorporNeverHeard
        eval_time: 65m
        exp_alerts:
          - exp_labels: {identity: 57b5, alarm: never heard, severity: warning}
            exp_annotations: {summary: "57b5 is enrolled, and the broker has never heard it"}
      - {alertname: TorporBridgeDown, eval_time: 10m}
      - {alertname: TorporBrokerDown, eval_time: 10m}

  - name: the servers fail, then the bridge, and then it is dropped from the configuration
    interval: 1m
    input_series:
      - {series: 'up{job="torpor", instance="b"}', values: 1x9 0x9 stale}
      - {series: 'torpor_broker_up{instance="b"}', values: 0x9 stale}
      - {series: 'torpor_mqtt_up{instance="b"}', values: 0x9 stale}
    alert_rule_test:
      - alertname: TorporBrokerDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {instance: b, severity: critical}
            exp_annotations: {summary: The bridge at b gets no answer from its broker}
      - alertname: TorporMqttDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {instance: b, severity: warning}
            exp_annotations:
              summary: The bridge at b cannot deliver to its MQTT server
      - alertname: TorporBridgeDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: torpor, instance: b, severity: critical}
            exp_annotations: &blind
              summary: The bridge gives no metrics, so no sensor is being watched
      - alertname: TorporBridgeDown
        eval_time: 25m
        exp_alerts:
          - {exp_labels: {severity: critical}, exp_annotations: *blind}
