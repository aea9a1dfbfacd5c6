# Every key that version 1 of the configuration has.
mode: enforce
exemptNamespaces: [kube-system, "legacy-*"]
labels:
  cluster: {region: eu-1}
  propagate: ["cost-*"]
selectors:
  strict: false
ttl:
  jobSets: 12h
  jobs: never
  skipIfMarked: ["example.com/synced-*"]
owners:
  - {group: flux-framework.org, kind: MiniCluster, selector: repair, reason: its Service selects pod 0 of any instance}
  - {group: example.com, kind: Cache, selector: deny, propagate: [tier], jobTtl: 10m, spreadBy: kubernetes.io/hostname}
  - {group: example.com, kind: Queue, selector: warn}
  - {group: "", kind: Pod, selector: allow}
  - {podLabels: {application: "spilo*"}, inject: false}
