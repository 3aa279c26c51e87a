"""How long LDA trains by default. Apart from the kernels, so that the planner can ask without loading them."""


def default_passes(n_pages: int) -> int:
    """A small corpus has few batches in a pass, so it needs more passes."""
    return min(60, max(20, 80_000 // max(n_pages, 1)))
