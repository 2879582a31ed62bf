"""Prefect tasks: batching and retries around plain functions."""

from peerscope.core.environment import switch_off_telemetry

switch_off_telemetry()  # Before any module here imports Prefect.
