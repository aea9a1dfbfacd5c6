apiVersion: v2
name: ringfence
description: An admission webhook that keeps each Service on its own owner's pods
type: application
version: 0.1.0
appVersion: 0.1.0
