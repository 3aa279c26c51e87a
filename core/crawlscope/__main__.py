"""The program `crawlscope`."""

import gc


def run() -> None:
    gc.set_threshold(100_000)  # At Python's default, collecting garbage takes much of a short command's time.
    from crawlscope.cli.main import main

    try:
        main(prog_name="crawlscope")
    finally:
        gc.freeze()  # Nor need it be collected on the way out.


if __name__ == "__main__":
    run()
