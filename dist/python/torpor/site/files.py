"""Reads the operator's files within a limit, and replaces them whole or not at all."""

import contextlib
import fcntl
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from torpor.errors import Unusable

UTF8 = "utf-8-sig"
MEBIBYTE = 2**20
FILE_MAX = 64 * MEBIBYTE


def read_bytes(path: Path, limit: int = FILE_MAX) -> bytes:
    """`-` is standard input."""
    with contextlib.nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise Unusable(f"{path} is larger than {limit // MEBIBYTE} MiB")
    return data


def read_text(path: Path, encoding: str | None = None) -> str:
    """Only a command that has the option --encoding passes `encoding`."""
    try:
        return read_bytes(path).decode(encoding or UTF8)
    except LookupError:
        raise Unusable(f"{encoding!a} is not an encoding") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        advice = "save it as UTF-8" + (", or give --encoding" if encoding else "")
        raise Unusable(f"{path}, line {line}: not {error.encoding} text; {advice}") from None


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Says which file was unusable."""
    try:
        yield
    except Unusable as error:
        raise Unusable(f"{path}: {error.message}") from None


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """One editor at a time. The lock is on the folder, since the file itself gets replaced."""
    folder = path.resolve().parent
    folder.mkdir(parents=True, exist_ok=True)
    with locked_folder(folder):
        yield


@contextlib.contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Makes other editors wait, and makes the renames in the folder durable at the end."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace(contents: Mapping[Path, str | bytes]) -> None:
    """Writes every draft before it renames the first. The caller holds `locked`."""
    drafts = {}
    try:
        for path, text in contents.items():
            target = path.resolve()
            draft = drafts[target] = target.with_name(f".{target.name}.new")
            with draft.open("wb") as file:
                file.write(text.encode() if isinstance(text, str) else text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
                with contextlib.suppress(PermissionError):
                    os.chown(draft, target.stat().st_uid, target.stat().st_gid)
        for target, draft in drafts.items():
            draft.replace(target)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
