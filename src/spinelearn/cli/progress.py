"""A progress bar for long work, where standard error is a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DELAY = 1.0  # seconds of work before the bar appears


@contextmanager
def progress(total: int) -> Iterator[Callable[[str], None]]:
    """Yields a function to call with the name of each of `total` steps as it begins."""
    if not sys.stderr.isatty():
        yield lambda name: None
        return
    begun: list[str] = []
    finished = threading.Event()

    def draw() -> None:  # kernels release the GIL, so the clock runs during a long step
        if finished.wait(DELAY):
            return
        from tqdm import tqdm

        with tqdm(total=total, leave=False, bar_format="{desc} |{bar}| {n_fmt}/{total_fmt} [{elapsed}]") as bar:
            while True:
                bar.n = max(len(begun) - 1, 0)
                bar.set_description_str(begun[-1] if begun else "")
                if finished.wait(0.2):
                    return

    painter = threading.Thread(target=draw)
    painter.start()
    try:
        yield begun.append
    finally:
        finished.set()
        painter.join()
