"""Programs that use libraries which import ONNX Runtime, and know nothing of plait.

`python programs.py NAME RESULTS [ARG...]` runs one in the current folder, and pickles its results
with the packages whose sessions it made.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

SENTENCES = ["The river runs under the old stone bridge.", "Bread needs time."]
MINILM = "Xenova/all-MiniLM-L6-v2"
VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def minilm_folder():
    folder = Path("minilm")
    folder.mkdir(exist_ok=True)
    for name in ["onnx/model.onnx", "config.json", "tokenizer.json", "tokenizer_config.json"]:
        (folder / Path(name).name).write_bytes(Path(hf_hub_download(MINILM, name)).read_bytes())
    return str(folder)


def optimum_features(binding):
    from optimum.onnxruntime import ORTModelForFeatureExtraction
    from transformers import AutoTokenizer

    folder = minilm_folder()
    model = ORTModelForFeatureExtraction.from_pretrained(folder, use_io_binding=binding == "bound")
    assert model.use_io_binding == (binding == "bound")
    batch = AutoTokenizer.from_pretrained(folder)(SENTENCES, padding=True, return_tensors="pt")
    return model(**batch).last_hidden_state.numpy()


def optimum_generate(binding, kind, folder):
    import optimum.onnxruntime
    from transformers import AutoTokenizer

    model_class = getattr(optimum.onnxruntime, kind)
    model = model_class.from_pretrained(folder, use_io_binding=binding == "bound")
    assert model.use_io_binding == (binding == "bound")
    is_causal = not model.config.is_encoder_decoder
    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left" if is_causal else "right")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    prompts = [f"translate English to German: {sentence}" for sentence in SENTENCES]
    batch = tokenizer(prompts, padding=True, return_tensors="pt")
    settings = {"max_new_tokens": 12, "do_sample": False, "return_dict_in_generate": True}
    greedy = model.generate(**batch, **settings, output_logits=True)
    beams = model.generate(**batch, **settings, num_beams=3)
    return greedy.sequences.numpy(), greedy.logits[-1].numpy(), beams.sequences.numpy()


def sentence_transformers():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(minilm_folder(), backend="onnx").encode(SENTENCES)


def fastembed():
    from fastembed import TextEmbedding

    name = "sentence-transformers/all-MiniLM-L6-v2"
    special = hf_hub_download(MINILM, "special_tokens_map.json")
    Path(minilm_folder(), "special_tokens_map.json").write_bytes(Path(special).read_bytes())
    model = TextEmbedding(name, specific_model_path="minilm", cache_dir="cache", threads=1)
    in_workers = model.embed(SENTENCES * 2, batch_size=1, parallel=2)
    return list(model.embed(SENTENCES)), list(in_workers)


def magika():
    from magika import Magika

    root = Path(__file__).parents[3]
    files = [Path(__file__), root / "README.md", root / "examples/run.c", root / "pyproject.toml"]
    found = Magika().identify_paths(files)
    return [str(each.output.label) for each in found], np.float32([each.score for each in found])


def insightface(folder):
    from insightface.app import FaceAnalysis
    from insightface.data import get_image

    app = FaceAnalysis(folder, providers=["CPUExecutionProvider"])
    app.prepare(ctx_id=-1, det_thresh=0.5, det_size=(256, 256))
    picture = get_image("t1")
    faces = app.get(picture, max_num=3)
    assert len(faces) == 3
    found = [(face.bbox, face.kps, face.det_score) for face in faces]
    # A face is warped to whole pixels, which would magnify the rounding of its points.
    faces[0].kps = faces[0].kps.round()
    encoder = pickle.loads(pickle.dumps(app.models["recognition"]))
    return found, encoder.get(picture, faces[0])


def rapidocr():
    from PIL import Image, ImageDraw, ImageFont
    from rapidocr import RapidOCR

    page, font = Image.new("RGB", (640, 160), "white"), ImageFont.load_default(28)
    ImageDraw.Draw(page).text((20, 20), "\n".join(SENTENCES), "black", font, spacing=24)
    read = RapidOCR()(np.asarray(page))
    assert len(read.txts) == 2
    return read.txts, read.boxes, np.float32(read.scores)


def piper():
    from piper import PiperVoice, SynthesisConfig

    repository, member = VOICE
    voice = PiperVoice.load(*(hf_hub_download(repository, member + end) for end in ("", ".json")))
    without_noise = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    return [each.audio_float_array for each in voice.synthesize(" ".join(SENTENCES), without_noise)]


def silero_vad(sample):
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    speech = np.load(sample)["input"].ravel()
    wave = torch.from_numpy(np.concatenate([speech, np.zeros(16000, np.float32), speech]))
    model = load_silero_vad(onnx=True)
    spans = get_speech_timestamps(wave, model)
    assert len(spans) >= 2
    return json.dumps(spans), model.audio_forward(wave, 16000).numpy()


def calibrator(method):
    from onnxruntime import quantization

    models = Path(__file__).parents[3] / "models"
    images = np.load(models / "digits_held_out.npz")["image"]

    class Reader(quantization.CalibrationDataReader):
        def __init__(self):
            self.batches = ({"image": batch} for batch in np.split(images[:200], 10))

        def get_next(self):
            return next(self.batches, None)

    chosen = quantization.CalibrationMethod[method]
    tool = quantization.create_calibrator(models / "digits.onnx", calibrate_method=chosen)
    tool.collect_data(Reader())
    ranges = {name: np.ravel(each.range_value) for name, each in tool.compute_data().items()}
    quantization.quant_pre_process(models / "digits.onnx", "ready.onnx", skip_symbolic_shape=True)
    quantization.quantize_static("ready.onnx", "int8.onnx", Reader(), calibrate_method=chosen)
    (logits,) = onnxruntime.InferenceSession("int8.onnx").run(None, {"image": images[:50]})
    return ranges, logits.argmax(axis=1)


def main(name, results, *arguments):
    made, plain_init = set(), onnxruntime.InferenceSession.__init__

    def noting_init(session, *args, **kwargs):
        made.add(plain_init.__module__.partition(".")[0])
        plain_init(session, *args, **kwargs)

    onnxruntime.InferenceSession.__init__ = noting_init
    Path(results).write_bytes(pickle.dumps((globals()[name](*arguments), made)))


if __name__ == "__main__":
    main(*sys.argv[1:])
