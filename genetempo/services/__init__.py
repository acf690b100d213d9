"""What the service keeps and does: data sets, jobs and their queue. No HTTP and no Celery."""
