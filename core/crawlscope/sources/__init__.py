"""Readers of users' files, web directories, Common Crawl and the generated sample."""
