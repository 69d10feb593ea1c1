"""A bundle's files, in their ZIP file or in the folder that it was unpacked into."""

import contextlib
import hashlib
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from torpor.archive.bundle.manifest import Manifest, decode_manifest
from torpor.archive.location import Location
from torpor.errors import Unusable
from torpor.site.files import FILE_MAX, MEBIBYTE, naming

MANIFEST, ORIGINALS = "manifest.json", "originals.jsonl"
READINGS, SUMMARY = "readings.csv", "summary.txt"
SIZES_MAX = {
    SUMMARY: FILE_MAX,
    READINGS: 1024 * MEBIBYTE,
    ORIGINALS: 1024 * MEBIBYTE,
    MANIFEST: FILE_MAX,
}
LINE_MAX = 65536
ZIP_START = b"PK\x03\x04"


def is_bundle(location: Location) -> bool:
    if not isinstance(location, Path) or location.is_dir():
        return isinstance(location, Path)
    with location.open("rb") as file:
        return file.read(len(ZIP_START)) == ZIP_START


def check_size(name: str, size: int) -> None:
    if size > SIZES_MAX[name]:
        limit = SIZES_MAX[name] // MEBIBYTE
        raise Unusable(f"{name} is larger than {limit:,} MiB; bundle fewer sensors or days")


def digest_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(MEBIBYTE):
            digest.update(block)
    return digest.hexdigest()


def _folder_in(names: list[str]) -> str:
    """Someone may have unpacked the bundle, and packed its folder again."""
    found = [name for name in names if name.rpartition("/")[2] == MANIFEST]
    return found[0].removesuffix(MANIFEST) if len(found) == 1 else ""


def _is_litter(name: str) -> bool:
    """What a file manager adds when it packs a folder."""
    return name.endswith("/") or name.rpartition("/")[2].startswith(".")


class Container:
    def __init__(self, source: Path | zipfile.ZipFile) -> None:
        self._source = source
        self._folder = ""
        if isinstance(source, Path):
            # File managers leave hidden files in every folder that they show.
            found = (path for path in source.iterdir() if not path.name.startswith("."))
            self._sizes = [(path.name, path.stat().st_size) for path in found]
        else:
            self._folder = _folder_in(source.namelist())
            members = (
                m for m in source.infolist() if not (self._folder and _is_litter(m.filename))
            )
            self._sizes = [(member.filename, member.file_size) for member in members]

    @property
    def strangers(self) -> list[str]:
        """Files that nothing vouches for, and second ones of the same name."""
        own = Counter(self._folder + name for name in SIZES_MAX)
        return sorted(Counter(name for name, _ in self._sizes) - own)

    def manifest(self) -> Manifest:
        with self._open(MANIFEST) as file, naming(Path(MANIFEST)):
            return decode_manifest(file.read())

    def lines(self, name: str) -> Iterator[bytes]:
        with self._open(name) as file:
            while line := file.readline(LINE_MAX):
                if len(line) == LINE_MAX:
                    raise Unusable(f"{name} has a line of more than {LINE_MAX:,} bytes")
                yield line

    def _open(self, name: str) -> IO[bytes]:
        size = dict(self._sizes).get(self._folder + name)
        if size is None:
            raise Unusable(f"not a whole bundle: {name} is missing")
        check_size(name, size)
        source = self._source
        if isinstance(source, Path):
            return (source / name).open("rb")
        try:
            return source.open(self._folder + name)
        except RuntimeError:
            raise Unusable(f"{name} is encrypted or oddly compressed; unpack it first") from None


@contextlib.contextmanager
def open_bundle(path: Path) -> Iterator[Container]:
    with naming(path):
        if path.is_dir():
            yield Container(path)
            return
        try:
            with zipfile.ZipFile(path) as packed:
                yield Container(packed)
        except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError) as error:
            raise Unusable(f"the ZIP file is damaged: {error}") from None
