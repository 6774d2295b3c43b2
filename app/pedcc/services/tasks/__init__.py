"""A task's way from upload to commit, outside the trainer: intake, dispatch and the runner."""
