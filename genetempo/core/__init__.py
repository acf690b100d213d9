"""The science: kinds, formats and algorithms. Nothing here knows of databases, HTTP or queues."""
