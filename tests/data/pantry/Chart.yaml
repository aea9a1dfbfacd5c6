apiVersion: v2
name: pantry
description: A chart that leaks, and whose values can mend its pods' labels and its Service's selector
version: 1.0.0
