"""Explore a part of the web. The Python API is `crawlscope.api`."""

__version__ = "0.2.0"
