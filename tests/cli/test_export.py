import numpy as np
import onnxruntime
import torch
from scenes import TABLE, WITH_BADGE, assert_same, tiny_cyws


def test_onnx_gives_the_same_outputs_at_any_size(command, pipe, example, tmp_path):
    command("export", path := tmp_path / "model.onnx")
    assert b"site-packages" not in path.read_bytes()
    session = onnxruntime.InferenceSession(path)
    strip = TABLE[200:260], WITH_BADGE[200:260]
    for pairs, min_size in ([example], None), ([(TABLE, WITH_BADGE), example], 11), ([strip], None):
        inputs = pipe.processor(pairs, min_size=min_size)
        fed = {each.name: inputs[each.name] for each in session.get_inputs()}
        arrays = session.run(None, {name: tensor.numpy() for name, tensor in fed.items()})
        theirs = {each.name: torch.from_numpy(x) for each, x in zip(session.get_outputs(), arrays, strict=True)}
        with torch.no_grad():
            ours = pipe.model(**{name: tensor.to(pipe.device) for name, tensor in fed.items()})
        for name in "scores", "masks", "visibility":
            np.testing.assert_allclose(theirs[name], ours[name].cpu(), atol=2e-3)
        results = (pipe.processor.post_process_change_correspondence(x, inputs) for x in (theirs, ours))
        for result, other in zip(*results, strict=True):
            assert_same(result, other)
    assert "already exists" in command("export", path)[2]


def test_other_architectures_are_refused(command, tmp_path):
    tiny_cyws().save_pretrained(tmp_path)
    assert "only the default" in command("export", tmp_path / "model.onnx", "--model", tmp_path)[2]
