"""Install the Rust of `scripts/cross` from conda-forge, unless the folder has it."""

import asyncio
import json
import sys
from pathlib import Path

from scripts.install_test_tools import install_packages, remove

RUST = "1.95.0"
PACKAGES = [f"rust=={RUST}", f"rust-src=={RUST}"]


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    stamp, description = folder / "installed", json.dumps([str(folder), PACKAGES])
    if not stamp.exists() or stamp.read_text() != description:
        print(f"Installing Rust into {folder}", file=sys.stderr)
        remove(folder)
        # The package asks for a C compiler of its own, which is most of the download.
        asyncio.run(install_packages(folder.parent, {folder.name: PACKAGES}, unused="(?!rust).*"))
        stamp.write_text(description)


if __name__ == "__main__":
    main()
