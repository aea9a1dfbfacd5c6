{{- /*
Puts back, inside the API server, what an UPDATE drops of Ringfence's labels and spread constraints, so that no outage
of Ringfence rolls a pod. It does what src/rules/edits/restore.rs does, and a test holds the two together.
*/}}
{{- with include "ringfence.policyApiVersion" . }}
apiVersion: {{ . }}
kind: MutatingAdmissionPolicy
metadata:
  {{- include "ringfence.clusterMetadata" $ | nindent 2 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    matchPolicy: Equivalent
    objectSelector: {}
    resourceRules:
      {{- include "ringfence.workloadRules" (list "UPDATE") | nindent 6 }}
    namespaceSelector:
      {{- include "ringfence.namespaceSelector" $ | nindent 6 }}
        {{- if eq (($.Values.config).mode | default "") "off" }}
        - {key: ringfence/mode, operator: In, values: [enforce, warn, audit]}
        {{- end }}
  matchConditions:
    {{- with include "ringfence.namespaceIsNotExempt" $ }}
    - name: namespace-is-not-exempt
      expression: {{ toJson . }}
    {{- end }}
    # The API server refuses any change to the template of a Job or a JobSet, so those can't opt out.
    - name: has-ringfences-labels
      expression: |-
        oldObject.metadata.?annotations[?'ringfence/injected'].orValue('') != '' &&
        (request.kind.kind in ['Job', 'JobSet'] ||
          object.metadata.?annotations[?'ringfence/inject'].orValue('').trim().lowerAscii() != 'false')
    - name: may-drop-some
      expression: |-
        object.metadata.?annotations[?'ringfence/injected'] != oldObject.metadata.?annotations[?'ringfence/injected'] ||
        object.?spec.?template.?metadata.?labels != oldObject.?spec.?template.?metadata.?labels ||
        object.?spec.?template.?spec.?topologySpreadConstraints !=
          oldObject.?spec.?template.?spec.?topologySpreadConstraints ||
        object.?spec.?jobTemplate != oldObject.?spec.?jobTemplate ||
        object.?spec.?replicatedJobs != oldObject.?spec.?replicatedJobs
  variables:
    # Each item of the annotation, as the name of the one template that has it, if any, and a label's key or [spread].
    - name: listed
      expression: |-
        oldObject.metadata.annotations['ringfence/injected'].split(',').map(entry, entry.trim()).filter(entry, entry != '')
          .map(entry, entry.contains(':') ? entry.split(':', 2) : ['', entry])
    # For the new object and then the old, its pod templates, each with its name and its JSON pointer.
    - name: sides
      expression: |-
        [object, oldObject].map(side, request.kind.kind == 'JobSet'
          ? dyn(side.spec.replicatedJobs.transformList(position, job, {
              'name': dyn(job.name), 'pod': dyn(job.template.spec.template),
              'path': dyn('/spec/replicatedJobs/' + string(position) + '/template/spec/template')}))
          : request.kind.kind == 'CronJob'
            ? dyn([{'name': dyn(''), 'pod': dyn(side.spec.jobTemplate.spec.template), 'path': dyn('/spec/jobTemplate/spec/template')}])
            : dyn([{'name': dyn(''), 'pod': dyn(side.spec.template), 'path': dyn('/spec/template')}]))
    - name: oldPods
      expression: "variables.sides[1].transformMapEntry(position, old, {old.name: old.pod})"
    - name: templates
      expression: |-
        variables.sides[0].filter(new, new.name in variables.oldPods).map(new, {
          'name': dyn(new.name), 'path': dyn(new.path), 'hasMetadata': dyn(has(new.pod.metadata)),
          'items': dyn(variables.listed.filter(entry, entry[0] in ['', string(new.name)]).map(entry, entry[1])),
          'labels': dyn(new.pod.?metadata.?labels.orValue({})),
          'oldLabels': dyn(variables.oldPods[new.name].?metadata.?labels.orValue({})),
          'spread': dyn(new.pod.?spec.?topologySpreadConstraints.orValue([])),
          'oldSpread': dyn(variables.oldPods[new.name].?spec.?topologySpreadConstraints.orValue([]))})
    # By template, the labels that go back. An owner label does even if it was changed.
    - name: lost
      expression: |-
        variables.templates.transformMapEntry(position, it, {it.name: it.oldLabels.filter(key, key in it.items &&
          (!(key in it.labels) || (key.startsWith('owner.ringfence/') && it.labels[key] != it.oldLabels[key])))})
    - name: relabelled
      expression: variables.templates.filter(it, size(variables.lost[it.name]) > 0)
    - name: unspread
      expression: variables.templates.filter(it, '[spread]' in it.items && size(it.spread) == 0 && size(it.oldSpread) > 0)
    # The annotation, less what the author has given a value of their own.
    - name: record
      expression: |-
        variables.listed.map(entry,
          [variables.templates.filter(it, entry[0] in ['', string(it.name)] && (entry[1] == '[spread]'
            ? size(it.oldSpread) > 0 && (size(it.spread) == 0 || it.spread == it.oldSpread)
            : entry[1] in variables.lost[it.name] ||
              (entry[1] in it.oldLabels && it.labels[?entry[1]] == it.oldLabels[?entry[1]])))]
          .map(having, entry[0] == '' && size(having) == size(variables.templates)
            ? entry[1] : having.map(it, string(it.name) + ':' + entry[1]).join(','))[0])
        .filter(entry, entry != '').join(',')
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: isNeeded
      expression: |-
        size(variables.relabelled) + size(variables.unspread) > 0 ||
        variables.annotations[?'ringfence/injected'].orValue('') != variables.record
    # The API server would refuse an object whose annotations are over 256 KiB.
    - name: hasRoom
      expression: |-
        variables.annotations.filter(key, key != 'ringfence/injected')
          .map(key, size(string(key)) + size(bytes(string(variables.annotations[key])))).sum() +
        size(variables.record) + 64 <= 262144
    # The API server gives a Job that has no labels those of its template. Removing the copy has it do so again.
    - name: hasDefaultedLabels
      expression: |-
        request.kind.kind == 'Job' && [object, oldObject].all(side,
          has(side.metadata.labels) && side.metadata.?labels == side.spec.template.?metadata.?labels)
  mutations:
    # The webhook is called for ringfence/restored, removes it, and so counts the restore towards a LabelFight.
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          variables.relabelled.filter(it, !it.hasMetadata).map(it, JSONPatch{op: 'add', path: it.path + '/metadata', value: {}}) +
          variables.relabelled.map(it, JSONPatch{op: 'add', path: it.path + '/metadata/labels',
            value: (it.labels.map(key, key) + variables.lost[it.name].filter(key, !(key in it.labels)))
              .transformMapEntry(position, key, {key: key in variables.lost[it.name] ? it.oldLabels[key] : it.labels[key]})}) +
          variables.unspread.map(it, JSONPatch{op: 'add', path: it.path + '/spec/topologySpreadConstraints', value: it.oldSpread}) +
          (variables.isNeeded && variables.hasRoom
            ? (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}]) +
              [JSONPatch{op: 'add', path: '/metadata/annotations/ringfence~1restored', value: 'true'},
               JSONPatch{op: 'add', path: '/metadata/annotations/ringfence~1injected', value: variables.record}] +
              (variables.record == '' ? [JSONPatch{op: 'remove', path: '/metadata/annotations/ringfence~1injected'}] : [])
            : []) +
          (variables.isNeeded && variables.hasDefaultedLabels ? [JSONPatch{op: 'remove', path: '/metadata/labels'}] : [])
---
apiVersion: {{ . }}
kind: MutatingAdmissionPolicyBinding
metadata:
  {{- include "ringfence.clusterMetadata" $ | nindent 2 }}
spec:
  policyName: {{ include "ringfence.name" $ }}
{{- end }}
