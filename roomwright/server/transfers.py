"""`/files`: how a client with no shared disk sends a scan and fetches an export. `path` means what it does to tools."""

import errno
import hashlib
from contextlib import ExitStack
from pathlib import Path

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response

from roomwright.errors import Refusal
from roomwright.formats.scan_files.base import MOST_BYTES
from roomwright.store.atomic import replacing
from roomwright.tools import Workspace

# An export holds its user's text, which no browser should run with this server's origin.
AS_DOWNLOAD = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox", "Cache-Control": "no-store"}


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise HTTPException(413, f"The limit is {MOST_BYTES:,} bytes in a file.")


async def _receive(request: Request, workspace: Workspace, path: str) -> Response:
    _check_size(int(request.headers.get("content-length", 0)))
    target, size, digest = workspace.writable(path), 0, hashlib.sha256()
    with ExitStack() as stack:
        file = stack.enter_context(replacing(target))
        async for chunk in request.stream():
            _check_size(size := size + len(chunk))
            digest.update(chunk)
            await anyio.to_thread.run_sync(file.write, chunk)
        is_kept = target.exists() and request.query_params.get("overwrite") != "true"
        if is_kept and await anyio.to_thread.run_sync(_digest, target) != digest.digest():
            raise HTTPException(409, f"{path} exists, and differs. Give another path, or add &overwrite=true.")
        await anyio.to_thread.run_sync(stack.close)  # syncing a large file takes seconds
    return JSONResponse({"path": str(target), "bytes": size, "sha256": digest.hexdigest()}, 201)


async def transfer(request: Request, workspace: Workspace) -> Response:
    if not (path := request.query_params.get("path")):
        raise HTTPException(400, "Name the file, as in /files?path=lounge.ply.")
    workspace = workspace.own_files_only()
    try:
        if request.method == "PUT":
            return await _receive(request, workspace, path)
        file = workspace.readable(path)
        return FileResponse(file, filename=file.name, media_type="application/octet-stream", headers=AS_DOWNLOAD)
    except Refusal as refusal:
        raise HTTPException(400 if request.method == "PUT" else 404, str(refusal)) from None
    except ClientDisconnect:
        raise HTTPException(400, "The upload was cut short, and nothing was kept.") from None
    except OSError as error:
        status = 507 if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else 400
        raise HTTPException(status, f"The file could not be used, and nothing was changed: {error.strerror}.") from None
