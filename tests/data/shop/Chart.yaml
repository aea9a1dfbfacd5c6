apiVersion: v2
name: shop
version: 1.0.0
description: A chart whose selectors are all correct
