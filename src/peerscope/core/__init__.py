"""Settings, errors, progress and the workspace folder."""
