"""Folders of posed depth frames, laid out as ScanNet, 3DMatch or Nerfstudio lay them out."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from roomwright.formats.scan_files.base import Labels, Points, ScanFile, Unreadable

Allow = Callable[[Path], Path]  # returns a path if it may be read, and raises if not

MOST_FRAMES, MOST_PIXELS = 20_000, 20_000_000
# Frames overlap many times over, so a long capture is read at every n-th pixel.
POINTS_WANTED = 12_000_000
MASK_FOLDERS = ("instance-filt", "instance", "instances", "masks", "mask")
OPENGL_TO_OPENCV = np.diag([1.0, -1, -1, 1])
LAYOUTS = (
    "it holds no posed depth frames. Expected depth/N.png, pose/N.txt and intrinsic/intrinsic_depth.txt; or "
    "frame-N.depth.png, frame-N.pose.txt and camera-intrinsics.txt; or transforms.json with depth_file_path"
)


@dataclass(frozen=True)
class Frame:
    """`pose` takes a camera with x right, y down and z forward to the world. `lens` is fx, fy, cx, cy at `width`."""

    depth: Path
    mask: Path | None
    pose: Points
    lens: Points
    width: float | None = None


def _matrix(path: Path, allow: Allow, sides: tuple[int, ...]) -> Points:
    if not path.exists():
        raise Unreadable(f"it lacks {path.name}")
    matrix = np.loadtxt(allow(path), encoding="utf-8-sig", max_rows=5, ndmin=2)
    if matrix.shape not in [(side, side) for side in sides]:
        raise Unreadable(f"{path.name} is not a {sides[0]} by {sides[0]} matrix")
    return matrix


def _first(*paths: Path) -> Path | None:
    return next((path for path in paths if path.exists()), None)


def _nerfstudio(folder: Path, allow: Allow) -> Iterator[Frame]:
    whole = json.loads(allow(folder / "transforms.json").read_bytes())
    for frame in (whole | own for own in whole["frames"] if "depth_file_path" in own):
        mask = folder / frame["instance_file_path"] if "instance_file_path" in frame else None
        lens = np.array([frame[name] for name in ("fl_x", "fl_y", "cx", "cy")], float)
        pose = np.array(frame["transform_matrix"], float) @ OPENGL_TO_OPENCV
        yield Frame(folder / frame["depth_file_path"], mask, pose, lens, float(frame["w"]))


def _numbered(folder: Path, allow: Allow) -> Iterator[Frame]:
    depths = [*folder.glob("depth/*.png"), *folder.glob("depth/*.npy"), *folder.glob("*.depth.png")]
    if not (depths := sorted(path for path in depths if not path.name.startswith("."))):
        return
    names = ("intrinsic/intrinsic_depth.txt", "camera-intrinsics.txt", "intrinsics.txt")
    camera = _matrix(_first(*(folder / name for name in names)) or folder / names[0], allow, (3, 4))
    for depth in depths:
        stem = depth.stem.removesuffix(".depth")
        pose = _matrix(_first(folder / f"{stem}.pose.txt") or folder / "pose" / f"{stem}.txt", allow, (4,))
        mask = _first(folder / f"{stem}.instance.png", *(folder / name / f"{stem}.png" for name in MASK_FOLDERS))
        yield Frame(depth, mask, pose, camera[[0, 1, 0, 1], [0, 1, 2, 2]])


def frames_of(folder: Path, allow: Allow) -> list[Frame]:
    frames = []
    for frame in (_nerfstudio if (folder / "transforms.json").exists() else _numbered)(folder, allow):
        if np.isfinite(frame.pose).all():  # a frame that lost tracking has a pose of infinities
            frames.append(frame)
        if len(frames) > MOST_FRAMES:
            raise Unreadable(f"it has more than the limit of {MOST_FRAMES:,} frames")
    if not frames:
        raise Unreadable(LAYOUTS)
    return frames


def _image(path: Path) -> Image.Image:
    with Image.open(path, formats=["PNG", "TIFF"]) as image:
        if image.width * image.height > MOST_PIXELS:
            raise Unreadable(f"{path.name} has more than the limit of {MOST_PIXELS:,} pixels")
        return image.copy()


def _depth(path: Path) -> Points:
    """Metres: whole numbers are millimetres."""
    depth = np.lib.format.open_memmap(path, mode="r") if path.suffix == ".npy" else np.asarray(_image(path))
    if depth.ndim != 2 or depth.dtype.itemsize < 2 or depth.size > MOST_PIXELS:
        raise Unreadable(f"{path.name} is not a depth image of 16-bit millimetres, or of metres as floats")
    return np.asarray(depth, float) if depth.dtype.kind == "f" else np.where(depth < 65_535, depth / 1000, 0)


def _mask(path: Path, shape: tuple[int, ...]) -> Labels:
    ids = np.asarray(_image(path).resize((shape[1], shape[0]), Image.Resampling.NEAREST)).astype(np.int32)
    return ids if ids.ndim == 2 else (ids[..., :3] @ (1, 256, 65_536)).astype(np.int32)


def read_frames(folder: Path, allow: Allow, progress: Callable[[float], None]) -> ScanFile:
    frames, clouds, labels = frames_of(folder, allow), [], []
    for number, frame in enumerate(frames):
        progress(number / len(frames))
        depth = _depth(allow(frame.depth))
        step = int(np.ceil(np.sqrt(depth.size * len(frames) / POINTS_WANTED)))
        rows, columns = (step * indices for indices in np.nonzero(depth[::step, ::step] > 0))
        fx, fy, cx, cy = frame.lens * (depth.shape[1] / frame.width if frame.width else 1)
        if abs(cx / depth.shape[1] - 0.5) > 0.2:
            raise Unreadable(f"its intrinsics are for another size of image than {frame.depth.name}")
        rays = np.column_stack([(columns - cx) / fx, (rows - cy) / fy, np.ones(len(rows))])
        clouds.append(rays * depth[rows, columns, None] @ frame.pose[:3, :3].T + frame.pose[:3, 3])
        labels.append(
            _mask(allow(frame.mask), depth.shape)[rows, columns] if frame.mask else np.zeros(len(rows), np.int32)
        )
    masked = any(frame.mask for frame in frames)
    return ScanFile(np.concatenate(clouds), np.concatenate(labels) if masked else None, masked)
