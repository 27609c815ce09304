apiVersion: v2
name: keel
description: A message broker that speaks Apache RocketMQ's protocols
type: application
version: 0.2.0
appVersion: "0.2.0"
