"""The `ucc` command and the Python client. The only package that joins trainer and service."""
