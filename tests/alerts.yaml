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
  - name: a standing denial alerts once for two replicas, and a standing warning does not
    interval: 1m
    input_series:
      - {series: 'ringfence_findings{pod="a", namespace="shop", rule="crosses-owners", action="deny"}', values: 1x20 stale}
      - {series: 'ringfence_findings{pod="b", namespace="shop", rule="crosses-owners", action="deny"}', values: 1x20 stale}
      - {series: 'ringfence_findings{pod="a", namespace="shop", rule="job-pods", action="warn"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: RingfenceStandingDenials, exp_alerts: []}
      - eval_time: 16m
        alertname: RingfenceStandingDenials
        exp_alerts:
          - exp_labels: {namespace: shop, rule: crosses-owners, severity: warning}
            exp_annotations:
              summary: A selector that enforce mode would deny as crosses-owners is in the cluster.
              description: "`ringfence audit -A` names it, and gives the fix."
      - {eval_time: 23m, alertname: RingfenceStandingDenials, exp_alerts: []}
  - name: a lost registration alerts, and one replica that has just started does not
    interval: 1m
    input_series:
      - {series: 'ringfence_registered{pod="a"}', values: 1x10 0x10}
      - {series: 'ringfence_registered{pod="b"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: RingfenceNotRegistered, exp_alerts: []}
      - eval_time: 17m
        alertname: RingfenceNotRegistered
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The API server does not call Ringfence, or does not trust its certificate.
              description: "`ringfence status` says which webhook configuration is missing or wrong."
