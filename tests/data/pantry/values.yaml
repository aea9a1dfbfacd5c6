podLabels: {}
selector: {}
