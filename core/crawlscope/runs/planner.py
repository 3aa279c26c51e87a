Planned=None
