"""Labels a photograph with a pretrained ResNet in int8, and shows where each node ran and for how long."""

import argparse
import json
from pathlib import Path

import networks
import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from quantize import quantized
from safetensors.numpy import load_file

import autokernel
import autokernel.onnxruntime as provider


def pretrained(kind: str) -> bytes:
    weights = load_file(hf_hub_download(f"timm/{kind}.a1_in1k", "model.safetensors"))
    return networks.resnet(kind, networks.stored(weights))


def examples_from(image: networks.Floats) -> list[dict[str, networks.Floats]]:
    """They set the activations' ranges. A product would use a few hundred images like its users'."""
    return [{"image": each.copy()} for each in (image, image[..., ::-1], image[..., ::-1, :])]


def pixels_of(path: Path) -> networks.Floats:
    """The middle of the photograph, as ImageNet's models expect it."""
    with Image.open(path) as file:
        image = ImageOps.exif_transpose(file)
    if image.mode.startswith("I"):  # Converting 16-bit grey would clip it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    side = max(round(0.95 * min(image.size)), 1)
    planes: networks.Floats = autokernel.preprocess(
        np.asarray(image.convert("RGB")),
        crop=((image.height - side) // 2, (image.width - side) // 2, side, side),
        size=224,
        resize="area" if side > 224 else "bilinear",
        mean=255 * np.array([0.485, 0.456, 0.406]),
        scale=1 / (255 * np.array([0.229, 0.224, 0.225])),
    )
    return planes[None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photograph", type=Path)
    parser.add_argument("--model", choices=networks.RESNETS, default="resnet50")
    parser.add_argument("--precision", choices=("int8", "f32"), default="int8")
    parser.add_argument("--backend", help="cpu, opencl, cuda, metal or auto; int8's default is cpu")
    arguments = parser.parse_args()
    try:
        feeds = {"image": pixels_of(arguments.photograph)}
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        parser.error(str(error))

    model, backend = pretrained(arguments.model), arguments.backend
    if arguments.precision == "int8":
        print("Quantising the model")
        model, backend = quantized(model, examples_from(feeds["image"])), backend or "cpu"
    events: list[provider.Event] = []
    session = provider.session(
        model,
        backend=backend or "auto",
        fallback=False,
        on_event=events.append,
        profile=True,
    )
    session.run(None, feeds)  # The first run builds kernels and packs weights.
    events.clear()
    (logits,) = session.run(None, feeds)
    for event in events:
        if event.op.endswith("uantizeLinear") and event.seconds == 0:
            continue  # Most are part of a neighbour's kernel.
        milliseconds = event.seconds * 1e3
        print(f"{event.node:23} {event.op:18}{event.where:7}{milliseconds:8.3f} ms  {event.detail}")
    print(f"{'All nodes':49}{sum(event.seconds for event in events) * 1e3:8.3f} ms\n")

    config = Path(hf_hub_download("microsoft/resnet-50", "config.json"))
    labels = json.loads(config.read_bytes())["id2label"]
    chances = autokernel.softmax(logits)[0]
    for index in np.argsort(-chances)[:5]:
        print(f"{chances[index]:6.1%}  {labels[str(index)]}")


if __name__ == "__main__":
    main()
