"""preprocess, from 1080p to a model's input, beside the OpenCV calls that do the same."""

import re
import sys
from functools import partial
from itertools import product
from typing import Any

import cv2
import numpy as np
from contest import Results, Run, parser_for

import autokernel as ak

HEIGHT, WIDTH = 1080, 1920
MEAN, SCALE = (123.7, 116.3, 103.5), (1 / 58.4, 1 / 57.1, 1 / 57.4)
TO_RGB = {"nv12": cv2.COLOR_YUV2RGB_NV12, "i420": cv2.COLOR_YUV2RGB_I420}
METHODS = {"bilinear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA}
CASES: list[tuple[str, str, dict[str, Any]]] = [
    ("nv12", "bilinear", {}),
    ("i420", "bilinear", {}),
    ("nv12", "bilinear", {"letterbox": True}),
    ("nv12", "bilinear", {"turns": 1}),
    ("nv12", "area", {}),
    ("bgr", "bilinear", {}),
    ("bgr", "area", {}),
]


def opencv(
    frame: Any, form: str, method: str, side: int, options: dict[str, Any]
) -> dict[str, Run]:
    """Every buffer is kept between frames, and the small picture is the one that is turned."""
    rows = round(side * HEIGHT / WIDTH) if "letterbox" in options else side
    top = (side - rows) // 2
    whole = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    small, turned = np.zeros((2, side, side, 3), np.uint8)
    planes, blob = np.empty((3, side, side), np.uint8), np.empty((1, 3, side, side), np.float32)
    is_bgr = form == "bgr"

    def resized() -> Any:
        colours = frame if is_bgr else cv2.cvtColor(frame, TO_RGB[form], whole)
        cv2.resize(colours, (side, rows), small[top : top + rows], interpolation=METHODS[method])
        return cv2.rotate(small, cv2.ROTATE_90_CLOCKWISE, turned) if "turns" in options else small

    def by_planes() -> Any:
        cv2.split(resized(), list(planes[::-1] if is_bgr else planes))
        for plane, result, mean, scale in zip(planes, blob[0], MEAN, SCALE, strict=True):
            cv2.addWeighted(plane, scale, plane, 0, -mean * scale, result, cv2.CV_32F)
        return blob[0]

    settings = cv2.dnn.Image2BlobParams(SCALE, (side, side), MEAN, is_bgr)
    return {
        "OpenCV": by_planes,
        "OpenCV's blob": lambda: cv2.dnn.blobFromImageWithParams(resized(), blob, settings)[0],
    }


def main() -> None:
    parser = parser_for(__doc__, rounds=7, turn=0.05)
    arguments, _ = parser.parse_known_args()
    results = Results(arguments.rounds, arguments.turn)
    cpu = ak.devices()[0]
    results.note("device", cpu.name)
    results.note("OpenCV", cv2.__version__)
    cv2.setNumThreads(cpu.compute_units)
    for side, (form, method, options) in product((224, 640), CASES):
        group, name = (
            f"cpu x{cpu.compute_units} preprocess to {side}",
            " ".join([form, method, *options]),
        )
        if not re.search(arguments.filter, f"{group} {name}"):
            continue
        shape = (HEIGHT, WIDTH, 3) if form == "bgr" else (HEIGHT * 3 // 2, WIDTH)
        frame = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        given = {
            "format": form,
            "resize": method,
            "size": side,
            "mean": MEAN,
            "scale": SCALE,
        } | options
        ours = partial(ak.preprocess, frame, out=np.empty((3, side, side), np.float32), **given)
        peers = opencv(frame, form, method, side, options)
        for who, run in peers.items():
            if not (error := np.abs(run() - ours()).max() / max(SCALE)) < 2:
                sys.exit(f"{name}: {who} differs by {error:.2g} levels")
        results.hold(group, name, {"ours": ours} | peers)
    results.finish(arguments.json)


if __name__ == "__main__":
    main()
