"""Wrap plain functions as Prefect tasks, which add batching and retries."""

from peerscope.core.environment import switch_off_telemetry

switch_off_telemetry()  # Before any module here imports Prefect.
