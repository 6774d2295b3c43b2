"""The Celery worker. It only wakes runners; `pedcc.services` does the work."""
