"""OpenVINO's CPU plug-in, set up for latency and for the case's own shapes."""

from typing import Any

import openvino
from contest import Run
from model_zoo import Case


def runner(case: Case, threads: int) -> Run:
    core = openvino.Core()
    model = core.read_model(case.path)
    feed_sets = case.feed_sets or [case.feeds]
    # An extent that changes from run to run stays open.
    model.reshape(
        {
            name: [
                extent if all(each[name].shape[axis] == extent for each in feed_sets) else -1
                for axis, extent in enumerate(array.shape)
            ]
            for name, array in case.feeds.items()
        }
    )
    settings: dict[str, Any] = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY"}
    # By default it computes in bf16 where it can, and quantises the inputs of block weights.
    if case.form != "bf16":
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    if case.form == "q4":
        settings["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 0
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: [
        request.infer(each, share_inputs=True, share_outputs=True)[0] for each in feed_sets
    ][-1]
