"""Folders of posed depth frames, laid out as ScanNet, 3DMatch or Nerfstudio lay them out."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from roomwright.formats.scan_files.base import Frame, Labels, Photo, Points, ScanFile, Unreadable
from roomwright.formats.scan_files.colours import Colours

Allow = Callable[[Path], Path]  # returns a path if it may be read, and raises if not

MOST_FRAMES, MOST_PIXELS = 20_000, 20_000_000
# Frames overlap many times over, so a long capture is read at every n-th pixel.
POINTS_WANTED = 12_000_000
MASK_FOLDERS = ("instance-filt", "instance", "instances", "masks", "mask")
COLOUR_FILES = ("{}.color.jpg", "{}.color.png", "color/{}.jpg", "color/{}.png", "rgb/{}.jpg", "rgb/{}.png")
OPENGL_TO_OPENCV = np.diag([1.0, -1, -1, 1])
LAYOUTS = (
    "it holds no posed depth frames. Expected depth/N.png, pose/N.txt and intrinsic/intrinsic_depth.txt; or "
    "frame-N.depth.png, frame-N.pose.txt and camera-intrinsics.txt; or transforms.json with depth_file_path"
)


def _matrix(path: Path, allow: Allow, sides: tuple[int, ...]) -> Points:
    if not path.exists():
        raise Unreadable(f"it lacks {path.name}")
    matrix = np.loadtxt(allow(path), encoding="utf-8-sig", max_rows=5, ndmin=2)
    if matrix.shape not in [(side, side) for side in sides]:
        raise Unreadable(f"{path.name} is not a {sides[0]} by {sides[0]} matrix")
    return matrix


def _lens(path: Path, allow: Allow) -> Points:
    return _matrix(path, allow, (3, 4))[[0, 1, 0, 1], [0, 1, 2, 2]]


def _first(*paths: Path) -> Path | None:
    return next((path for path in paths if path.exists()), None)


def _nerfstudio(folder: Path, allow: Allow) -> Iterator[Frame]:
    whole = json.loads(allow(folder / "transforms.json").read_bytes())
    for frame in (whole | own for own in whole["frames"] if "depth_file_path" in own):
        mask = folder / frame["instance_file_path"] if "instance_file_path" in frame else None
        lens = np.array([frame[name] for name in ("fl_x", "fl_y", "cx", "cy")], float)
        pose = np.array(frame["transform_matrix"], float) @ OPENGL_TO_OPENCV
        colour = _first(folder / frame["file_path"]) if "file_path" in frame else None
        yield Frame(folder / frame["depth_file_path"], mask, pose, lens, float(frame["w"]), colour)


def _numbered(folder: Path, allow: Allow) -> Iterator[Frame]:
    patterns = ("depth/*.png", "depth/*.npy", "*.depth.png", "seq-*/*.depth.png")
    depths = [path for pattern in patterns for path in folder.glob(pattern)]
    if not (depths := sorted(path for path in depths if not path.name.startswith("."))):
        return
    names = ("intrinsic/intrinsic_depth.txt", "camera-intrinsics.txt", "intrinsics.txt")
    lens = _lens(_first(*(folder / name for name in names)) or folder / names[0], allow)
    colour_lens = _lens(path, allow) if (path := _first(folder / "intrinsic/intrinsic_color.txt")) else None
    for depth in depths:
        stem, home = depth.stem.removesuffix(".depth"), depth.parent if ".depth" in depth.name else folder
        pose = _matrix(_first(home / f"{stem}.pose.txt") or folder / "pose" / f"{stem}.txt", allow, (4,))
        mask = _first(home / f"{stem}.instance.png", *(folder / name / f"{stem}.png" for name in MASK_FOLDERS))
        colour = _first(*(home / name.format(stem) for name in COLOUR_FILES))
        yield Frame(depth, mask, pose, lens, colour=colour, colour_lens=colour_lens)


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
    """Metres. Whole numbers are millimetres, and so are floats in the hundreds."""
    depth = np.lib.format.open_memmap(path, mode="r") if path.suffix == ".npy" else np.asarray(_image(path))
    depth = depth[..., 0] if depth.shape[2:] == (1,) else depth
    if depth.ndim != 2 or depth.dtype.itemsize < 2 or depth.size > MOST_PIXELS:
        raise Unreadable(f"{path.name} is not a depth image of 16-bit millimetres, or of metres as floats")
    if depth.dtype.kind == "f" and not (depth > 100).sum() > 0.5 * (depth > 0).sum():
        return np.asarray(depth, float)
    return np.where(depth < 65_535, depth / 1000, 0)


def _mask(path: Path, shape: tuple[int, ...]) -> Labels:
    ids = np.asarray(_image(path).resize((shape[1], shape[0]), Image.Resampling.NEAREST)).astype(np.int32)
    return ids if ids.ndim == 2 else (ids[..., :3] @ (1, 256, 65_536)).astype(np.int32)


def _photo(frame: Frame, path: Path, lens: Points, depth_width: int, rays: Points) -> tuple[Photo, Colours]:
    """The colour frame, and its colour along each of the depth camera's rays [n, 3], which end at z = 1."""
    with Image.open(path, formats=["JPEG", "PNG"]) as image:
        if image.width * image.height > MOST_PIXELS:
            raise Unreadable(f"{path.name} has more than the limit of {MOST_PIXELS:,} pixels")
        own = lens * image.width / depth_width if frame.colour_lens is None else frame.colour_lens
        photo = Photo(
            path, frame.pose, own * image.width / (2 * own[2]) if own[2] > 0.7 * image.width else own, image.size
        )
        image.draft("RGB", (depth_width // 2, 1))  # a JPEG is decoded faster at a smaller size
        pixels = np.asarray(image.convert("RGB"))
    places = (rays[:, :2] * photo.lens[:2] + photo.lens[2:] + 0.5) * pixels.shape[1] / photo.size[0]
    columns, rows = places.astype(int).clip(0, np.array(pixels.shape[1::-1]) - 1).T
    return photo, pixels[rows, columns]


def _held_up(frames: list[Frame]) -> tuple[float, ...]:
    """People tilt a camera but keep its x axis level, so up is the frames' mean up, less what lies along x."""
    rights, downs = np.array([frame.pose[:3, :2].T for frame in frames]).transpose(1, 0, 2)
    up = np.linalg.solve(np.eye(3) + 30 * rights.T @ rights / len(frames), -downs.mean(0))
    return tuple(up / (np.linalg.norm(up) + 1e-12))


def read_frames(folder: Path, allow: Allow, progress: Callable[[float], None]) -> ScanFile:
    frames, clouds, labels = frames_of(folder, allow), [], []
    photos, colours = [], []
    for number, frame in enumerate(frames):
        progress(number / len(frames))
        depth = _depth(allow(frame.depth))
        step = int(np.ceil(np.sqrt(depth.size * len(frames) / POINTS_WANTED)))
        rows, columns = (step * indices for indices in np.nonzero(depth[::step, ::step] > 0))
        fx, fy, cx, cy = lens = frame.lens * (depth.shape[1] / frame.width if frame.width else 1)
        if abs(cx / depth.shape[1] - 0.5) > 0.2:
            raise Unreadable(f"its intrinsics are for another size of image than {frame.depth.name}")
        rays = np.column_stack([(columns - cx) / fx, (rows - cy) / fy, np.ones(len(rows))])
        clouds.append(rays * depth[rows, columns, None] @ frame.pose[:3, :3].T + frame.pose[:3, 3])
        labels.append(
            _mask(allow(frame.mask), depth.shape)[rows, columns] if frame.mask else np.zeros(len(rows), np.int32)
        )
        if frame.colour:
            photo, shades = _photo(frame, allow(frame.colour), lens, depth.shape[1], rays)
            photos.append(photo)
        colours.append(shades if frame.colour else np.full((len(rays), 3), 190, np.uint8))
    masked = any(frame.mask for frame in frames)
    return ScanFile(
        np.concatenate(clouds),
        np.concatenate(labels) if masked else None,
        masked,
        colours=np.concatenate(colours) if photos else None,
        up=_held_up(frames),
        photos=tuple(photos),
    )
