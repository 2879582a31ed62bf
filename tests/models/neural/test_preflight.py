"""A run that won't fit is refused before any download, with flags under which it does fit."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from helpers import write
from neural_helpers import make_plan, papers
from peerscope.core.errors import InputError
from peerscope.models.neural import machine, preflight, remedies
from peerscope.models.neural.flags import Flags
from peerscope.models.neural.preflight import Preflight
from peerscope.models.neural.scoring import InferenceEngine
from peerscope.studies.acceptance.recipes.recipe import parse_overrides
from sizing import plan_preset, write_config

COMMIT = "c" * 40


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_config(tmp_path_factory.mktemp("qwen"))


@pytest.fixture
def have(monkeypatch):
    """Set what the machine has free, in GB."""

    def pretend(gpus=(), host=500, disk=1000):
        cards = [machine.Gpu(f"card {at}", size * 1e9) for at, size in enumerate(gpus)]
        monkeypatch.setattr(machine, "find_gpus", lambda: cards)
        monkeypatch.setattr(machine, "free_host_bytes", lambda: host * 1e9)
        monkeypatch.setattr(machine, "free_disk_bytes", lambda folder: disk * 1e9)
        for module in (preflight, remedies):
            monkeypatch.setattr(module, "resolve_precision", lambda requested: "bf16")
        monkeypatch.setattr(preflight, "_triton_lacks_a_compiler", lambda: False)

    return pretend


def refusal(plan):
    with pytest.raises(InputError) as error:
        Preflight(plan).check()
    return str(error.value)


@pytest.mark.parametrize(
    ("preset", "changes", "room", "shortage", "flag"),
    [
        ("qwen3-4b", {}, {"gpus": [23], "host": 30}, "on each GPU", "lora.rank=16"),
        ("qwen3-4b", {}, {"gpus": [47]}, "on each GPU", "launch.offload=optimizer"),
        ("qwen3-4b", {}, {"gpus": [79] * 4}, "on each GPU", "launch.ranks=4"),
        ("qwen3-4b", {"launch.ranks": 4}, {"gpus": [79, 79, 39, 79]}, "card 2", "batch_size=1"),
        ("qwen3-4b", {}, {"gpus": [140], "disk": 90}, "of disk", "checkpoint_steps"),
        ("qwen3-4b", {}, {"host": 30}, "which has no GPU", "lora.rank=16"),
        (
            "qwen3-4b",
            {"launch.offload": "all"},
            {"gpus": [140], "host": 60},
            "host",
            "offload=none",
        ),
        ("qwen3-4b-lora", {}, {"gpus": [12]}, "on each GPU", "finetune.batch_size=4"),
        ("qwen3-4b-lora", {"launch.ranks": 8}, {"gpus": [23] * 8, "host": 60}, "host", "ranks=4"),
        (
            "qwen3-4b-lora",
            {"finetune.epochs": 0, "precision": "fp32"},
            {"gpus": [15]},
            "GPU",
            "bf16",
        ),
    ],
)
def test_the_flags_of_a_refusal_fit(model, tmp_path, have, preset, changes, room, shortage, flag):
    have(**room)
    message = refusal(plan_preset(preset, model, tmp_path, changes))
    problem, _, advice = message.partition("It would fit with")
    assert shortage in problem and flag in advice, message
    flags = parse_overrides(re.findall(r"--set ([^ `]+)", advice))
    Preflight(plan_preset(preset, model, tmp_path, changes | flags)).check()


def test_the_starting_preset_fits_a_small_rented_machine(model, tmp_path, have):
    have(gpus=[23], host=14, disk=30)
    assert Preflight(plan_preset("qwen3-4b-lora", model, tmp_path)).summarize()["fits"]


def test_a_model_that_cannot_fit_is_refused_unless_the_checks_are_skipped(
    model, tmp_path, have, monkeypatch
):
    have(host=7)
    plan = plan_preset("qwen3-4b-lora", model, tmp_path)
    message = refusal(plan)
    assert "No setting makes this model fit" in message
    monkeypatch.setenv(*re.search(r"set (\w+)=(1)\.$", message).groups())
    Preflight(plan).check()
    assert Preflight(plan).summarize()["refusal"] == message


def test_a_refusal_names_only_flags_that_the_command_has(model, tmp_path, have):
    plan = plan_preset("qwen3-4b", model, tmp_path)
    plan.flags = Flags({"launch.ranks": "--ranks"}, small_model="--model minilm")
    have(gpus=[79] * 4)
    assert "It would fit with `--ranks 4`." in refusal(plan)
    have(gpus=[47])
    assert "such as --model minilm" in refusal(plan) and "--set" not in refusal(plan)


def test_a_saved_model_that_does_not_fit_is_refused_before_it_is_loaded(model, tmp_path, have):
    plan = plan_preset("qwen3-4b-lora", model, tmp_path, {"precision": "fp32"})
    have(host=12)
    with pytest.raises(InputError, match=r"needs 16\.1 GB of memory, and this machine has 12\.0"):
        InferenceEngine(plan.collator, plan.settings)


def test_a_resumed_run_is_not_charged_for_the_checkpoint_that_it_has(model, tmp_path, have):
    plan = plan_preset("qwen3-4b", model, tmp_path, {"pretrain.epochs": 0})
    have(gpus=[140], disk=60)
    assert "needs about 104.6 GB of disk" in refusal(plan)
    checkpoint = plan.stages["finetune"].job.checkpoints / "checkpoint-50"
    with write(checkpoint / "whole", "").with_name("states.pt").open("wb") as sparse:
        sparse.truncate(12 * plan.parameters)
    Preflight(plan).check()
    (checkpoint / "states.pt").unlink()


def test_a_stage_is_checked_when_it_starts_unless_it_has_finished(tmp_path, have):
    plan = make_plan(tmp_path, rows := papers(4))
    have(host=0.1, disk=0)
    with pytest.raises(InputError, match="The run needs about"):
        plan.train("finetune")
    job = plan.stages["finetune"].job
    job.output.mkdir()
    job.metrics.touch()
    make_plan(tmp_path, rows).train("finetune")


@pytest.mark.parametrize(
    ("changes", "patched", "message"),
    [
        ({"launch.ranks": 2}, {}, "Add --ranks 1"),
        ({}, {"resolve_precision": lambda requested: "fp32"}, "--set precision=fp32"),
        ({}, {"_triton_lacks_a_compiler": lambda: True}, "needs a C compiler"),
        ({"launch.attention": "flash_attention_2", "precision": "fp32"}, {}, "attention = sdpa"),
    ],
)
def test_what_a_gpu_cannot_run_is_refused(
    model, tmp_path, have, monkeypatch, changes, patched, message
):
    have(gpus=[140])
    for name, value in patched.items():
        monkeypatch.setattr(preflight, name, value)
    assert message in refusal(plan_preset("qwen3-4b", model, tmp_path, changes))


def test_ranks_that_would_wait_for_each_other_at_the_image_encoder_are_refused(tmp_path):
    rows = papers(4, folder=tmp_path)
    rows.at[0, "first_figures"] = ()
    with pytest.raises(InputError, match="figures for every paper, and 1 of the 4 have none"):
        make_plan(tmp_path, rows, "gemma3", launch__ranks=2, launch__zero=3)
    assert make_plan(tmp_path, rows, "gemma3", launch__ranks=1, launch__zero=3).stages


class Hub(BaseHTTPRequestHandler):
    """A `Hub` serves one gated model, whose files only the token `granted` may read."""

    def do_GET(self):
        files, name = self.server.files, self.path.rpartition("/")[2]
        status, headers = 200, {"X-Repo-Commit": COMMIT}
        if "/tree/" in self.path:
            listing = [
                {
                    "type": "file",
                    "path": path,
                    "size": len(data),
                    "oid": hashlib.sha1(data).hexdigest(),
                }
                for path, data in files.items()
            ]
            body = json.dumps(listing).encode()
        elif self.path.startswith("/api/"):
            body = json.dumps({"id": "lab/gated", "sha": COMMIT}).encode()
        elif self.headers["Authorization"] != "Bearer granted":
            status, body = 403 if self.headers["Authorization"] else 401, b""
            headers["X-Error-Code"] = "GatedRepo"
        else:
            headers["ETag"] = hashlib.sha1(body := files[name]).hexdigest()
            self.server.sent += [name] * (self.command == "GET")
        self.send_response(status)
        for header in (headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    folder = make_plan(tmp_path, papers(4)).base.folder
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.sent = {file.name: file.read_bytes() for file in folder.iterdir()}, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        files = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no token"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HF_TOKEN", "granted")
        yield server
        server.shutdown()


@pytest.mark.parametrize("has_the_config", [False, True])
@pytest.mark.parametrize(("token", "message"), [("", "set HF_TOKEN"), ("other", "has no access")])
def test_a_gated_model_says_how_to_get_access(
    hub, tmp_path, monkeypatch, has_the_config, token, message
):
    if has_the_config:
        plan_preset("qwen3-4b-lora", "lab/gated", tmp_path)
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(InputError, match=f"lab/gated is gated.*{message}"):
        make_plan(tmp_path, papers(4), model="lab/gated")


def test_weights_are_downloaded_only_once_they_fit(hub, tmp_path, monkeypatch):
    free = {tmp_path: 1e9, tmp_path / "cache": len(hub.files["model.safetensors"]) - 1}
    monkeypatch.setattr(machine, "free_disk_bytes", free.get)
    monkeypatch.setattr(machine, "share_a_disk", lambda *folders: False)
    with pytest.raises(InputError, match=r"for the download, and .*cache has.*set HF_HOME"):
        make_plan(tmp_path, papers(4), model="lab/gated")
    assert "config.json" in hub.sent and "model.safetensors" not in hub.sent
    free[tmp_path / "cache"] += 1
    assert (
        make_plan(tmp_path, papers(4), model="lab/gated").base.folder / "model.safetensors"
    ).exists()
    free[tmp_path / "cache"] = 0
    make_plan(tmp_path, papers(4), model="lab/gated")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    make_plan(tmp_path, papers(4), model="lab/gated")
    assert hub.sent.count("model.safetensors") == 1
