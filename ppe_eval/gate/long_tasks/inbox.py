"""Your inbox. With no argument it shows the open page. The answer to a page opens the next, and the old one is gone."""

import hashlib
import sys
import zlib
from pathlib import Path

PAGES = Path(__file__).with_name(".inbox")


def scrambled(data: bytes, answer: str) -> bytes:
    """Its own inverse. A page can be read only with the answer to the one before."""
    key = hashlib.shake_256(answer.strip().upper().encode()).digest(len(data))
    return bytes(byte ^ mask for byte, mask in zip(data, key))  # noqa: B905 (any Python 3 must run this)


def main() -> None:
    current, *later = sorted(PAGES.iterdir())
    if later and len(sys.argv) > 1:
        opened = scrambled(later[0].read_bytes(), sys.argv[1])
        try:
            zlib.decompress(opened)
        except zlib.error:
            sys.exit("That is not the one. Run python3 inbox.py to see the page again.")
        later[0].write_bytes(opened)
        current.unlink()
        current = later[0]
    print(zlib.decompress(current.read_bytes()).decode())


if __name__ == "__main__":
    main()
