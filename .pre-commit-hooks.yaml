# It reads whole folders, since a Service is judged beside the workloads in other files.
- id: ringfence
  name: ringfence check
  description: Checks whether each Kubernetes label selector selects what its author meant
  language: rust
  entry: ringfence check
  args: [.]
  files: \.(ya?ml|json|tpl)$
  pass_filenames: false
  # Without this, pre-commit hides the warnings of a hook that passes.
  verbose: true
