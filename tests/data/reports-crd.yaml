# A stand-in for the OpenReports CRD, with the types and required fields of what Ringfence writes.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: reports.openreports.io}
spec:
  group: openreports.io
  scope: Namespaced
  names: {kind: Report, plural: reports}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            source: {type: string}
            scope: {type: object, additionalProperties: {type: string}}
            summary: {type: object, additionalProperties: {type: integer}}
            results:
              type: array
              items:
                type: object
                required: [policy]
                properties:
                  policy: {type: string}
                  rule: {type: string}
                  source: {type: string}
                  message: {type: string}
                  timestamp:
                    type: object
                    required: [seconds, nanos]
                    properties: {seconds: {type: integer}, nanos: {type: integer}}
                  result: {type: string, enum: [pass, fail, warn, error, skip]}
                  severity: {type: string, enum: [critical, high, medium, low, info]}
