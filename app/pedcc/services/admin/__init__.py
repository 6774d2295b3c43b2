"""Collections, backups and the clean-up."""
