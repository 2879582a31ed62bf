"""Define the Prefect flows, and start the servers that they run against."""

from peerscope.core.environment import switch_off_telemetry

switch_off_telemetry()  # Before any module here imports Prefect.
