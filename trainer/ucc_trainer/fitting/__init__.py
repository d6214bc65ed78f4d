"""Fits the teacher and the student with torch, in a process of its own."""
