"""Collecting pages from Common Crawl: its index, its records, and the polite client for both."""
