apiVersion: v2
name: wiki
description: A chart that leaves the release out of its selector
version: 1.0.0
