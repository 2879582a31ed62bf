"""The utilities that every other package uses: settings, errors, progress and the workspace."""
