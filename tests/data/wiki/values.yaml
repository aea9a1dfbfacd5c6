service: true
