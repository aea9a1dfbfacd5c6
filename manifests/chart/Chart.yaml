apiVersion: v2
name: ringfence
description: An admission webhook that checks whether each label selector selects what its author meant
type: application
version: 0.2.0
appVersion: 0.2.0
