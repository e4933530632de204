"""The only files that a model can reach: those of its attempt's workspace."""

import os
from pathlib import Path, PurePosixPath

from drone_mcp.refusal import Refusal

PAGE_CHARS = 40_000
LARGEST_FILE_BYTES = 5_000_000
WRITE_QUOTA_BYTES = 20_000_000
LONGEST_LIST = 500


class WorkspaceFiles:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.written_bytes = 0

    def locate(self, path: str) -> Path:
        """Hidden names are out too: .git and .github can make git or its host run code."""
        parts = PurePosixPath(path).parts
        target = self.root.joinpath(*parts)
        if (
            not path.isprintable()
            or any(part.startswith((".", "/")) or "\\" in part for part in parts)
            or os.path.realpath(target) != str(target)
        ):
            raise Refusal(
                "outside_workspace",
                f"{path!r} is absolute, hidden, or leads through '..' or a symbolic link.",
                "Use a plain path inside the workspace, such as notes/north.md.",
            )
        return target

    def list(self, path: str = "") -> str:
        top = self.locate(path)
        if not top.is_dir():
            raise Refusal("no_such_folder", f"{path!r} is not a folder.", "List its parent.")
        found: list[str] = []
        for folder, folders, names in os.walk(top):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            files = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
            found += (str(file.relative_to(self.root)) for file in files if not file.is_symlink())
            if len(found) > LONGEST_LIST:
                return "\n".join([*found[:LONGEST_LIST], "(more: list one folder)"])
        return "\n".join(found) or "(no files)"

    def read(self, path: str, offset: int = 0) -> str:
        target = self.locate(path)
        if not target.is_file():
            raise Refusal("no_such_file", f"{path!r} is not a file.", "Call list_files.")
        if target.stat().st_size > LARGEST_FILE_BYTES:
            raise Refusal("file_too_large", f"{path!r} has over {LARGEST_FILE_BYTES} bytes.")
        text = target.read_text(encoding="utf-8", errors="replace")
        end = offset + PAGE_CHARS
        return text[offset:end] + (f"\n(more: read on at offset {end})" if end < len(text) else "")

    def write(self, path: str, content: str) -> str:
        data = content.encode(errors="replace")
        if self.written_bytes + len(data) > WRITE_QUOTA_BYTES:
            raise Refusal("workspace_full", f"An attempt may write {WRITE_QUOTA_BYTES} bytes.")
        self.store(path, data)
        self.written_bytes += len(data)
        return f"Wrote {len(data)} bytes to {path}."

    def store(self, path: str, data: bytes) -> None:
        target = self.locate(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
