"""Refuses a table that would not fit in memory, however small its file is.

Each estimate is the least that reading takes, so that no table which would fit is refused.
"""

import zipfile
from pathlib import Path
from typing import IO, Any

import psutil

from dfest_cli.errors import UserError

CHUNK = 2**22
SAMPLE = 2**16  # Of each chunk, so many bytes show how long its cells are.
COPIES_OF_TEXT = 3
BYTES_A_CELL = 20  # The parser keeps two offsets for each, and then makes the column.
COPIES_OF_PACKED_DATA = 2
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def refuse_large_text(path: Path, expanded: IO[bytes]) -> None:
    """It keeps nothing of what it reads, and stops as soon as that is too much."""
    most = memory()
    needed = 0.0
    while chunk := expanded.read(CHUNK):
        sample = chunk[:SAMPLE]
        n_cells = sample.count(b"\n") + max(sample.count(mark) for mark in b",;\t")
        needed += len(chunk) * (COPIES_OF_TEXT + BYTES_A_CELL * n_cells / len(sample))
        _refuse_above(most, needed, path)


def refuse_large_workbook(path: Path) -> None:
    """Most kinds are archives of XML, with a member for each sheet."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
        # Only one sheet is read, but which member that is does not show here.
        _refuse_above(memory(), COPIES_OF_PACKED_DATA * max(sizes.values(), default=0), path)


def refuse_large_parquet(path: Path, dataset: Any) -> None:
    import pyarrow as pa

    # Text takes four bytes a cell, besides its letters.
    bits = [each.bit_width if pa.types.is_primitive(each) else 32 for each in dataset.schema.types]
    n_rows = sum(fragment.count_rows() for fragment in dataset.fragments)
    _refuse_above(memory(), COPIES_OF_PACKED_DATA * n_rows * sum(bits) // 8, path)


def memory() -> int:
    """The most bytes that this process may have."""
    limits = [psutil.virtual_memory().total]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    for file in map(Path, _CONTAINER_LIMITS):
        if file.is_file() and (text := file.read_text().strip()).isdigit():
            limits.append(int(text))
    return int(min(limit for limit in limits if limit > 0))


def _refuse_above(most: int, needed: float, path: Path) -> None:
    if needed > most:
        raise UserError(
            f"{path} is too large: once unpacked, it would not fit in the {most / 2**30:.3g} GiB "
            "of memory here. Give a sample of its rows, or fewer columns."
        )
