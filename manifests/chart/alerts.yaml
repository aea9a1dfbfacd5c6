groups:
  - name: ringfence
    rules:
      - alert: RingfenceFailedOpen
        # The API server makes this series at the first failure, so its first value shows as no increase.
        expr: |
          sum by (name) (
            increase(apiserver_admission_webhook_fail_open_count{name=~".+[.]admission[.]ringfence"}[10m]) > 0
            or (apiserver_admission_webhook_fail_open_count{name=~".+[.]admission[.]ringfence"}
              unless apiserver_admission_webhook_fail_open_count offset 10m)
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: The API server admitted writes without an answer from {{ $labels.name }}.
          description: Those writes got no labels and no verdict. `ringfence audit -A` lists what they left.
      - alert: RingfenceFailedClosed
        expr: |
          sum by (name) (
            increase(apiserver_admission_webhook_rejection_count{name=~".+[.]admission[.]ringfence", error_type="calling_webhook_error"}[10m]) > 0
            or (apiserver_admission_webhook_rejection_count{name=~".+[.]admission[.]ringfence", error_type="calling_webhook_error"}
              unless apiserver_admission_webhook_rejection_count offset 10m)
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: The API server refused writes because {{ $labels.name }} did not answer.
      - alert: RingfenceDown
        expr: absent(ringfence_certificate_expiry_timestamp_seconds)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica of Ringfence reports metrics.
      - alert: RingfenceNotRegistered
        expr: max(ringfence_registered) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The API server does not call Ringfence, or does not trust its certificate.
          description: "`ringfence status` says which webhook configuration is missing or wrong."
      - alert: RingfenceStandingDenials
        # Every replica reports the same findings. Prometheus renames the label unless it honours the target's.
        expr: max by (namespace, exported_namespace, rule) (ringfence_findings{action="deny"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A selector that enforce mode would deny as {{ $labels.rule }} is in the cluster.
          description: "`ringfence audit -A` names it, and gives the fix."
      - alert: RingfenceKeepsDenying
        expr: sum by (rule) (increase(ringfence_decisions_total{decision="deny"}[20m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Something keeps retrying a Service that {{ $labels.rule }} denies.
          description: An operator may be stuck. The Event on the Service's owner has the ways out.
      - alert: RingfenceSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(ringfence_review_duration_seconds_bucket[10m]))) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One review in a hundred takes more than 250 ms.
      - alert: RingfenceErrors
        expr: sum by (cause) (increase(ringfence_errors_total[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Ringfence keeps meeting faults of the kind {{ $labels.cause }}.
      - alert: RingfenceIndexStale
        expr: ringfence_index_synced == 0 or ringfence_index_age_seconds > 900
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Ringfence does not know the cluster's objects of kind {{ $labels.kind }}.
      - alert: RingfenceIndexLarge
        expr: sum without (kind) (ringfence_index_objects) > 400000
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Ringfence's index is outgrowing the chart's default memory limit.
      - alert: RingfenceCertificateExpiring
        expr: ringfence_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Ringfence has no serving certificate that is good for another two weeks.
      - alert: RingfenceReloadRefused
        expr: ringfence_reload_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Ringfence refused its new {{ $labels.what }}, and a restarted replica would not start.
      - alert: RingfenceLabelFight
        expr: increase(ringfence_label_fights_total[30m]) > 0
        labels: {severity: info}
        annotations:
          summary: Something keeps writing Ringfence's labels away. A LabelFight Event names it.
