"""MLflow: runs, artifacts and saved models."""

from peerscope.core.environment import switch_off_telemetry

switch_off_telemetry()  # Before any module here imports MLflow.
