"""Reads exports as people save them."""
