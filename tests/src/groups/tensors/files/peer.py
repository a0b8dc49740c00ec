"""NumPy's side of the tests of files. The arguments are a function's name and a folder."""

import io
import struct
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

TYPES = "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split()
# Where a member's fields lie in its record of the central directory.
CHECKSUM = 16
PACKED_SIZE = 20
STATED_SIZE = 24


def write_good_files(folder: Path) -> None:
    theirs = folder / "theirs"
    theirs.mkdir()
    (folder / "ours").mkdir()
    values = np.arange(24).reshape(2, 3, 4)
    arrays = {
        "no-axes": np.float32(2.5),
        "no-elements": np.zeros((3, 0, 2), "f4", order="F"),
        "fortran": np.asfortranarray(values.astype(">i4")),
        "several-pieces": np.arange(300_001, dtype=">u4"),
        "zeros": np.zeros(3_000_000, "u1"),
    }
    for number, code in enumerate(TYPES):
        typed = values * (1 - 2j) if code.startswith("c") else values
        arrays[f"little-{number}"] = typed.astype("<" + code)
        arrays[f"big-{number}"] = typed.astype(">" + code)
    for name, array in arrays.items():
        np.save(theirs / name, array)
    for major in (2, 3):
        with open(theirs / f"version-{major}.npy", "wb") as file:
            npy.write_array(file, values, version=(major, 0))
    arrays["größe/x"] = values
    np.savez(theirs / "stored", **arrays)
    np.savez_compressed(theirs / "deflated", **arrays)
    np.savez(theirs / "empty")


def check_same(ours: np.ndarray, theirs: np.ndarray, name: str) -> None:
    assert ours.dtype == theirs.dtype.newbyteorder("="), name
    assert np.array_equal(ours, theirs), name


def compare(folder: Path) -> None:
    for path in (folder / "theirs").iterdir():
        theirs = np.load(path)
        ours = np.load(folder / "ours" / path.name)
        if path.suffix == ".npy":
            check_same(ours, theirs, path.name)
            continue
        assert sorted(ours) == sorted(theirs), path.name
        for name in theirs:
            check_same(ours[name], theirs[name], name)


def header(length: int) -> bytes:
    file = io.BytesIO()
    npy.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": (length,)})
    return file.getvalue()


def archive(member: bytes, compression: int = zipfile.ZIP_DEFLATED) -> bytearray:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as writer:
        writer.writestr("x.npy", member)
    return bytearray(file.getvalue())


def with_field(file: bytearray, field: int, value: int) -> bytearray:
    struct.pack_into("<I", file, file.rindex(b"PK\x01\x02") + field, value)
    return file


def write_bad_files(folder: Path) -> None:
    small = header(4) + b"data"
    understated = with_field(archive(small + bytes(2**24)), STATED_SIZE, len(small))
    files = {
        "petabyte.npy": header(2**50),
        "petabyte.npz": archive(header(2**50)),
        "overstated.npz": with_field(archive(header(2**31)), STATED_SIZE, 2**31 + len(header(2**31))),
        "understated.npz": understated,
        "cut-short.npz": with_field(understated.copy(), CHECKSUM, zlib.crc32(small)),
        "padded.npz": archive(small + bytes(2**24)),
        "overlapping.npz": with_field(archive(small), PACKED_SIZE, 2**31),
        "flipped.npz": archive(small, zipfile.ZIP_STORED).replace(b"data", b"dada"),
    }
    for name, contents in files.items():
        (folder / name).write_bytes(contents)
    np.save(folder / "many-axes", np.zeros((1,) * 17))
    np.savez(folder / "mixed", title=np.array("a title"), x=np.arange(3, dtype="u1"))
    with zipfile.ZipFile(folder / "mixed.npz", "a") as writer:
        writer.writestr("notes.txt", "no array")


globals()[sys.argv[1]](Path(sys.argv[2]))
