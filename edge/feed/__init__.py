"""Boards, state and alarms for an MQTT broker. Only `settings` is loaded by the process that inspects."""
