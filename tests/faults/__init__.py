"""Runs a failover cluster under seeded faults, and checks what its clients saw."""
