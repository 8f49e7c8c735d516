"""The `autokernel-compare` command."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx_models import Writer, floats

import autokernel.onnxruntime as provider
from autokernel._compare.command import run

X = {"x": floats(np.random.default_rng(0), 2, 3, 3)}


@pytest.fixture
def model(tmp_path):
    write, path = Writer(), tmp_path / "my model.onnx"
    products = write("Sin", write("MatMul", "x", floats(np.random.default_rng(1), 3, 3)))
    path.write_bytes(write.model(X, [write("Det", products), write("Det", "x"), products]))
    return path


def compare(capsys, *words):
    status = run([*map(str, words), "--seconds", "0"])
    return status, *capsys.readouterr()


def test_it_is_installed_and_reports_results_refusals_speed_and_a_trace(model):
    trace = model.with_name("trace.json")
    command = [Path(sys.executable).with_name("autokernel-compare"), model, "--shape", "5x3x3"]
    done = subprocess.run(
        [*command, "--seconds", "0", "--trace", trace], capture_output=True, text=True, check=True
    )
    for part in (
        "(5, 3, 3)",
        "Took 2 of 4 nodes, on cpu",
        "2 Det nodes",
        "agrees",
        "times as fast",
        "Det (ONNX Runtime)",
    ):
        assert part in done.stdout
    assert "round 5 of 5" in done.stderr
    spans = [each for each in json.loads(trace.read_text())["traceEvents"] if each["ph"] == "X"]
    assert {(each["tid"], each["name"]) for each in spans} >= {
        (1, "MatMul"),
        (1, "Sin"),
        (2, "Det"),
    }


def test_a_difference_past_the_tolerance_fails(model, capsys):
    status, output, _ = compare(capsys, model, "--shape", "x=500,3,3", "--tolerance", "0")
    assert status == 1
    assert "DIFFERS" in output


@pytest.mark.parametrize(
    "saved", [X["x"].astype(np.float64), X["x"].astype(">f4"), np.asfortranarray(X["x"])]
)
def test_an_array_is_read_however_it_was_saved(model, capsys, saved):
    paths = [model.with_name(name) for name in ("clean.npy", "other.npy")]
    outputs = []
    for path, array in zip(paths, (X["x"], saved), strict=True):
        np.save(path, array)
        status, output, _ = compare(capsys, model, "--input", f"x={path}")
        assert status == 0
        outputs.append(
            [line for line in output.splitlines() if line.startswith(("Input", "Output"))]
        )
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.onnx"], "cannot read missing.onnx: No such file"),
        (["."], "Is a directory"),
        (["cut.onnx"], "cut.onnx is not a model"),
        (["my model.onnx", "--shape", "y=3"], "names no input; the model has x"),
        (["my model.onnx", "--shape", "3xfour"], "is not a shape"),
        (["my model.onnx", "--shape", "99999x99999x3"], "would have over"),
        (["my model.onnx", "--shape", "2x3x4"], "ONNX Runtime refuses these inputs"),
        (["my model.onnx", "--input", "cut.onnx"], "cut.onnx is not a whole .npy file"),
        (["my model.onnx", "--input", "words.npy"], "does not fit"),
        (["my model.onnx", "--trace", "nowhere/trace.json"], "cannot write"),
        (["my model.onnx", "--shape", "1x3x3", "--backend", "abacus"], "abacus"),
    ],
)
def test_bad_input_is_named(model, capsys, monkeypatch, words, cause):
    monkeypatch.chdir(model.parent)
    Path("cut.onnx").write_bytes(model.read_bytes()[:50])
    np.save("words.npy", np.array(["a"]))
    status, _, errors = compare(capsys, *words)
    assert status == 2
    assert cause in errors


def test_declined_leads_with_the_causes_and_forgets_what_was_expanded():
    events = [
        provider.Event("declined", "a", "Add", "", "it would be slower: so", 0),
        provider.Event("declined", "b", "Mul", "", "it would be slower: so", 0),
        provider.Event("declined", "c", "Det", "", "there is no kernel for Det", 0),
    ]
    assert str(provider.Declined(events)).splitlines() == [
        '1 Det node, "c": there is no kernel for Det',
        '2 more nodes, such as "a": it would be slower: so',
    ]
    write, feeds = Writer(), {"x": X["x"][0], "labels": np.array([0, 2, 1])}
    model = write.model(feeds, [write("NegativeLogLikelihoodLoss", *feeds)])
    assert provider.declined(model) == []
