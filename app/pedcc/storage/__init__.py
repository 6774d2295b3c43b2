"""Uploads, artifacts and kept images, in a folder or in S3."""
