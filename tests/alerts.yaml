# Run with: promtool test rules tests/alerts.yaml
rule_files: [../manifests/chart/alerts.yaml]
tests:
  - name: a first outage raises the alerts, although its series begin above zero
    interval: 1m
    input_series:
      - series: apiserver_admission_webhook_fail_open_count{name="workloads.admission.ringfence"}
        values: _x20 3x30
      - series: apiserver_admission_webhook_rejection_count{name="repaired.admission.ringfence", error_type="calling_webhook_error"}
        values: _x20 3x30
    alert_rule_test:
      - eval_time: 22m
        alertname: RingfenceFailedOpen
        exp_alerts:
          - exp_labels: {name: workloads.admission.ringfence, severity: warning}
            exp_annotations:
              summary: The API server admitted writes without an answer from workloads.admission.ringfence.
              description: Those writes got no labels and no verdict. `ringfence audit -A` lists what they left.
      - eval_time: 22m
        alertname: RingfenceFailedClosed
        exp_alerts:
          - exp_labels: {name: repaired.admission.ringfence, severity: critical}
            exp_annotations:
              summary: The API server refused writes because repaired.admission.ringfence did not answer.
      - {eval_time: 40m, alertname: RingfenceFailedOpen, exp_alerts: []}
      - {eval_time: 40m, alertname: RingfenceFailedClosed, exp_alerts: []}
