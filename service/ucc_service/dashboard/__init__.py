"""Server-rendered pages for an operator."""
