"""How long LDA trains by default. Apart from the kernels, so that the planner can ask without loading them."""


def default_passes(n_pages: int) -> int:
    return 30
