# It reads whole folders, since a Service is judged beside the workloads in other files.
- id: ringfence
  name: ringfence check
  description: Checks that each Kubernetes Service selects only its own owner's pods
  language: rust
  entry: ringfence check
  args: [.]
  files: \.(ya?ml|json)$
  pass_filenames: false
