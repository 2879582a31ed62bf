"""Log runs, artifacts and models to MLflow, and keep each study's champion in its registry."""

from peerscope.core.environment import switch_off_telemetry

switch_off_telemetry()  # Before any module here imports MLflow.
