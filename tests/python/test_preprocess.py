"""preprocess beside the OpenCV calls that it stands for."""

import cv2
import numpy as np
import pytest

import autokernel as ak

RANDOM = np.random.default_rng(3)
FORMATS = {
    "nv12": ((135, 160), cv2.COLOR_YUV2RGB_NV12),
    "nv21": ((135, 160), cv2.COLOR_YUV2RGB_NV21),
    "i420": ((135, 160), cv2.COLOR_YUV2RGB_I420),
    "bgr": ((90, 160, 3), cv2.COLOR_BGR2RGB),
    "rgba": ((90, 160, 4), cv2.COLOR_RGBA2RGB),
    "grey": ((90, 160), cv2.COLOR_GRAY2RGB),
}
METHODS = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA}


def frame_in(form):
    shape, conversion = FORMATS[form]
    frame = RANDOM.integers(0, 256, shape, np.uint8)
    return frame, cv2.cvtColor(frame, conversion)


@pytest.mark.parametrize("form", FORMATS)
def test_each_step_agrees_with_opencv_to_within_rounding(backend, form):
    frame, colours = frame_in(form)
    for turns, (method, flag) in enumerate(METHODS.items()):
        for size in (32, 64), (128, 256):
            oriented = np.rot90(colours[3:84, 7:150], -turns)[:, ::-1]
            expected = cv2.resize(np.ascontiguousarray(oriented), size[::-1], interpolation=flag)
            if method == "area" and size[0] > 81:
                continue  # OpenCV's is then another filter.
            result = ak.preprocess(
                frame,
                format=form,
                crop=(3, 7, 81, 143),
                turns=turns,
                flip="horizontal",
                size=size,
                resize=method,
                axes="hwc",
                backend=backend,
                fallback=False,
            )
            assert ak.last_report().backend == backend.partition(":")[0]
            np.testing.assert_allclose(result, expected, atol=1.6)


def test_a_letterbox_with_mean_and_scale_is_opencvs_blob():
    frame, colours = frame_in("nv12")
    mean, scale = (120, 110, 100), (0.02, 0.03, 0.04)
    settings = cv2.dnn.Image2BlobParams(scale, (64, 64), mean)
    settings.paddingmode, settings.borderValue = cv2.dnn.DNN_PMODE_LETTERBOX, (114, 114, 114)
    result = ak.preprocess(
        frame, format="nv12", size=64, letterbox=True, fill=114, mean=mean, scale=scale
    )
    np.testing.assert_allclose(
        result, cv2.dnn.blobFromImageWithParams(colours, None, settings)[0], atol=1.6 * 0.04
    )


def test_androids_planes_with_a_pixel_stride_of_two_are_i420():
    frame, _ = frame_in("nv21")
    luma, chroma = frame[:90], frame[90:]
    apart = ak.preprocess(luma, chroma[:, 1::2], chroma[:, ::2], format="i420", size=48)
    np.testing.assert_allclose(apart, ak.preprocess(frame, format="nv21", size=48), atol=1e-3)


def test_mistakes_name_their_cause():
    image = np.zeros((8, 8, 3), np.uint8)
    with pytest.raises(ValueError, match="crop_width is 9"):
        ak.preprocess(image, crop=(0, 0, 8, 9))
    with pytest.raises(ValueError, match=r"mean has shape \(2,\)"):
        ak.preprocess(image, mean=(1, 2))
    with pytest.raises(ValueError, match="crop is"):
        ak.preprocess(image, crop=(1, 2))
